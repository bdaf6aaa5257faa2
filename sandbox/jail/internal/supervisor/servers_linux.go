package supervisor

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"agy-auto/internal/procfs"
	"agy-auto/sandbox/jail/spec"
)

// ownListeners holds the inodes that the jail's processes were seen to hold. Looking
// again would cost each connection as much as there are connections.
var ownListeners sync.Map

// ownServer succeeds if there are listeners, given by inode, and the jail's own processes hold every one.
func (l Limits) ownServer(listeners []string, err error) error {
	if err != nil || len(listeners) == 0 {
		return unix.ECONNREFUSED
	}
	known := func(inode string) bool {
		_, ok := ownListeners.Load(inode)
		return ok
	}
	if listeners = slices.DeleteFunc(listeners, known); len(listeners) == 0 {
		return nil
	}
	for _, pid := range l.reachable() {
		dir := fmt.Sprint("/proc/", pid, "/fd/")
		fds, _ := os.ReadDir(dir)
		for _, fd := range fds {
			name, _ := os.Readlink(dir + fd.Name())
			if i := slices.IndexFunc(listeners, func(inode string) bool { return name == "socket:["+inode+"]" }); i >= 0 {
				ownListeners.Store(listeners[i], nil)
				if listeners = slices.Delete(listeners, i, i+1); len(listeners) == 0 {
					return nil
				}
			}
		}
	}
	return unix.ECONNREFUSED
}

func abstractListeners(name string) (inodes []string, err error) {
	const flags, inode, path, accepting = 3, 6, 7, "00010000"
	table, err := os.ReadFile("/proc/net/unix")
	for line := range strings.Lines(string(table)) {
		if f := strings.Fields(line); len(f) == path+1 && f[path] == strings.ReplaceAll(name, "\x00", "@") && f[flags] == accepting {
			inodes = append(inodes, f[inode])
		}
	}
	return inodes, err
}

// reachable lists the processes whose servers the command may use: its own, and those of the lasting jail's
// other commands. One with wider rights is left out, since its server could lend them.
func (l Limits) reachable() []int {
	pids := procfs.Descendants(os.Getpid())
	for _, other := range l.otherInits() {
		if slices.Contains(procfs.Args(other), string(spec.SharedLoopback)) {
			pids = append(pids, procfs.Descendants(other)...)
		}
	}
	return pids
}

func (l Limits) otherInits() []int {
	if l.Zygote == 0 {
		return nil
	}
	return slices.DeleteFunc(procfs.Children(procfs.Root, l.Zygote), func(pid int) bool { return pid == os.Getpid() })
}
