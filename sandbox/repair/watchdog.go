package repair

import (
	"errors"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/guard"
	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/jail/ipc"
	"agy-auto/sandbox/plan"
)

// WatchdogName is the argv[0] under which the gate's binary runs RunWatchdog.
const WatchdogName = "agy-jail-watchdog"

// jailTeardown is ample for a single run's jail to end once exec has gone.
const jailTeardown = 100 * time.Millisecond

// The messages to a watchdog.
const (
	msgEstate  ipc.Kind = iota // The Estate's Dir, with its Lock and the far end of Tether.
	msgTrack                   // A snapshot.
	msgRelease                 // The id of a snapshot whose last check has been made.
	msgDismiss                 // The process that started the watchdog cleans up by itself.
)

// snapshot is what the watchdog needs to take a Repair over.
type snapshot struct {
	ID       int64
	Grant    grant.Grant
	Guard    guard.Record
	Existing []string
}

// Watchdog is a process that makes the last check of each running command if the process that supervises
// them is killed outright. Jailed code that plants a file and then hangs would otherwise get its way.
type Watchdog struct {
	// Tether is for a lasting jail to hold open. The last check waits until it has let go.
	Tether *os.File
	conn   *ipc.Conn
	lastID atomic.Int64
	done   chan struct{}
}

// Estate is what a holder leaves if it is killed. The watchdog keeps the Lock until it has removed the Dir.
type Estate struct {
	Dir  string
	Lock *os.File
}

// StartWatchdog starts one. Close it in the end.
func StartWatchdog(estate Estate) (*Watchdog, error) {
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
	if estate.Lock == nil {
		return w, nil
	}
	var far *os.File
	if far, w.Tether, err = os.Pipe(); err == nil {
		defer far.Close()
		err = ours.Send(msgEstate, estate.Dir, estate.Lock, far)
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

func (w *Watchdog) track(r *Repair) (release func(), err error) {
	id := w.lastID.Add(1)
	err = w.conn.Send(msgTrack, snapshot{id, r.plan.Grant, r.guard.Record(), r.plan.Existing})
	return func() { _ = w.conn.Send(msgRelease, id) }, err // If it is gone, it repeats no check either.
}

// Replan makes a Grant's plan afresh.
type Replan func(grant.Grant) (*plan.Plan, Committed, error)

// RunWatchdog is the watchdog's main function. remove removes an Estate's Dir.
func RunWatchdog(replan Replan, remove func(dir string) error) int {
	conn, err := ipc.Adopt(os.Stdin)
	if err != nil {
		return 1
	}
	var estate string
	var held []*os.File
	running := map[int64]snapshot{}
	for m, err := conn.Receive(); err == nil; m, err = conn.Receive() {
		var s snapshot
		switch {
		case m.Kind == msgEstate && m.Decode(&estate) == nil:
			held = m.Files
		case m.Kind == msgTrack && m.Decode(&s) == nil:
			running[s.ID] = s
		case m.Kind == msgRelease && m.Decode(&s.ID) == nil:
			delete(running, s.ID)
		case m.Kind == msgDismiss:
			estate = ""
		}
	}
	defer ipc.CloseAll(held)
	if len(held) == 2 {
		_, _ = io.Copy(io.Discard, held[1]) // Nothing is ever written to the tether.
	} else if len(running) > 0 {
		time.Sleep(jailTeardown)
	}
	// The oldest has the last word: a later one may have been taken with a planted file in place.
	for _, id := range slices.Backward(slices.Sorted(maps.Keys(running))) {
		s := running[id]
		s.check(replan)
	}
	if estate != "" && remove(estate) != nil {
		return 1
	}
	return 0
}

func (s *snapshot) check(replan Replan) {
	var approved guard.Approved
	if p, _, err := replan(s.Grant); err == nil {
		approved = (&Repair{plan: p}).Approved
	}
	g, err := guard.Resume(s.Guard, approved)
	if err != nil {
		return // The project is gone.
	}
	defer g.Close()
	g.Check() // A planted policy must have no say in the rest.
	p, committed, err := replan(s.Grant)
	if err != nil {
		g.Sweep(func(string) bool { return false })
		return
	}
	now := p.Existing
	p.Existing = s.Existing
	g.Sweep(committed, created(p, now)...)
}
