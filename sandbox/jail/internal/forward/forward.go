// Package forward carries TCP connections between a jail's own loopback and the machine's.
package forward

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"syscall"

	"agy-auto/sandbox/jail/ipc"
)

// SocketKind is the arguments of socket(2).
type SocketKind struct{ Domain, Type, Protocol int }

// Sockets makes sockets in one network namespace.
type Sockets func(SocketKind) (*os.File, error)

// loopbacks are the addresses of localhost. Not every kernel has the second.
func loopbacks() [2]netip.Addr {
	return [2]netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
}

func (s Sockets) tcp(host netip.Addr, port int) (*os.File, syscall.Sockaddr, error) {
	domain, address := syscall.AF_INET6, syscall.Sockaddr(&syscall.SockaddrInet6{Port: port, Addr: host.As16()})
	if host.Is4() {
		domain, address = syscall.AF_INET, &syscall.SockaddrInet4{Port: port, Addr: host.As4()}
	}
	socket, err := s(SocketKind{Domain: domain, Type: syscall.SOCK_STREAM})
	return socket, address, err
}

// Listen takes a port at each address of localhost, or at none if another server has it at either.
func (s Sockets) Listen(port int) (listeners []*os.File, err error) {
	for _, host := range loopbacks() {
		listener, err := s.listen(host, port)
		switch {
		case err == nil:
			listeners = append(listeners, listener)
		case host.Is4() || errors.Is(err, syscall.EADDRINUSE):
			ipc.CloseAll(listeners)
			return nil, err
		}
	}
	return listeners, nil
}

func (s Sockets) listen(host netip.Addr, port int) (*os.File, error) {
	socket, address, err := s.tcp(host, port)
	if err != nil {
		return nil, err
	}
	fd := ipc.Descriptor(socket)
	// Without this, a server that restarts would find its port taken by the connections that it has just closed.
	if err = syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1); err == nil {
		err = syscall.Bind(fd, address)
	}
	if err == nil {
		err = syscall.Listen(fd, syscall.SOMAXCONN)
	}
	if err != nil {
		socket.Close()
		return nil, err
	}
	return socket, nil
}

func (s Sockets) dial(port int) (conn net.Conn, err error) {
	for _, host := range loopbacks() {
		if conn, err = s.dialAt(host, port); err == nil {
			break
		}
	}
	return conn, err
}

func (s Sockets) dialAt(host netip.Addr, port int) (net.Conn, error) {
	socket, address, err := s.tcp(host, port)
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	if err := syscall.Connect(ipc.Descriptor(socket), address); err != nil {
		return nil, err
	}
	return net.FileConn(socket)
}

// Local makes sockets in the calling thread's own network namespace.
func Local(kind SocketKind) (*os.File, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fd, err := syscall.Socket(kind.Domain, kind.Type, kind.Protocol)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	syscall.CloseOnExec(fd)
	return os.NewFile(uintptr(fd), "socket"), nil
}

// Outwards serves listeners on a jail's loopback, by connecting to the machine's port that routes has for each. It closes the files.
func Outwards(sockets []*os.File, routes map[int]int) (stop func(), err error) {
	return serve(sockets, func(port int) (net.Conn, error) { return Sockets(Local).dial(routes[port]) })
}

func serve(sockets []*os.File, dial func(port int) (net.Conn, error)) (stop func(), err error) {
	defer ipc.CloseAll(sockets)
	var listeners []net.Listener
	stop = func() {
		for _, l := range listeners {
			l.Close()
		}
	}
	for _, socket := range sockets {
		l, err := net.FileListener(socket)
		if err != nil {
			stop()
			return nil, err
		}
		listeners = append(listeners, l)
		go relay(l, dial)
	}
	return stop, nil
}

func relay(l net.Listener, dial func(port int) (net.Conn, error)) {
	port := int(netip.MustParseAddrPort(l.Addr().String()).Port())
	for client, err := l.Accept(); err == nil; client, err = l.Accept() {
		go func() {
			defer client.Close()
			if server, err := dial(port); err == nil {
				defer server.Close()
				Splice(client, client, server)
			}
		}()
	}
}

// Splice copies both ways between two connections until both have finished
// sending. What a sends is read through fromA, which may hold a buffer.
func Splice(a net.Conn, fromA io.Reader, b net.Conn) {
	pour := func(to net.Conn, from io.Reader) {
		_, _ = io.Copy(to, from) // Either way the stream is over.
		if tcp, ok := to.(*net.TCPConn); ok {
			_ = tcp.CloseWrite()
		}
	}
	done := make(chan struct{})
	go func() {
		pour(a, b)
		close(done)
	}()
	pour(b, fromA)
	<-done
}
