package supervisor

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"agy-auto/internal/procfs"
	"agy-auto/sandbox/jail/spec"
)

// call is a system call that a jailed thread waits in, laid out as in the kernel's seccomp_notif.
type call struct {
	thread, _ uint32
	number, _ uint32
	_         uint64
	args      [6]uint64
}

// Limits judge the calls that a jail's filter passes to its supervisor.
type Limits struct {
	Spec  *spec.Spec
	Paths *spec.Layout
	// Zygote is the process above all the commands of a lasting jail, if only descent tells them from the machine's.
	Zygote int
	// Listening, if set, hears of each call of listen in a jail that has a loopback of its own.
	Listening func()
	// Unreached, if set, hears of each connection that is refused for lack of the network.
	Unreached func(spec.Connection)
}

// check returns the error that c must fail with, if any.
func (l Limits) check(c *call) error {
	switch c.number {
	case unix.SYS_CONNECT:
		_, release, err := l.route(c)
		if err == nil {
			release()
		}
		return err
	case unix.SYS_LISTEN:
		if l.Listening != nil {
			l.Listening()
			return nil
		}
		return c.bindToLoopback()
	case unix.SYS_KILL:
		return checkSignal(c.int(0))
	}
	change, ok := attributeCallOf(c.number)
	if !ok {
		return unix.ENOSYS
	}
	file, err := l.writableTarget(c, change)
	if err == nil {
		file.close()
	}
	return err
}

func errnoOf(err error) unix.Errno {
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		return errno
	}
	return unix.EACCES
}

func (c *call) int(arg int) int { return int(int32(c.args[arg])) }

func (c *call) proc(name string) string { return fmt.Sprint("/proc/", c.thread, "/", name) }

// field returns a value from one of the caller's "name: value" files.
func (c *call) field(file, name string, base int) (int, error) {
	return procfs.Field(c.proc(file), name, base)
}

// memory returns up to size bytes that an argument points to.
func (c *call) memory(arg, size int) ([]byte, error) {
	fd, err := unix.Open(c.proc("mem"), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	data := make([]byte, size)
	if size, err = unix.Pread(fd, data, int64(c.args[arg])); err != nil {
		return nil, unix.EFAULT
	}
	return data[:size], nil
}

func (c *call) text(arg int) (string, error) {
	data, err := c.memory(arg, unix.PathMax)
	text, _, ended := bytes.Cut(data, []byte{0})
	if err == nil && !ended {
		err = unix.ENAMETOOLONG
	}
	return string(text), err
}

// borrow returns a descriptor for the socket that is the call's first argument.
func (c *call) borrow() (int, error) {
	pid, err := c.field("status", "Tgid", 10)
	if err != nil {
		return 0, err
	}
	process, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return 0, err
	}
	defer unix.Close(process)
	return unix.PidfdGetfd(process, c.int(0), 0)
}

// heldFile is a file that is kept open, so that it cannot be swapped for a link.
type heldFile int

// name leads to the file whatever has become of its path.
func (f heldFile) name() string { return "/proc/self/fd/" + strconv.Itoa(int(f)) }

// path is where the file is. That of a pipe or a socket is not absolute.
func (f heldFile) path() string {
	path, _ := os.Readlink(f.name())
	return path
}

func (f heldFile) close() { unix.Close(int(f)) }

// hold opens what the caller means by name, from its directory dir. An empty name means dir itself.
func (c *call) hold(dir int, name string, follow bool) (heldFile, error) {
	start := "cwd"
	if dir != unix.AT_FDCWD {
		start = "fd/" + strconv.Itoa(dir)
	}
	for _, descriptors := range [...]string{"/proc/self/fd/", "/proc/thread-self/fd/", "/dev/fd/"} {
		if rest, ok := strings.CutPrefix(name, descriptors); ok {
			number, rest, _ := strings.Cut(rest, "/")
			start, name = "fd/"+number, strings.TrimLeft(rest, "/")
		}
	}
	fd := unix.AT_FDCWD
	if !strings.HasPrefix(name, "/") {
		var err error
		if fd, err = unix.Open(c.proc(start), unix.O_PATH|unix.O_CLOEXEC, 0); errors.Is(err, unix.ENOENT) && dir != unix.AT_FDCWD {
			return 0, unix.EBADF
		}
		if err != nil || name == "" {
			return heldFile(fd), err
		}
		defer unix.Close(fd)
	}
	// Other ways through /proc/self would lead to this process's files.
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_MAGICLINKS}
	if !follow {
		how.Flags |= unix.O_NOFOLLOW
	}
	file, err := unix.Openat2(fd, name, &how)
	return heldFile(file), err
}
