package repair

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/guard"
	"agy-auto/sandbox/plan"
)

// WatchdogName is the argv[0] under which the gate's binary runs Watchdog.
const WatchdogName = "agy-jail-watchdog"

const (
	// watchdogDelay spares short commands the cost of a watchdog.
	watchdogDelay = 100 * time.Millisecond
	// jailTeardown is ample for a jail to end once exec has gone.
	jailTeardown = 100 * time.Millisecond
)

// snapshot is what the watchdog needs to take a Repair over.
type snapshot struct {
	Grant   grant.Grant
	Guard   guard.Record
	Started time.Time
	// Existing is the plan's, joined by NUL. JSON would alter a string that is not UTF-8.
	Existing []byte
}

// watchdog is a process that makes the last check if exec is killed outright, as
// agy ends a task. Jailed code that plants a file and then hangs would otherwise get
// its way. It also makes the last search of a large tree, so that no command waits for it.
type watchdog struct {
	timer *time.Timer
	start func() *exec.Cmd
	// input takes a snapshot, and then "true" if exec has made its own last check.
	input *json.Encoder
}

// newWatchdog starts one if the command lasts.
func (r *Repair) newWatchdog() *watchdog {
	w, p := &watchdog{}, r.plan
	w.start = sync.OnceValue(func() *exec.Cmd {
		cmd := &exec.Cmd{Path: p.Self, Args: []string{WatchdogName}, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
		input, err := cmd.StdinPipe()
		if err != nil || cmd.Start() != nil {
			return nil
		}
		w.input = json.NewEncoder(input)
		// If this fails, exec still makes its own checks.
		_ = w.input.Encode(snapshot{p.Grant, r.guard.Record(), r.started, []byte(strings.Join(p.Existing, "\x00"))})
		return cmd
	})
	w.timer = time.AfterFunc(watchdogDelay, func() { w.start() })
	return w
}

// stop follows exec's last check. With search, the watchdog stays for as long as a search takes.
func (w *watchdog) stop(search bool) {
	if unstarted := w.timer.Stop(); unstarted && !search {
		return
	}
	switch cmd := w.start(); {
	case cmd == nil:
	case search:
		_ = w.input.Encode(true) // If this is lost, the watchdog repeats exec's check, which is harmless.
	default:
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
}

// Watchdog is the watchdog's main function. Its input ends when exec does.
// replan makes a Grant's plan afresh, under the policy as it is by then.
func Watchdog(replan func(grant.Grant) (*plan.Plan, Committed, error)) int {
	var s snapshot
	var checked bool
	input := json.NewDecoder(os.Stdin)
	if input.Decode(&s) != nil {
		return 1
	}
	if input.Decode(&checked) != nil {
		time.Sleep(jailTeardown)
	} else {
		s.Guard = guard.Record{}
	}
	var approved guard.Approved
	p, committed, err := replan(s.Grant)
	if err == nil {
		approved = (&Repair{plan: p, started: s.Started}).Approved
	}
	g, resumeErr := guard.Resume(s.Guard, approved)
	if resumeErr != nil {
		return 1
	}
	defer g.Close()
	if !checked {
		g.Check() // A planted policy must have no say in the rest.
		p, committed, err = replan(s.Grant)
	}
	if err != nil {
		g.Sweep(func(string) bool { return false })
		return 1
	}
	now := p.Existing
	p.Existing = strings.Split(string(s.Existing), "\x00")
	g.Sweep(committed, created(p, now)...)
	return 0
}
