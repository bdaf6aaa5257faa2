package jail

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"syscall"

	"agy-auto/sandbox/jail/internal/forward"
	"agy-auto/sandbox/jail/ipc"
	"agy-auto/sandbox/jail/spec"
)

// Process is a command that runs in a jail, with all that it starts.
type Process struct {
	control *ipc.Conn
	// reap follows the command's last process, or the loss of its init. After it, none of them runs.
	reap      func(lost bool) error
	listening func()
	// asking is held from a request for a socket until it has come.
	asking  sync.Mutex
	sockets chan []*os.File

	mu        sync.Mutex
	opened    []string
	unreached []Connection

	// ended is closed after the init's last report, and gone after reap.
	stopped, exited, ended, gone chan struct{}
	exit                         exit
	err                          error
}

func newProcess(control *ipc.Conn) *Process {
	return &Process{
		control: control, sockets: make(chan []*os.File, 1),
		stopped: make(chan struct{}, 1), exited: make(chan struct{}), ended: make(chan struct{}), gone: make(chan struct{}),
	}
}

// errNoInit means that the init was gone before it was told to launch, so that nothing has run.
var errNoInit = errors.New("its init is gone")

// start returns the listeners for the request's Ports, or why the command may not have started.
// It calls meanwhile, which may be nil, while the init builds the jail.
func (p *Process) start(req *spec.Request, meanwhile func() error, streams ...*os.File) (listeners []*os.File, err error) {
	launches.RLock()
	defer launches.RUnlock()
	if err := p.control.Send(msgRun, *req, streams...); err != nil {
		return nil, errors.Join(errNoInit, err)
	}
	if meanwhile != nil {
		if err := meanwhile(); err != nil {
			return nil, err
		}
	}
	_ = p.control.Send(msgLaunch, nil) // If the init has failed, its reason is waiting to be read.
	for {
		switch m, err := p.control.Receive(); {
		case errors.Is(err, syscall.ECONNRESET): // It died with a message unread.
			return nil, errNoInit
		case err != nil:
			return nil, fmt.Errorf("its init did not answer: %w", err)
		case m.Kind == msgStarted:
			return m.Files, nil
		case !p.note(m):
			return nil, m.Err()
		}
	}
}

// note handles the reports that may come at any time, and reports whether m was one.
func (p *Process) note(m ipc.Message) bool {
	switch m.Kind {
	case msgListening:
		p.listening()
	case msgOpened:
		p.noteOpened(m)
	case msgUnreached:
		p.noteUnreached(m)
	default:
		return false
	}
	return true
}

// follow takes the init's reports until the last.
func (p *Process) follow() {
	p.exit.Status = syscall.WaitStatus(syscall.SIGKILL) // If the init is lost, that is how the command ends.
	err := p.await(msgExited)
	lingers := err == nil && p.exit.Lingers
	if lingers {
		close(p.exited)
		err = p.await(msgEmpty)
	}
	close(p.ended)
	err = p.reap(err != nil)
	if close(p.gone); !lingers {
		p.err = err
		close(p.exited)
	}
}

func (p *Process) await(kind ipc.Kind) error {
	for {
		m, err := p.control.Receive()
		switch {
		case err != nil:
			return err
		case p.note(m):
		case m.Kind == msgMadeSocket:
			p.sockets <- m.Files
		case m.Kind == msgStopped && len(p.stopped) == 0:
			p.stopped <- struct{}{}
		case m.Kind == kind && kind == msgExited:
			return m.Decode(&p.exit)
		case m.Kind == kind:
			return nil
		}
	}
}

func (p *Process) noteOpened(m ipc.Message) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var path string
	if m.Decode(&path) == nil && !slices.Contains(p.opened, path) {
		p.opened = append(p.opened, path)
	}
}

// Opened lists the masks that the command's processes have opened. After Wait, it has all that they opened until then.
func (p *Process) Opened() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.opened)
}

// Connection is one that failed for lack of the machine's network.
type Connection = spec.Connection

func (p *Process) noteUnreached(m ipc.Message) {
	const most = 16
	p.mu.Lock()
	defer p.mu.Unlock()
	var c Connection
	if m.Decode(&c) == nil && len(p.unreached) < most && !slices.Contains(p.unreached, c) {
		p.unreached = append(p.unreached, c)
	}
}

// Unreached is Opened for those.
func (p *Process) Unreached() []Connection {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.unreached)
}

// socket makes one in the command's network.
func (p *Process) socket(kind forward.SocketKind) (*os.File, error) {
	p.asking.Lock()
	defer p.asking.Unlock()
	if err := p.control.Send(msgSocket, kind); err != nil {
		return nil, err
	}
	select {
	case files := <-p.sockets:
		if len(files) == 1 {
			return files[0], nil
		}
	case <-p.ended:
	}
	return nil, errNoSocket
}

// Signal sends sig to the command's process group. SIGKILL ends the command and its foreground processes.
func (p *Process) Signal(sig syscall.Signal) error {
	if err := p.control.Send(msgSignal, sig); err != nil {
		return os.ErrProcessDone
	}
	return nil
}

// Stopped tells of each time that the command is stopped, as by Ctrl-Z.
func (p *Process) Stopped() <-chan struct{} { return p.stopped }

// Wait returns when the command has ended. Unless its jail is Shared, all that it started is gone
// by then too. A command that fails is no error; one whose context ended is.
func (p *Process) Wait() (Status, error) {
	<-p.exited
	return statusOf(p.exit.Status), p.err
}

// Gone is closed when none of the command's processes is left.
func (p *Process) Gone() <-chan struct{} { return p.gone }

// IsGone reports whether Gone is closed.
func (p *Process) IsGone() bool {
	select {
	case <-p.gone:
		return true
	default:
		return false
	}
}

// Restrict hides and protects the paths that s does, where they have appeared or been replaced since the command
// started. It needs a Shared jail with mounts. If it cannot be done, all of the command's processes are ended.
func (p *Process) Restrict(s Spec) {
	tighter := Spec{Hidden: s.Hidden, Masks: s.Masks, Protected: s.Protected, Censored: s.Censored}
	_ = p.control.Send(msgRestrict, tighter) // It may be gone.
}

// End kills all of the command's processes, and returns when they are gone.
func (p *Process) End() {
	_ = p.control.Send(msgEnd, nil) // They may be gone already.
	<-p.gone
}

// Release lets go of a command in a Shared jail. Any of its processes that are left are killed.
func (p *Process) Release() { p.control.Close() }
