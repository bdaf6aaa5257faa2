package repair

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"agy-auto/sandbox/finder"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/guard"
	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/jail/ipc"
	"agy-auto/sandbox/plan"
)

// WatchdogName is the argv[0] under which the gate's binary runs RunWatchdog.
const WatchdogName = "agy-jail-watchdog"

// ErrNoWatchdog means that a command cannot start, since nothing would check it if its supervisor were killed.
var ErrNoWatchdog = errors.New("the watchdog is gone")

// jailTeardown is ample for a single run's jail to end once exec has gone.
const jailTeardown = 100 * time.Millisecond

// The messages to a watchdog.
const (
	msgHolderFiles ipc.Kind = iota // The HolderFiles' Dir, with their Lock and the far end of Tether.
	msgTrack                       // A snapshot, in place of the last.
	msgDismiss                     // The process that started the watchdog cleans up by itself.
)

// snapshot is what the watchdog needs to take a Monitor over.
type snapshot struct {
	Guard        guard.Guard
	Placeholders []string
	Commands     []commandSnapshot
}

type commandSnapshot struct {
	Grant grant.Grant
	Files baseline
}

// Watchdog is a process that makes the last check of each running command if the process that supervises
// them is killed outright. Jailed code that plants a file and then hangs would otherwise get its way.
type Watchdog struct {
	// Tether is for a lasting jail to hold open. The last check waits until it has let go.
	Tether *os.File
	conn   *ipc.Conn
	done   chan struct{}
}

// HolderFiles are what a holder leaves if it is killed. The watchdog keeps the Lock until it has removed the Dir.
type HolderFiles struct {
	Dir  string
	Lock *os.File
}

// StartWatchdog starts one. Close it in the end.
func StartWatchdog(holder HolderFiles) (*Watchdog, error) {
	ours, theirs, err := ipc.Pair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	cmd := &exec.Cmd{Args: []string{WatchdogName}, Dir: "/", Stdin: theirs, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	if cmd.Path, err = jail.Self(); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, errors.Join(err, ours.Close())
	}
	w := &Watchdog{conn: ours, done: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // However it ended, it watches no more.
		close(w.done)
	}()
	if holder.Lock == nil {
		return w, nil
	}
	var far *os.File
	if far, w.Tether, err = os.Pipe(); err == nil {
		defer far.Close()
		err = ours.Send(msgHolderFiles, holder.Dir, holder.Lock, far)
	}
	if err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

// Done is closed when the watchdog has ended.
func (w *Watchdog) Done() <-chan struct{} { return w.done }

// Close dismisses the watchdog, which first checks the commands that were never finished.
func (w *Watchdog) Close() {
	_ = w.conn.Send(msgDismiss, nil) // It may be gone already.
	w.conn.Close()
	w.Tether.Close()
	<-w.done
}

// publish tells the watchdog how things stand.
func (m *Monitor) publish() error {
	if m.watchdog == nil {
		return nil
	}
	s := snapshot{Guard: m.guard, Placeholders: m.placeholders}
	for _, r := range m.commands {
		s.Commands = append(s.Commands, commandSnapshot{r.plan.Grant, r.files})
	}
	return m.watchdog.conn.Send(msgTrack, s)
}

// Replan makes a Grant's plan afresh.
type Replan func(grant.Grant) (*plan.Plan, Indexed, error)

// RunWatchdog is the watchdog's main function. remove removes the Dir of HolderFiles.
func RunWatchdog(replan Replan, remove func(dir string) error) int {
	conn, err := ipc.Adopt(os.Stdin)
	if err != nil {
		return 1
	}
	var dir string
	var held []*os.File
	var last snapshot
	for m, err := conn.Receive(); err == nil; m, err = conn.Receive() {
		var s snapshot
		switch {
		case m.Kind == msgHolderFiles && m.Decode(&dir) == nil:
			held = m.Files
		case m.Kind == msgTrack && m.Decode(&s) == nil:
			last = s
		case m.Kind == msgDismiss:
			dir = ""
		}
	}
	defer ipc.CloseAll(held)
	if len(held) == 2 {
		_, _ = io.Copy(io.Discard, held[1]) // Nothing is ever written to the tether.
	} else if len(last.Commands) > 0 {
		time.Sleep(jailTeardown)
	}
	last.finish(replan)
	if dir != "" && remove(dir) != nil {
		return 1
	}
	return 0
}

// finish makes the last check of the commands that were still running.
func (s *snapshot) finish(replan Replan) {
	if len(s.Commands) == 0 {
		return
	}
	m := &Monitor{guard: s.Guard, placeholders: s.Placeholders}
	for _, c := range s.Commands {
		if c.Files.Files == nil { // An empty map arrives as none.
			c.Files.Files = map[string]stamp{}
		}
		m.commands = append(m.commands, &Repair{monitor: m, plan: &plan.Plan{Grant: c.Grant}, files: c.Files})
	}
	first := m.commands[0]
	first.tellOf(m.guard.Check(m.sealed, false)) // A changed policy must have no say in the rest.
	for _, r := range m.commands {
		p, indexed, err := replan(r.plan.Grant)
		if err != nil { // Jailed code can plant a broken policy, which must not shield its hooks.
			first.takeOutAllNewHooks()
			plan.ReleaseAgyDirs(m.placeholders)
			return
		}
		r.plan, r.indexed = p, indexed
	}
	for len(m.commands) > 0 {
		m.commands[0].Finish()
	}
}

// takeOutAllNewHooks needs no policy.
func (r *Repair) takeOutAllNewHooks() {
	for _, project := range r.plan.Grant.Where.Projects {
		result, _ := finder.Search{Root: project, Wanted: plan.IsCustomisationDir, Skipped: plan.HoldsPackages}.Run()
		for _, dir := range r.agyDirs(result.Found) {
			base, name := r.locate(dir)
			r.monitor.guard.Watches = append(r.monitor.guard.Watches, guard.Watch{Base: base, Name: name, Kind: guard.AgyDir})
		}
	}
	r.tellOf(r.monitor.guard.Check(r.monitor.sealed, false))
	r.monitor.checkHooks()
}
