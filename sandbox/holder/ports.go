package holder

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"agy-auto/internal/procfs"
	"agy-auto/internal/sockdiag"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/jail"
)

// MachineServes reports whether a TCP port is that of one of the machine's own servers, and not of one in the Place's jail.
func (p Place) MachineServes(port int, gaps jail.Gaps) bool {
	listeners, err := sockdiag.Inodes(port)
	if err != nil {
		return p.othersServe(port)
	}
	if len(listeners) == 0 {
		return false
	}
	info, err := p.describe()
	if err != nil || !gaps.Has(jail.NoPrivateLoopback) {
		// A server whose port was taken is not forwarded, but it is the one that a command reaches.
		serves := func(s procfs.Server) bool { return s.Port == port }
		return err != nil || !slices.Contains(info.Ports, port) && !slices.ContainsFunc(procfs.Servers(info.PID), serves)
	}
	// With no loopback of its own, the jail listens on the machine's.
	for _, pid := range procfs.Descendants(info.PID) {
		own := procfs.Sockets(pid)
		listeners = slices.DeleteFunc(listeners, func(inode string) bool { return slices.Contains(own, inode) })
	}
	return len(listeners) > 0
}

// othersServe is MachineServes where the kernel cannot be asked, as on macOS. A jailed process is in the session of its command's init,
// which is the holder's grandchild. If lsof cannot tell, any port may be the machine's.
func (p Place) othersServe(port int) bool {
	out, err := exec.Command("/usr/sbin/lsof", "-t", "-nP", "-sTCP:LISTEN", "-iTCP:"+strconv.Itoa(port)).Output()
	if err != nil {
		return true
	}
	info, err := p.describe()
	return err != nil || slices.ContainsFunc(strings.Fields(string(out)), func(field string) bool {
		pid, _ := strconv.Atoi(field) // lsof prints only numbers.
		init, _ := unix.Getsid(pid)   // One that has ended is nobody's grandchild.
		_, zygote := describeProcess(init)
		_, holder := describeProcess(zygote)
		return holder != info.PID
	})
}

// portNotes tell of the ports that could not be forwarded, and of the jail's servers if the command looked for them.
func (h *holder) portNotes(c *command, g *grant.Grant) (notes []string) {
	h.mu.Lock()
	shared := h.jail
	h.mu.Unlock()
	for _, port := range shared.TakeClashes(c.process) {
		notes = append(notes, fmt.Sprintf("Port %d is taken on the user's machine, so their browser reaches that server and not the "+
			"jail's. For them to see yours, start it on another port.", port))
	}
	if !c.process.IsGone() && !g.KnownPrograms && shared.Backend().Gaps().Has(jail.NoInboundFilter) {
		notes = append(notes, "This jail cannot keep a server from the user's local network. "+
			"If this started one, have it listen on 127.0.0.1.")
	}
	if !g.SeeksServers {
		return notes
	}
	var servers []string
	for _, s := range procfs.Servers(os.Getpid()) {
		servers = append(servers, fmt.Sprintf("port %d: kill %d", s.Port, procfs.InnerPID(s.PID)))
	}
	if servers = slices.Compact(slices.Sorted(slices.Values(servers))); len(servers) > 0 {
		const most = 30
		notes = append(notes, "These servers were running in the jail as the command ended, though lsof, fuser and ss may not show them. "+
			"To end one, use its id ("+strings.Join(servers[:min(len(servers), most)], "; ")+").")
	}
	return notes
}
