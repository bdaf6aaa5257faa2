package procfs

import (
	"fmt"
	"os"
	"strings"
)

// Listeners returns the inodes of the TCP sockets that listen on a port, in the caller's network namespace.
func Listeners(port int) (inodes []string, err error) {
	const address, state, inode, listening = 1, 3, 9, "0A"
	v4, err := os.ReadFile(Root + "/self/net/tcp")
	v6, _ := os.ReadFile(Root + "/self/net/tcp6") // The machine may have no IPv6.
	suffix := fmt.Sprintf(":%04X", port)
	for line := range strings.Lines(string(v4) + string(v6)) {
		if fields := strings.Fields(line); len(fields) > inode && fields[state] == listening && strings.HasSuffix(fields[address], suffix) {
			inodes = append(inodes, fields[inode])
		}
	}
	return inodes, err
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
