package procfs

import (
	"encoding/binary"
	"encoding/hex"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"

	"agy-auto/internal/sockdiag"
)

// OthersPorts lists the TCP ports of this network on which neither a process nor its descendants listen, but another does.
func OthersPorts(pid int) (ports []int) {
	all, _ := sockdiag.List(0) // Where the system does not tell, none is known.
	var own []string
	for _, process := range append(Descendants(pid), pid) {
		own = append(own, Sockets(process)...)
	}
	// One of its own that was closed during the search would pass for another's.
	still, _ := sockdiag.List(0)
	for _, l := range all {
		if slices.Contains(still, l) && !slices.Contains(own, strconv.FormatUint(uint64(l.Inode), 10)) {
			ports = append(ports, l.Port)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(ports)))
}

// tcpSocket is a row of /proc/net/tcp.
type tcpSocket struct {
	local, remote       netip.AddrPort
	state, owner, inode string
}

// The states of a tcpSocket.
const established, listens = "01", "0A"

func tcpSockets(netDir string) (sockets []tcpSocket, err error) {
	v4, err := os.ReadFile(netDir + "/tcp")
	v6, _ := os.ReadFile(netDir + "/tcp6") // The machine may have no IPv6.
	for line := range strings.Lines(string(v4) + string(v6)) {
		if f := strings.Fields(line); len(f) > 9 {
			sockets = append(sockets, tcpSocket{local: parseAddress(f[1]), remote: parseAddress(f[2]), state: f[3], owner: f[7], inode: f[9]})
		}
	}
	return sockets, err
}

// parseAddress reads one of that table's, whose 32-bit words are in the machine's byte order. The header's is not valid.
func parseAddress(field string) netip.AddrPort {
	words, digits, _ := strings.Cut(field, ":")
	raw, _ := hex.DecodeString(words)
	for i := 0; i+4 <= len(raw); i += 4 {
		binary.NativeEndian.PutUint32(raw[i:], binary.BigEndian.Uint32(raw[i:]))
	}
	ip, _ := netip.AddrFromSlice(raw)
	port, _ := strconv.ParseUint(digits, 16, 16)
	return netip.AddrPortFrom(ip.Unmap(), uint16(port))
}

// listening returns the port of each listening TCP socket of a network namespace, by its inode.
func listening(netDir string) (map[string]int, error) {
	sockets, err := tcpSockets(netDir)
	ports := map[string]int{}
	for _, s := range sockets {
		if s.state == listens {
			ports[s.inode] = int(s.local.Port())
		}
	}
	return ports, err
}

// Clients returns the user id behind each connection to a server, by the address that it comes from.
// That takes milliseconds, since the kernel goes through its whole table.
func Clients(server netip.AddrPort) (map[netip.AddrPort]int, error) {
	sockets, err := tcpSockets(Root + "/self/net")
	owners := map[netip.AddrPort]int{}
	for _, s := range sockets {
		if uid, err := strconv.Atoi(s.owner); err == nil && s.state == established && s.remote == server {
			owners[s.local] = uid
		}
	}
	return owners, err
}

// Server is a process that listens on a TCP port.
type Server struct{ PID, Port int }

// Servers lists those below a process, in whatever network namespace.
func Servers(ancestor int) (servers []Server) {
	networks := map[string]map[string]int{}
	for _, pid := range Descendants(ancestor) {
		network, _ := os.Readlink(Path(pid, "ns/net")) // It may have ended.
		for _, inode := range Sockets(pid) {
			if networks[network] == nil {
				networks[network], _ = listening(Path(pid, "net"))
			}
			if port, ok := networks[network][inode]; ok {
				servers = append(servers, Server{pid, port})
			}
		}
	}
	return servers
}

// InnerPID is a process's id in the process namespace just below the caller's, or pid if it is in none.
func InnerPID(pid int) int {
	status, _ := read(Path(pid, "status")) // It may have ended.
	_, rest, _ := strings.Cut(status, "\nNSpid:")
	line, _, _ := strings.Cut(rest, "\n")
	if ids := strings.Fields(line); len(ids) > 1 {
		pid, _ = strconv.Atoi(ids[1]) // The kernel wrote it.
	}
	return pid
}

// Sockets returns the inodes of those that a process has open.
func Sockets(pid int) (inodes []string) {
	entries, _ := os.ReadDir(Path(pid, "fd")) // It may have ended.
	for _, entry := range entries {
		target, _ := os.Readlink(Path(pid, "fd/"+entry.Name()))
		if inode, ok := strings.CutPrefix(target, "socket:["); ok {
			inodes = append(inodes, strings.TrimSuffix(inode, "]"))
		}
	}
	return inodes
}
