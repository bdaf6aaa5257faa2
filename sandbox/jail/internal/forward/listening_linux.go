package forward

import (
	"syscall"

	"agy-auto/internal/sockdiag"
	"agy-auto/sandbox/jail/ipc"
)

func listeningPorts(in Sockets) (ports []int, err error) {
	socket, err := in(SocketKind{syscall.AF_NETLINK, syscall.SOCK_RAW, sockdiag.Protocol})
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	listeners, err := sockdiag.Listeners(ipc.Descriptor(socket), 0)
	for _, l := range listeners {
		ports = append(ports, l.Port)
	}
	return ports, err
}
