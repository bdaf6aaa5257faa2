package holder

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"agy-auto/sandbox"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/jail/ipc"
	"agy-auto/sandbox/repair"
)

// command is one that has a process left in the jail.
type command struct {
	process *jail.Process
	// changes are the paths that a person has let it change.
	changes []string
	// prepareNext starts the init of the next command, which would slow this one if it came sooner.
	prepareNext func()
	// background says that the command itself has ended, and polled that no event tells of changes to its trees.
	background, polled atomic.Bool
	// interrupted says that its caller has told it to end, or is gone.
	interrupted atomic.Bool

	session *sandbox.Session
	// mu keeps the watch from a session that is being closed.
	mu     sync.Mutex
	closed bool
}

// prepared is a request with its script.
type prepared struct {
	request
	script sandbox.Script
}

// callerExit is about how long exec takes to end once it has the status.
const callerExit = time.Millisecond

// serverStart is how long the project's changes count as those of a command that had to be stopped. That is most often
// a server, beside which the user has worked on.
const serverStart = 30 * time.Second

// run serves one command, until its last process is gone.
func (h *holder) run(conn *ipc.Conn) {
	m, err := conn.Receive()
	defer ipc.CloseAll(m.Files)
	var req prepared
	if err != nil || m.Kind != msgRun || m.Decode(&req.request) != nil || len(m.Files) < 3 {
		return
	}
	streams, master := sandbox.Streams(m.Files[:3]), m.Files[3:]
	if req.script, err = sandbox.NewScript(req.Grant, req.Command); err != nil {
		_ = conn.Send(msgFailed, err.Error()) // The caller may be gone.
		return
	}
	defer req.script.Remove()
	c := h.admit(conn, &req, streams, len(master) > 0)
	if c == nil {
		return
	}
	defer c.process.Release()
	defer h.track(c, false)
	go c.relay(conn, master)

	started, ownUntil := time.Now(), int64(0)
	status, _ := c.process.Wait() // Only a jail that is not shared has errors to report.
	if c.interrupted.Load() || h.ctx.Err() != nil {
		ownUntil = started.Add(serverStart).UnixNano()
	}
	h.conclude(c)
	losses, saved := c.session.SaveAfter(c.process, ownUntil)
	for _, other := range h.running() {
		other.with(func(s *sandbox.Session) { h.note(s.News()...) })
	}
	c.mu.Lock()
	status = c.session.Outcome(status)
	lines := c.session.Conclude(req.Command, c.process, status)
	c.mu.Unlock()
	repair.Report(streams[2], slices.Concat(h.takeNotes(), losses, lines, h.portNotes(c, &req.Grant))...)
	ipc.CloseAll(streams[:])
	_ = conn.Send(msgExited, status) // The caller may be gone.
	time.AfterFunc(callerExit, c.prepareNext)

	<-c.process.Gone()
	h.close(c)
	h.serving.Go(func() { <-saved })
}

// admit starts the command, or tells the caller why not.
func (h *holder) admit(conn *ipc.Conn, req *prepared, streams sandbox.Streams, hasTerminal bool) *command {
	refuse := func(kind ipc.Kind, err error) *command {
		_ = conn.Send(kind, err.Error()) // The caller may be gone.
		return nil
	}
	pol, backend, err := h.host.Setting(req.Grant)
	if err != nil {
		return refuse(msgFailed, err)
	}
	shared, err := h.jailFor(backend, pol, req.Grant.Where.Projects)
	switch {
	case errors.Is(err, errEnding):
		return nil
	case err != nil:
		return refuse(msgUnavailable, err)
	case conn.Send(msgAccepted, nil) != nil:
		return nil
	}
	c, err := h.start(shared, pol, backend, req, streams, hasTerminal)
	if errors.Is(err, repair.ErrNoWatchdog) {
		h.end(err) // Before the caller hears of it, so that its next command gets a new jail.
	}
	if err != nil {
		return refuse(msgFailed, err)
	}
	return c
}

