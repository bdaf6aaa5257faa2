package sockdiag

import (
	"encoding/binary"
	"syscall"

	"golang.org/x/sys/unix"
)

// Protocol is that of the netlink socket to ask through.
const Protocol = unix.NETLINK_SOCK_DIAG

// List returns the listeners on a port, or on any if it is 0, in the caller's network namespace.
func List(port int) ([]Listener, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, Protocol)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	return Listeners(fd, port)
}

// Listeners is List in the network namespace of the netlink socket fd.
func Listeners(fd, port int) (listeners []Listener, err error) {
	for _, family := range []byte{unix.AF_INET, unix.AF_INET6} {
		const size = unix.NLMSG_HDRLEN + 56 // With an inet_diag_req_v2.
		header := unix.NlMsghdr{Len: size, Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST | unix.NLM_F_DUMP}
		request, _ := binary.Append(nil, binary.NativeEndian, header) // Its size is fixed.
		request = binary.NativeEndian.AppendUint32(append(request, family, unix.IPPROTO_TCP, 0, 0), 1<<unix.BPF_TCP_LISTEN)
		request = binary.BigEndian.AppendUint16(request, uint16(port))
		if _, err := unix.Write(fd, append(request, make([]byte, size-len(request))...)); err != nil {
			return nil, err
		}
		if listeners, err = read(fd, listeners); err != nil {
			return nil, err
		}
	}
	return listeners, nil
}

func read(fd int, listeners []Listener) ([]Listener, error) {
	const portOffset, inodeOffset = 4, 68 // In an inet_diag_msg.
	for buffer := make([]byte, 8192); ; {
		size, err := unix.Read(fd, buffer)
		if err != nil {
			return nil, err
		}
		messages, err := syscall.ParseNetlinkMessage(buffer[:size])
		if err != nil {
			return nil, err
		}
		for _, m := range messages {
			switch m.Header.Type {
			case unix.NLMSG_DONE:
				if status := int32(binary.NativeEndian.Uint32(m.Data)); status < 0 { // As on a kernel without tcp_diag.
					return nil, unix.Errno(-status)
				}
				return listeners, nil
			case unix.SOCK_DIAG_BY_FAMILY:
				port, inode := binary.BigEndian.Uint16(m.Data[portOffset:]), binary.NativeEndian.Uint32(m.Data[inodeOffset:])
				listeners = append(listeners, Listener{int(port), inode})
			default:
				return nil, unix.EPROTO
			}
		}
	}
}
