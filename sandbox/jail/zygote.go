package jail

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"syscall"

	"agy-auto/internal/procfs"
	"agy-auto/sandbox/jail/internal/forward"
	"agy-auto/sandbox/jail/ipc"
	"agy-auto/sandbox/jail/spec"
)

// The requests to a zygote, each of which it answers before the next. The end of the stream ends the jail.
const (
	zygoteSpawn  ipc.Kind = iota // Start an init on the socket that is attached, in a spec.Net. The answer is its id.
	zygoteKill                   // Kill the init with this id, and all that it had started.
	zygoteSocket                 // Make a socket of a forward.SocketKind on the jail's loopback.
	zygoteMount                  // Mount a spec.Overlay for the inits that start from now on.
)

// Its answers. The first is to its own start.
const (
	zygoteDone ipc.Kind = iota
	zygoteFailed
)

// commons is what a back end has the commands of a Shared jail share.
type commons interface {
	// Start starts a command's init.
	Start(cmd *exec.Cmd, network spec.Net) error
	// Socket makes one on the jail's own loopback.
	Socket(kind forward.SocketKind) (*os.File, error)
	// Mount mounts an overlay for the inits that start later.
	Mount(overlay spec.Overlay) error
	// Proc is where the jail's processes are listed.
	Proc() string
}

// zygote starts the init of each command in a Shared jail. It exists because a Go program cannot enter a
// user namespace: it must be started in one. It is process 1 of the jail, or stands in for that as a subreaper.
type zygote struct {
	commons commons
	// inits holds the id of each running one, by its pid. Unlike a pid, an id is never used again.
	inits  map[int]int
	lastID int
}

// RunZygote is the zygote's main function. Its arguments are the back end and the jail's directory.
func RunZygote(args []string) int {
	runtime.LockOSThread() // The main thread must stay in the machine's network.
	control, err := ipc.Adopt(os.NewFile(3, "control"))
	if err != nil || len(args) != 2 {
		return 1
	}
	// Jailed code can send process 1 any signal that it has a handler for, and Go's handlers end or stop a program at these.
	signal.Notify(make(chan os.Signal, 1),
		syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGILL, syscall.SIGTRAP, syscall.SIGABRT, syscall.SIGBUS, syscall.SIGFPE,
		syscall.SIGSEGV, syscall.SIGTERM, syscall.SIGSYS, syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU, sigLegacyFault)
	ignoreLibcSignals(true)
	children := make(chan os.Signal, 1)
	signal.Notify(children, syscall.SIGCHLD)

	z := &zygote{inits: map[int]int{}}
	if z.commons, err = commonsOf(Backend(args[0]), args[1]); err == nil {
		err = adoptOrphans()
	}
	if reply(control, nil, nil, err); err != nil {
		return 1
	}
	requests := make(chan ipc.Message)
	go func() {
		defer close(requests)
		for m, err := control.Receive(); err == nil; m, err = control.Receive() {
			requests <- m
		}
	}()
	for {
		select {
		case <-children:
			z.reap()
		case m, ok := <-requests:
			if !ok {
				clear(z.inits)
				z.killOrphans()
				return 0
			}
			value, files, err := z.serve(m)
			reply(control, value, files, err)
		}
	}
}

// reply ignores errors: if the caller is gone, so are its requests.
func reply(control *ipc.Conn, value any, files []*os.File, err error) {
	defer ipc.CloseAll(files)
	if err != nil {
		_ = control.Send(zygoteFailed, err.Error())
		return
	}
	_ = control.Send(zygoteDone, value, files...)
}

func (z *zygote) serve(m ipc.Message) (value any, files []*os.File, err error) {
	defer ipc.CloseAll(m.Files)
	var network spec.Net
	var id int
	var kind forward.SocketKind
	var overlay spec.Overlay
	switch {
	case m.Kind == zygoteMount && m.Decode(&overlay) == nil:
		return nil, nil, z.commons.Mount(overlay)
	case m.Kind == zygoteSpawn && m.Decode(&network) == nil:
		id, err = z.spawn(network, m.Files)
		return id, nil, err
	case m.Kind == zygoteKill && m.Decode(&id) == nil:
		maps.DeleteFunc(z.inits, func(_, its int) bool { return its == id })
		z.killOrphans()
		return nil, nil, nil
	case m.Kind == zygoteSocket && m.Decode(&kind) == nil:
		socket, err := z.commons.Socket(kind)
		return nil, []*os.File{socket}, err
	}
	return nil, nil, errors.New("unknown request")
}

func (z *zygote) spawn(network spec.Net, control []*os.File) (id int, err error) {
	cmd := &exec.Cmd{Args: []string{InitName, "3", string(network)}, ExtraFiles: control}
	if err := asHelper(cmd); err != nil {
		return 0, err
	}
	if err := z.commons.Start(cmd, network); err != nil {
		return 0, err
	}
	z.lastID++
	z.inits[cmd.Process.Pid] = z.lastID
	return z.lastID, cmd.Process.Release()
}

// reap collects the inits that have ended. Jailed code can kill or stop one, after which nothing would watch over
// that command's processes. So they end with it.
func (z *zygote) reap() {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG|syscall.WUNTRACED, nil)
		if err != nil || pid == 0 {
			return
		}
		if delete(z.inits, pid); !status.Exited() || status.ExitStatus() != 0 {
			z.killOrphans()
		}
	}
}

// killOrphans kills each child that is not a known init, and so on with the children that this leaves it.
func (z *zygote) killOrphans() {
	for {
		orphans := slices.DeleteFunc(procfs.Children(z.commons.Proc(), os.Getpid()), func(pid int) bool { return z.inits[pid] != 0 })
		if len(orphans) == 0 {
			return
		}
		for _, pid := range orphans {
			_ = syscall.Kill(pid, syscall.SIGKILL) // It may be a zombie.
		}
		// One that is traced by another orphan cannot be collected until that one is dead too.
		if pid, _ := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); pid > 0 {
			delete(z.inits, pid)
		} else {
			pause()
		}
	}
}

// plainCommons is for a back end without namespaces, whose commands share the machine's.
type plainCommons struct{}

func (plainCommons) Start(cmd *exec.Cmd, _ spec.Net) error       { return cmd.Start() }
func (plainCommons) Socket(forward.SocketKind) (*os.File, error) { return nil, errors.ErrUnsupported }
func (plainCommons) Mount(spec.Overlay) error                    { return errors.ErrUnsupported }
func (plainCommons) Proc() string                                { return procfs.Root }
