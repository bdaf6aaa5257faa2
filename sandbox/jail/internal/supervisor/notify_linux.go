// Package supervisor judges the system calls that a seccomp filter cannot judge by itself.
package supervisor

import (
	"cmp"
	"encoding/binary"
	"errors"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"

	"agy-auto/sandbox/jail/internal/seccomp"
)

// supervisor answers the system calls that a jail's filter cannot judge by itself. The jailed
// process could change a path or address after it was checked, so the supervisor makes the call by its own copy.
type supervisor struct {
	Limits
	calls int
}

// ErrTaken is Start's error where a filter around this process has a supervisor, since the kernel allows only one.
var ErrTaken = errors.New("another program supervises system calls here, as WSL does with networkingMode=mirrored")

// Start installs f, and takes over the calls that it passes on, for whatever the calling thread starts.
func Start(f seccomp.Filter, l Limits) error {
	calls, err := f.Install(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	if errors.Is(err, unix.EINVAL) { // Before Linux 5.19 a signal can also interrupt a call that is being answered.
		calls, err = f.Install(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
	}
	if errors.Is(err, unix.EBUSY) {
		return ErrTaken
	}
	if err == nil {
		go (&supervisor{l, calls}).serve()
	}
	return err
}

// The kernel's seccomp_notif, seccomp_notif_resp and seccomp_notif_addfd.
type (
	seccompNotif struct {
		id uint64
		call
	}
	seccompNotifResp struct {
		id    uint64
		_     int64
		errno int32
		flags uint32
	}
	seccompNotifAddfd struct {
		id                          uint64
		flags, from, to, closeFlags uint32
	}
)

func (s *supervisor) ioctl(request uintptr, arg unsafe.Pointer) error {
	for {
		switch _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(s.calls), request, uintptr(arg)); errno {
		case 0:
			return nil
		case unix.EINTR:
		default:
			return errno
		}
	}
}

func (s *supervisor) serve() {
	// From Linux 6.6 the caller hands over its core, which halves what a call costs.
	_ = unix.IoctlSetInt(s.calls, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	for {
		// Once the last process is gone, receiving fails at once.
		ready := []unix.PollFd{{Fd: int32(s.calls), Events: unix.POLLIN}}
		if _, err := unix.Poll(ready, -1); err == nil && ready[0].Revents&unix.POLLIN == 0 {
			return
		}
		n := new(seccompNotif)
		switch {
		case s.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(n)) != nil:
		case n.number == unix.SYS_CONNECT || n.number == unix.SYS_KILL: // It may wait for a process that has a call of its own to make.
			go s.answer(n)
		default:
			s.answer(n)
		}
	}
}

func (s *supervisor) answer(n *seccompNotif) {
	r := seccompNotifResp{id: n.id}
	var err error
	switch change, _ := attributeCallOf(n.number); {
	case n.number == unix.SYS_CONNECT:
		err = s.connect(n)
	case n.number == unix.SYS_SOCKET:
		if err = s.supply(n); err == nil {
			return
		}
	case change.apply != nil:
		err = s.change(n, change)
	case n.stopsOwnChild():
		err = stopChild(n.int(0), unix.Signal(n.int(1)))
	case n.number == unix.SYS_KILL && s.Zygote != 0 && checkSignal(n.int(0)) != nil:
		err = s.signalOthers(n.int(0), unix.Signal(n.int(1)))
	default:
		if err = s.check(&n.call); err == nil {
			r.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
		}
	}
	if err != nil {
		r.errno = -int32(errnoOf(err))
	}
	_ = s.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&r)) // The caller may have died.
}

// stillWaiting tells whether the thread's number has meant the caller until now.
func (s *supervisor) stillWaiting(n *seccompNotif) error {
	return s.ioctl(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&n.id))
}

func (s *supervisor) change(n *seccompNotif, change attributeCall) error {
	file, err := s.writableTarget(&n.call, change)
	if err != nil {
		return err
	}
	defer file.close()
	if err := s.stillWaiting(n); err != nil {
		return err
	}
	return change.apply(file, n.args[change.values():])
}

func (s *supervisor) connect(n *seccompNotif) error {
	address, release, err := s.route(&n.call)
	if err != nil {
		return err
	}
	defer release()
	socket, err := n.borrow()
	if errors.Is(err, unix.EPERM) || errors.Is(err, unix.ENOSYS) {
		return s.replace(n, address)
	}
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	if err := s.stillWaiting(n); err != nil {
		return err
	}
	return connectTo(socket, address)
}

func connectTo(socket int, address []byte) error {
	if _, _, errno := unix.Syscall(unix.SYS_CONNECT, uintptr(socket), uintptr(unsafe.Pointer(&address[0])), uintptr(len(address))); errno != 0 {
		return errno
	}
	return nil
}

// replace connects a new socket and puts it in place of the caller's. It is for
// containers, which do not let one process borrow another's descriptor.
func (s *supervisor) replace(n *seccompNotif, address []byte) error {
	fd := strconv.Itoa(n.int(0))
	flags, err := n.field("fdinfo/"+fd, "flags", 8)
	if err != nil {
		return unix.EBADF
	}
	kind, protocol := unix.SOCK_STREAM, make([]byte, 32)
	if _, err := unix.Getxattr(n.proc("fd/"+fd), "system.sockprotoname", protocol); err == nil && string(protocol[:3]) == "UDP" {
		kind = unix.SOCK_DGRAM
	}
	family := int(binary.NativeEndian.Uint16(address))
	if family == unix.AF_UNSPEC {
		return nil
	}
	socket, err := s.newSocket(family, kind|flags&unix.O_NONBLOCK)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	outcome := connectTo(socket, address)
	if outcome != nil && !errors.Is(outcome, unix.EINPROGRESS) {
		return outcome
	}
	add := seccompNotifAddfd{n.id, unix.SECCOMP_ADDFD_FLAG_SETFD, uint32(socket), uint32(n.args[0]), uint32(flags & unix.O_CLOEXEC)}
	return cmp.Or(s.ioctl(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&add)), outcome)
}
