package holder

import (
	"slices"

	"agy-auto/internal/procfs"
	"agy-auto/sandbox/jail"
)

// MachineServes reports whether a TCP port is that of one of the machine's own servers, and not of one in the Place's jail.
// Where the system does not tell, any port may be.
func (p Place) MachineServes(port int, gaps jail.Gaps) bool {
	listeners, err := procfs.Listeners(port)
	if err != nil || len(listeners) == 0 {
		return err != nil
	}
	info, err := p.describe()
	if err != nil || !gaps.Has(jail.NoPrivateLoopback) {
		return !slices.Contains(info.Ports, port)
	}
	// With no loopback of its own, the jail listens on the machine's.
	for _, pid := range procfs.Descendants(info.PID) {
		own := procfs.Sockets(pid)
		listeners = slices.DeleteFunc(listeners, func(inode string) bool { return slices.Contains(own, inode) })
	}
	return len(listeners) > 0
}
