package namespaces

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"

	"golang.org/x/sys/unix"

	"agy-auto/sandbox/jail/internal/forward"
	"agy-auto/sandbox/jail/spec"
)

// Commons holds the namespaces that the commands of a lasting jail share: processes, and a loopback.
//
// Each command gets a user namespace of its own below the zygote's. The kernel allows no ptrace between those, and so
// no pidfd_getfd and no /proc/PID/{root,cwd,fd,mem,environ}, but it does allow signals.
type Commons struct {
	proc string
	// onLoopback runs functions on the one thread that is in the jail's network namespace. The others stay
	// in the machine's, to which there would be no way back, for the commands that are given the network.
	onLoopback chan func()
}

// sharedProc is where the zygote keeps the /proc that each command gets: a command's own init may not mount one.
func sharedProc(dir string) string { return dir + "/proc" }

// NewCommons is for a process that Unshare started with the machine's network. dir is the jail's own directory.
func NewCommons(dir string) (*Commons, error) {
	c := &Commons{proc: sharedProc(dir), onLoopback: make(chan func())}
	if err := os.MkdirAll(c.proc, 0o700); err != nil {
		return nil, err
	}
	err := mountProc(c.proc, !isMachineRoot() && !insideRootsJail())
	if err == nil && os.Geteuid() == 0 {
		// Root maps every id for a child, through a /proc that knows the child by the same number.
		err = unix.Mount("proc", "/proc", "proc", procFlags, "")
	}
	if err != nil {
		return nil, fmt.Errorf("mount /proc: %w", err)
	}
	go func() {
		runtime.LockOSThread()
		for f := range c.onLoopback {
			f()
		}
	}()
	return c, c.inside(func() error {
		if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
			return os.NewSyscallError("unshare", err)
		}
		return raiseLoopback()
	})
}

func (c *Commons) inside(f func() error) error {
	done := make(chan error)
	c.onLoopback <- func() { done <- f() }
	return <-done
}

// Proc is where the jail's processes are listed.
func (c *Commons) Proc() string { return c.proc }

// Socket makes one on the jail's loopback.
func (c *Commons) Socket(kind forward.SocketKind) (socket *os.File, err error) {
	err = c.inside(func() (err error) {
		socket, err = forward.Local(kind)
		return err
	})
	return socket, err
}

// Start starts a command's init, in one of the networks.
func (c *Commons) Start(cmd *exec.Cmd, network spec.Net) error {
	own := uintptr(unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWIPC)
	if network == spec.PrivateLoopback {
		own |= unix.CLONE_NEWNET
	}
	if err := mapIDs(cmd.SysProcAttr, false); err != nil {
		return err
	}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr.Cloneflags = own
	} else {
		cmd.SysProcAttr.Unshareflags = own // This way the child maps its one id itself, through any /proc.
	}
	if network == spec.MachineNetwork {
		return cmd.Start()
	}
	return c.inside(cmd.Start)
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	lo, err := unix.NewIfreq("lo")
	if err == nil {
		lo.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
		err = unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, lo)
	}
	return errors.Join(err, unix.Close(fd))
}
