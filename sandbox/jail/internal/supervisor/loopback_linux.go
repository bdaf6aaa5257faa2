package supervisor

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"
)

// In a jail without the network, a server that listens on every address must still not be reached from other
// machines. So its socket is bound to this device, which only a privileged process can undo.
const loopback = "lo"

// CanBorrow reports whether one process may copy another's descriptor. A container's seccomp profile refuses that.
func CanBorrow() bool {
	_, err := unix.PidfdGetfd(-1, 0, 0)
	return errors.Is(err, unix.EBADF)
}

// bindToLoopback is for a socket that is about to listen.
func (c *call) bindToLoopback() error {
	socket, err := c.borrow()
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	if family, _ := unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_DOMAIN); family == unix.AF_UNIX {
		return nil
	}
	if device, _ := unix.GetsockoptString(socket, unix.SOL_SOCKET, unix.SO_BINDTODEVICE); device == loopback {
		return nil
	}
	return unix.BindToDevice(socket, loopback)
}

// newSocket makes a socket for the jail, which is bound to the loopback already if the jail has no network.
func (l Limits) newSocket(family, kind int) (int, error) {
	socket, err := unix.Socket(family, kind|unix.SOCK_CLOEXEC, 0)
	if err == nil && family != unix.AF_UNIX && !l.Spec.Network {
		if err = unix.BindToDevice(socket, loopback); err != nil {
			unix.Close(socket)
		}
	}
	return socket, err
}

// supply answers a call of socket with a newSocket, where none can be borrowed later. If it succeeds, the call has returned.
func (s *supervisor) supply(n *seccompNotif) error {
	socket, err := s.newSocket(n.int(0), n.int(1))
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	add := seccompNotifAddfd{n.id, unix.SECCOMP_ADDFD_FLAG_SEND, uint32(socket), 0, uint32(n.int(1) & unix.SOCK_CLOEXEC)}
	return s.ioctl(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&add))
}
