package sandbox

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"agy-auto/sandbox/guard"
)

// The warden makes the guard's last check when exec cannot, because it was
// killed outright, as agy ends a task. Confined code that plants a file and
// then hangs would otherwise get its way. It also makes the last search of a
// large tree, so that no command waits for it.
const wardenName = "agy-jail-warden"

const (
	// wardenDelay spares short commands the cost of a warden.
	wardenDelay = 100 * time.Millisecond
	// jailTeardown is ample for a jail to end once exec has gone.
	jailTeardown = 100 * time.Millisecond
)

type charge struct {
	Grant Grant
	Guard guard.Record
	// Started and Standing are the session's. The paths are joined by NUL, as bytes, which JSON does not alter.
	Started  time.Time
	Standing []byte
}

// session is the charge's, under the policy as it is now.
func (c *charge) session() (*session, error) {
	scope, backend, err := setting(c.Grant)
	if err != nil {
		return nil, err
	}
	s, err := newSession(scope, c.Grant, backend, nil)
	if err == nil {
		s.started = c.Started
	}
	return s, err
}

// warden is exec's hold on one.
type warden struct {
	timer *time.Timer
	post  func() *exec.Cmd
	// lifeline is its input: a charge, and then "true" if exec has made its own last check.
	lifeline *json.Encoder
}

// postWarden starts one if the command lasts.
func (s *session) postWarden() *warden {
	w := &warden{}
	w.post = sync.OnceValue(func() *exec.Cmd {
		cmd := &exec.Cmd{Path: s.self, Args: []string{wardenName}, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
		input, err := cmd.StdinPipe()
		if err != nil || cmd.Start() != nil {
			return nil
		}
		w.lifeline = json.NewEncoder(input)
		_ = w.lifeline.Encode(charge{s.Grant, s.guard.Record(), s.started, []byte(strings.Join(s.standing, "\x00"))}) // The guard itself is still on watch.
		return cmd
	})
	w.timer = time.AfterFunc(wardenDelay, func() { w.post() })
	return w
}

// dismiss follows exec's last check. With search, the warden stays for as long as a search takes.
func (w *warden) dismiss(search bool) {
	if unposted := w.timer.Stop(); unposted && !search {
		return
	}
	switch cmd := w.post(); {
	case cmd == nil:
	case search:
		_ = w.lifeline.Encode(true) // Unheard, it makes every check.
	default:
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
}

// ward is the warden's main function. Its input ends when exec does.
func ward() int {
	var c charge
	var checked bool
	lifeline := json.NewDecoder(os.Stdin)
	if lifeline.Decode(&c) != nil {
		return 1
	}
	if lifeline.Decode(&checked) != nil {
		time.Sleep(jailTeardown)
	} else {
		c.Guard = guard.Record{}
	}
	var approved guard.Approved
	s, err := c.session()
	if err == nil {
		approved = s.approved
	}
	g, resumeErr := guard.Resume(c.Guard, approved)
	if resumeErr != nil {
		return 1
	}
	defer g.Close()
	if !checked {
		g.Check() // A planted policy must have no say in the rest.
		s, err = c.session()
	}
	if err != nil {
		g.Sweep(func(string) bool { return false })
		return 1
	}
	now := s.standing
	s.standing = strings.Split(string(c.Standing), "\x00")
	g.Sweep(s.committed, s.newcomers(now)...)
	return 0
}
