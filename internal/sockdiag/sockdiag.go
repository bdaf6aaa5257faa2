// Package sockdiag lists TCP servers as sock_diag(7) describes. Reading /proc/net/tcp takes milliseconds.
package sockdiag

import "strconv"

// Listener is a listening socket.
type Listener struct {
	Port  int
	Inode uint32
}

// Inodes returns those of the sockets that listen on a port, in the caller's network namespace.
func Inodes(port int) (inodes []string, err error) {
	listeners, err := List(port)
	for _, l := range listeners {
		inodes = append(inodes, strconv.FormatUint(uint64(l.Inode), 10))
	}
	return inodes, err
}
