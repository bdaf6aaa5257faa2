package jail

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"agy-auto/internal/procfs"
	"agy-auto/sandbox/jail/internal/forward"
	"agy-auto/sandbox/jail/ipc"
	"agy-auto/sandbox/jail/spec"
)

// The messages to a command's init. The end of the stream ends all of the command's
// processes, so none can outlive the process that answers for it.
const (
	msgRun      ipc.Kind = iota // A spec.Request, with the three streams if the jail is shared.
	msgLaunch                   // All that the command needs outside is ready, so it may start.
	msgSignal                   // A signal for the command's process group. SIGKILL ends the foreground.
	msgRestrict                 // A Spec, whose Hidden and Protected paths must be so from now on.
	msgEnd                      // End the background too.
	msgSocket                   // Make a socket of a forward.SocketKind in the command's network.
)

// The messages from it.
const (
	msgStarted    ipc.Kind = iota // With the listeners for its Ports.
	msgFailed                     // The reason why nothing ran.
	msgListening                  // One of its processes is about to listen on a socket.
	msgStopped                    // The command was stopped, as by Ctrl-Z.
	msgExited                     // An exit.
	msgEmpty                      // What it left running is gone too.
	msgMadeSocket                 // With the socket, unless it could not be made.
	msgOpened                     // The path of a mask that one of its processes has opened.
	msgUnreached                  // A spec.Connection.
)

type exit struct {
	Status syscall.WaitStatus
	// Lingers says that some of its processes still run.
	Lingers bool
}

// backend is one back end's part of the init's work.
type backend interface {
	// Setup confines whatever the calling thread starts next, and may change the request.
	Setup(req *spec.Request, reports spec.Reports) (spec.Launch, error)
	// Restrict hides and protects more paths from the running command.
	Restrict(s *Spec) error
	// Cleanup removes what Setup made, once the command's processes are gone.
	Cleanup()
}

// commandInit is the parent of one command, and inherits each orphan of its.
type commandInit struct {
	control *ipc.Conn
	req     spec.Request
	backend backend
	// pid is the command's, and its process group's.
	pid int
	// interrupted says that the command was told to end, and ended that all of its processes were.
	exited, interrupted, ended atomic.Bool
}

// RunInit is the main function of a command's init. Its first argument is the descriptor of its control socket.
func RunInit(args []string) int { return runInit(args, backendOf) }

func runInit(args []string, backendOf func(Backend) backend) int {
	runtime.LockOSThread() // The thread that launches the command gives up its rights, and must not be the main one.
	fd, err := strconv.Atoi(args[0])
	if err != nil || SealDescriptors(fd) != nil {
		return 1
	}
	c := &commandInit{}
	if c.control, err = ipc.Adopt(os.NewFile(uintptr(fd), "control")); err != nil {
		return 1
	}
	// A terminal that closes, or a careless pkill, must not end the init before the processes that it answers for.
	// Those that are ignored are left so, for the command to inherit.
	for _, sig := range [...]os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM} {
		if len(args) > 1 || !signal.Ignored(sig) {
			signal.Notify(make(chan os.Signal, 1), sig)
		}
	}
	ignoreLibcSignals(false) // The command must not inherit that from a zygote.
	setName(SpareName)
	m, err := c.control.Receive()
	if setName(InitName); err != nil || m.Decode(&c.req) != nil {
		return 1
	}
	c.backend = backendOf(c.req.Backend)
	if err := c.run(fd, m.Files); err != nil {
		c.backend.Cleanup()
		_ = c.control.Send(msgFailed, err.Error()) // If the caller is gone, nobody needs the reason.
	}
	return 0
}

// run gives the command the descriptors below inherited, or else the streams.
func (c *commandInit) run(inherited int, streams []*os.File) (err error) {
	if c.req.Shared != "" {
		if err := c.standInForCaller(streams); err != nil {
			return err
		}
	}
	var status syscall.WaitStatus
	var launch spec.Launch
	var launching, obeying sync.WaitGroup
	launching.Go(func() {
		// The command inherits its limits from this thread, which ends with the goroutine.
		runtime.LockOSThread()
		if launch, err = c.launch(inherited); err != nil {
			return
		}
		obeying.Go(c.obey)
		if launch.Trace != nil {
			status = launch.Trace(c.pid)
		}
	})
	if launching.Wait(); err != nil {
		return err
	}
	if launch.Trace == nil {
		status = procfs.Reap(c.pid, syscall.WUNTRACED, func(pid int, stop syscall.WaitStatus) {
			if pid == c.pid && stop.StopSignal() == syscall.SIGTSTP {
				c.tell(msgStopped, nil)
			}
		})
	}
	if c.finish(status, launch.Flush); c.req.Shared != "" {
		obeying.Wait() // The init lasts until the caller has checked what the command left behind.
	}
	return nil
}

// tell ignores errors: when the caller is gone, obey ends everything.
func (c *commandInit) tell(kind ipc.Kind, value any, files ...*os.File) {
	_ = c.control.Send(kind, value, files...)
}