func (h *holder) start(
	shared *jail.Shared, pol *grant.Policy, backend jail.Backend, req *prepared, streams sandbox.Streams, hasTerminal bool,
) (*command, error) {
	prepare := func() { shared.Prepare(jail.Spec{Network: pol.Network == "all"}) } // Most commands are of this kind.
	prepare()
	shared.Reserve(pol.ReservedPorts...)
	shared.Reserve(pol.LoopbackPorts...)
	if err := h.host.SaveBefore(h.ctx, pol, &req.Grant, backend, req.Command); err != nil {
		return nil, err
	}
	h.starting.Lock()
	defer h.starting.Unlock()
	h.makeWay(req.Grant.Changes)
	session, err := h.host.Open(pol, req.Grant, backend, req.Env, streams[2])
	if err != nil {
		return nil, err
	}
	spec := req.script.Show(session.Spec())
	spec.Terminal = hasTerminal
	process, err := shared.Start(spec, jail.Command{
		Path: req.script.Path, Args: req.script.Args, Dir: req.Dir, Env: session.Env(), Streams: streams, Caller: req.Caller,
	})
	if err != nil {
		session.Close()
		return nil, err
	}
	c := &command{process: process, session: session, changes: req.Grant.Changes, prepareNext: prepare}
	h.track(c, true)
	return c, nil
}

func (h *holder) track(c *command, running bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if delete(h.commands, c); running {
		h.commands[c] = true
	}
	h.place.markEmpty(len(h.commands) == 0)
	h.idle.Reset(Idle)
	h.wakeWatch()
}

// relay passes signals to the command, and news of a stop back. When the caller is gone, however it went, the
// foreground is killed. Output to the command's terminal is then discarded, so that a server does not block or fail on it.
func (c *command) relay(conn *ipc.Conn, master []*os.File) {
	go func() {
		for {
			select {
			case <-c.process.Stopped():
				_ = conn.Send(msgStopped, nil) // The caller may be gone.
			case <-c.process.Gone():
				return
			}
		}
	}()
	for m, err := conn.Receive(); err == nil; m, err = conn.Receive() {
		var sig syscall.Signal
		if m.Decode(&sig) == nil {
			if sig == syscall.SIGINT || sig == syscall.SIGTERM || sig == syscall.SIGHUP {
				c.interrupted.Store(true)
			}
			_ = c.process.Signal(sig) // It may have just ended.
		}
	}
	c.interrupted.Store(true)
	if c.process.Signal(syscall.SIGKILL) == nil && len(master) > 0 {
		_, _ = io.Copy(io.Discard, master[0]) // It ends when run closes the file.
	}
}

// conclude checks the guarded files when the command itself has ended.
func (h *holder) conclude(c *command) {
	if cause := context.Cause(h.ctx); cause != nil {
		h.note("The jail has ended, with all that ran in it: " + cause.Error() + ".")
	}
	defer h.host.Monitor.Sweep()
	if c.process.IsGone() {
		h.close(c)
		return
	}
	c.polled.Store(!c.session.Watched())
	if c.session.Spec().Privileged {
		h.note("This command was given more than others, so a server that it left running answers the user's browser, but no later command.")
	}
	c.background.Store(true)
	h.refresh(c)
	h.wakeWatch()
}

// with calls use unless the session has been closed.
func (c *command) with(use func(*sandbox.Session)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.closed {
		use(c.session)
	}
}

// refresh ends the command's processes if its jail cannot be brought up to date.
func (h *holder) refresh(c *command) {
	c.with(func(s *sandbox.Session) {
		if err := s.Refresh(c.process, c.background.Load()); err != nil && !c.process.IsGone() {
			h.note("A command that was still running has been ended: " + err.Error() + ".")
			c.process.End()
		}
	})
}

func (h *holder) close(c *command) {
	c.with(func(s *sandbox.Session) {
		c.closed = true
		h.note(s.News()...)
		s.Close()
	})
}
