package proxy

import (
	"net"
	"net/netip"
	"os"
	"sync"
	"time"

	"agy-auto/internal/procfs"
)

// owners says whose a connection is: the proxy's port is open to the whole machine.
// A package manager opens many at once, and one slow reading of the kernel's table serves them all.
type owners struct {
	mu      sync.Mutex
	read    time.Time
	clients map[netip.AddrPort]int
	err     error
}

// isUsers is true wherever the system does not say.
func (o *owners) isUsers(conn net.Conn, accepted time.Time) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.read.After(accepted) {
		o.read = time.Now()
		o.clients, o.err = procfs.Clients(conn.LocalAddr().(*net.TCPAddr).AddrPort())
	}
	owner, found := o.clients[conn.RemoteAddr().(*net.TCPAddr).AddrPort()]
	return o.err != nil || found && owner == os.Geteuid()
}