// standInForCaller takes on what the command would have inherited, had the caller started it.
func (c *commandInit) standInForCaller(streams []*os.File) error {
	defer ipc.CloseAll(streams)
	for fd, stream := range streams {
		if err := unix.Dup2(ipc.Descriptor(stream), fd); err != nil {
			return os.NewSyscallError("dup2", err)
		}
	}
	syscall.Umask(c.req.Caller.Umask)
	for _, sig := range c.req.Caller.Ignored {
		signal.Ignore(sig)
	}
	return nil
}

func (c *commandInit) launch(inherited int) (spec.Launch, error) {
	files := make([]uintptr, inherited)
	for i := range files {
		files[i] = uintptr(i)
	}
	attr := &syscall.SysProcAttr{Setpgid: true}
	if c.req.Terminal {
		if err := takeTerminal(attr); err != nil {
			return spec.Launch{}, err
		}
	}
	if err := adoptOrphans(); err != nil {
		return spec.Launch{}, err
	}
	launch, err := c.backend.Setup(&c.req, spec.Reports{
		Listening: func() { c.tell(msgListening, nil) }, Opened: func(path string) { c.tell(msgOpened, path) },
		Unreached: func(to spec.Connection) { c.tell(msgUnreached, to) },
	})
	if err != nil {
		return launch, err
	}
	defer ipc.CloseAll(launch.Listeners)
	if err := os.Chdir(c.req.Dir); err != nil {
		return launch, fmt.Errorf("the working directory is not in the jail: %w", err)
	}
	if m, err := c.control.Receive(); err != nil || m.Kind != msgLaunch {
		return launch, errors.Join(errors.New("the caller has given up"), err)
	}
	attr.Ptrace = launch.Trace != nil
	if c.pid, err = syscall.ForkExec(c.req.Path, c.req.Args, &syscall.ProcAttr{Env: c.req.Env, Files: files, Sys: attr}); err != nil {
		return launch, fmt.Errorf("start %s: %w", c.req.Path, err)
	}
	// Readers and writers of the command's streams must see it close them.
	for _, fd := range files {
		syscall.Close(int(fd))
	}
	c.tell(msgStarted, nil, launch.Listeners...)
	return launch, nil
}

// takeTerminal makes the terminal among the streams the session's own, with the command in its foreground.
func takeTerminal(attr *syscall.SysProcAttr) error {
	for fd := range 3 {
		if term.IsTerminal(fd) {
			attr.Foreground, attr.Ctty = true, fd
			return os.NewSyscallError("take the terminal", unix.IoctlSetInt(fd, unix.TIOCSCTTY, 0))
		}
	}
	return errors.New("none of the streams is a terminal")
}

// obey follows the caller's messages until the caller is gone. What cannot be done ends the command.
func (c *commandInit) obey() {
	defer c.end()
	for {
		m, err := c.control.Receive()
		if err != nil {
			return
		}
		var sig syscall.Signal
		var tighter Spec
		var kind forward.SocketKind
		switch {
		case m.Kind == msgSignal && m.Decode(&sig) == nil:
			c.signal(sig)
		case m.Kind == msgRestrict && m.Decode(&tighter) == nil && c.backend.Restrict(&tighter) == nil:
		case m.Kind == msgSocket && m.Decode(&kind) == nil:
			c.sendSocket(kind)
		default:
			c.end()
		}
	}
}

func (c *commandInit) sendSocket(kind forward.SocketKind) {
	socket, err := forward.Local(kind)
	if err != nil {
		c.tell(msgMadeSocket, nil)
		return
	}
	defer socket.Close()
	c.tell(msgMadeSocket, nil, socket)
}

func (c *commandInit) signal(sig syscall.Signal) {
	if c.exited.Load() {
		return
	}
	if sig == syscall.SIGHUP || sig == syscall.SIGTERM {
		c.interrupted.Store(true)
	}
	target := -c.pid
	if sig == syscall.SIGKILL {
		target = c.pid // finish picks which of the others follow it.
	}
	_ = syscall.Kill(target, sig) // It may be gone already.
}

func (c *commandInit) end() {
	c.ended.Store(true)
	c.signal(syscall.SIGKILL)
	if c.exited.Load() {
		killAll(c.pid)
	}
}

// finish ends what may not outlive the command, reports its exit, and waits for the rest.
func (c *commandInit) finish(status syscall.WaitStatus, flush func()) {
	report := func(kind ipc.Kind, value any) {
		if flush != nil {
			flush()
		}
		c.tell(kind, value)
	}
	c.exited.Store(true)
	switch {
	case c.req.Shared == "" || c.ended.Load():
		killAll(c.pid)
		awaitAll(c.pid)
	case status.Signaled() || c.interrupted.Load():
		killForeground(c.pid, signal.Ignored(syscall.SIGHUP))
	}
	lingers := anyLeft(c.pid)
	if lingers {
		report(msgExited, exit{status, true})
		awaitAll(c.pid)
	}
	if c.backend.Cleanup(); lingers {
		report(msgEmpty, nil)
	} else {
		report(msgExited, exit{status, false})
	}
}
