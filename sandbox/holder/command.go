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
	// prepareNext starts the init of the next command, which would slow this one if it came sooner.
	prepareNext func()
	// background says that the command itself has ended, and polled that no event tells of changes to its trees.
	background, polled atomic.Bool

	// mu keeps the watch from a session that is being closed. session is nil afterwards.
	mu      sync.Mutex
	session *sandbox.Session
}

// callerExit is about how long exec takes to end once it has the status.
const callerExit = time.Millisecond

// run serves one command, until its last process is gone.
func (h *holder) run(conn *ipc.Conn) {
	m, err := conn.Receive()
	defer ipc.CloseAll(m.Files)
	var req request
	if err != nil || m.Kind != msgRun || m.Decode(&req) != nil || len(m.Files) < 3 {
		return
	}
	streams, master := sandbox.Streams(m.Files[:3]), m.Files[3:]
	c := h.admit(conn, &req, streams, len(master) > 0)
	if c == nil {
		return
	}
	defer c.process.Release()
	h.track(c, true)
	defer h.track(c, false)
	go c.relay(conn, master)

	status, _ := c.process.Wait() // Only a jail that is not shared has errors to report.
	session := c.session
	repair.Report(streams[2], slices.Concat(h.conclude(c), h.takeNotes(), session.Hints(status))...)
	ipc.CloseAll(streams[:])
	_ = conn.Send(msgExited, status) // The caller may be gone.
	time.AfterFunc(callerExit, c.prepareNext)

	<-c.process.Gone()
	h.note(c.close()...)
}

// admit starts the command, or tells the caller why not.
func (h *holder) admit(conn *ipc.Conn, req *request, streams sandbox.Streams, hasTerminal bool) *command {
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
	if err != nil {
		return refuse(msgFailed, err)
	}
	return c
}

func (h *holder) start(
	shared *jail.Shared, pol *grant.Policy, backend jail.Backend, req *request, streams sandbox.Streams, hasTerminal bool,
) (*command, error) {
	shared.Prepare(pol.Online(req.Grant))
	shared.Reserve(pol.ReservedPorts...)
	shared.Reserve(pol.LoopbackPorts...)
	session, err := h.host.Open(pol, req.Grant, backend, req.Env, streams[2])
	if err != nil {
		return nil, err
	}
	spec := session.Spec()
	spec.Terminal = hasTerminal
	path, args := sandbox.ShellCommand(req.Command)
	process, err := shared.Start(spec, jail.Command{
		Path: path, Args: args, Dir: req.Dir, Env: session.Env(), Streams: streams, Caller: req.Caller,
	})
	if err != nil {
		h.note(session.Close()...)
		return nil, err
	}
	return &command{process: process, session: session, prepareNext: func() { shared.Prepare(pol.Network == "all") }}, nil
}

func (h *holder) track(c *command, running bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if delete(h.commands, c); running {
		h.commands[c] = true
	}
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
			_ = c.process.Signal(sig) // It may have just ended.
		}
	}
	if c.process.Signal(syscall.SIGKILL) == nil && len(master) > 0 {
		_, _ = io.Copy(io.Discard, master[0]) // It ends when run closes the file.
	}
}

// conclude checks the guarded files when the command itself has ended, and returns what the agent should know.
func (h *holder) conclude(c *command) (notes []string) {
	if cause := context.Cause(h.ctx); cause != nil {
		notes = append(notes, "The jail has ended, with all that ran in it: "+cause.Error()+".")
	}
	if c.process.IsGone() {
		return append(notes, c.close()...)
	}
	c.polled.Store(!c.session.Rest())
	c.background.Store(true)
	defer h.wakeWatch()
	notes = append(notes, c.sweep()...)
	h.refresh(c)
	return notes
}

// with calls use unless the session has been closed.
func (c *command) with(use func(*sandbox.Session) []string) (notes []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.session == nil {
		return nil
	}
	return use(c.session)
}

func (c *command) sweep() (notes []string) { return c.with((*sandbox.Session).Sweep) }

// refresh ends the command's processes if its jail cannot be brought up to date.
func (h *holder) refresh(c *command) {
	c.with(func(s *sandbox.Session) []string {
		if err := s.Refresh(c.process, c.background.Load()); err != nil && !c.process.IsGone() {
			h.note("A command that was still running has been ended: " + err.Error() + ".")
			c.process.End()
		}
		return nil
	})
}

func (c *command) close() (notes []string) {
	return c.with(func(s *sandbox.Session) []string {
		c.session = nil
		return s.Close()
	})
}
