package supervisor

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"net"
	"net/netip"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"agy-auto/internal/sockdiag"
	"agy-auto/sandbox/jail/internal/seccomp"
	"agy-auto/sandbox/jail/spec"
)

// OnConnections passes connections to the supervisor. TCP Fast Open would connect without a call of connect.
func OnConnections(f seccomp.Filter, notify uint32) seccomp.Filter {
	fastOpen := func(index uint32) seccomp.Argument {
		return seccomp.Masked(index, unix.MSG_FASTOPEN, unix.MSG_FASTOPEN)
	}
	return f.On(notify, unix.SYS_CONNECT).
		When(seccomp.Refuse(unix.EOPNOTSUPP), unix.SYS_SENDTO, fastOpen(3)).
		When(seccomp.Refuse(unix.EOPNOTSUPP), unix.SYS_SENDMSG, fastOpen(2)).
		When(seccomp.Refuse(unix.EOPNOTSUPP), unix.SYS_SENDMMSG, fastOpen(3))
}

// NoUnixDatagrams refuses the Unix sockets that can send without a connection, and so would get past the supervisor.
func NoUnixDatagrams(f seccomp.Filter) seccomp.Filter {
	const typeMask = 0xf
	for _, call := range []uint32{unix.SYS_SOCKET, unix.SYS_SOCKETPAIR} {
		for _, kind := range []uint32{unix.SOCK_DGRAM, unix.SOCK_RAW} { // The kernel takes the second for the first.
			f = f.When(seccomp.Refuse(unix.EPROTONOSUPPORT), call, seccomp.Arg(0, unix.AF_UNIX), seccomp.Masked(1, typeMask, kind))
		}
	}
	return f
}

// route returns the address to connect to in place of the one asked for, or the
// error that a jail with a network of its own would have given.
func (l Limits) route(c *call) (address []byte, release func(), err error) {
	size := c.int(2)
	if size < 2 || size > unix.SizeofSockaddrAny+16 {
		return nil, nil, unix.EINVAL
	}
	if address, err = c.memory(1, size); len(address) < size {
		return nil, nil, cmp.Or[error](err, unix.EFAULT)
	}
	release = func() {}
	var host netip.Addr
	switch family := binary.NativeEndian.Uint16(address); {
	case family == unix.AF_UNIX && len(address) > 2 && address[2] != 0:
		name, _, _ := bytes.Cut(address[2:], []byte{0})
		return l.routePath(c, string(name))
	case family == unix.AF_UNIX:
		return address, release, l.ownServer(abstractListeners(string(address[2:])))
	case family == unix.AF_UNSPEC || family == unix.AF_NETLINK:
		return address, release, nil
	case family == unix.AF_INET && len(address) >= 8:
		host = netip.AddrFrom4([4]byte(address[4:8]))
	case family == unix.AF_INET6 && len(address) >= 24:
		host = netip.AddrFrom16([16]byte(address[8:24])).Unmap()
	}
	if !host.IsValid() {
		return nil, nil, unix.ENETUNREACH
	}
	port := int(binary.BigEndian.Uint16(address[2:]))
	switch {
	case slices.Contains(l.Spec.ShutPorts, port):
		return nil, nil, unix.ECONNREFUSED
	case l.Spec.Network:
		return address, release, nil
	case !host.IsLoopback() && !host.IsUnspecified():
		l.report(spec.Connection{Host: host.String(), Port: port})
		return nil, nil, unix.ENETUNREACH
	case slices.Contains(l.Spec.Ports, port):
		return address, release, nil
	case l.Spec.Diverted[port] != 0:
		binary.BigEndian.PutUint16(address[2:], uint16(l.Spec.Diverted[port]))
		if host.Is4() {
			copy(address[4:], []byte{127, 0, 0, 1})
		} else {
			copy(address[8:], net.IPv4(127, 0, 0, 1))
		}
		return address, release, nil
	}
	listeners, err := sockdiag.Inodes(port)
	served := len(listeners) > 0
	if err = l.ownServer(listeners, err); err != nil && served {
		l.report(spec.Connection{Loopback: true, Port: port})
	}
	return address, release, err
}

func (l Limits) report(c spec.Connection) {
	if l.Unreached != nil {
		l.Unreached(c)
	}
}

func (l Limits) routePath(c *call, name string) (address []byte, release func(), err error) {
	file, err := c.hold(unix.AT_FDCWD, name, true)
	if err != nil {
		return nil, nil, err
	}
	target := file.path()
	listed := func(socket string) bool {
		r, ok := spec.Resolve(socket)
		return ok && r.Path == target
	}
	if access, _ := l.Paths.At(filepath.Join("/", target)); access != spec.Writable && !slices.ContainsFunc(l.Spec.Sockets, listed) {
		file.close()
		return nil, nil, unix.ENOENT
	}
	return append(binary.NativeEndian.AppendUint16(nil, unix.AF_UNIX), file.name()+"\x00"...), file.close, nil
}
