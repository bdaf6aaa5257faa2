package supervisor

import (
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"agy-auto/internal/procfs"
)

// ownListeners holds the inodes that the jail's processes were seen to hold. Looking
// again would cost each connection as much as there are connections.
var ownListeners sync.Map

// ownServer succeeds if there are listeners, given by inode, and the jail's own processes hold every one.
func ownServer(listeners []string, err error) error {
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
	for _, pid := range procfs.Descendants(os.Getpid()) {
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

// tcpListeners asks as sock_diag(7) describes. Reading /proc/net/tcp takes milliseconds.
func tcpListeners(port int) (inodes []string, err error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	for _, family := range []byte{unix.AF_INET, unix.AF_INET6} {
		const size = unix.NLMSG_HDRLEN + 56 // With an inet_diag_req_v2.
		request, _ := binary.Append(nil, binary.NativeEndian, unix.NlMsghdr{Len: size, Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST | unix.NLM_F_DUMP})
		request = binary.NativeEndian.AppendUint32(append(request, family, unix.IPPROTO_TCP, 0, 0), 1<<unix.BPF_TCP_LISTEN)
		request = binary.BigEndian.AppendUint16(request, uint16(port))
		if _, err := unix.Write(fd, append(request, make([]byte, size-len(request))...)); err != nil {
			return nil, err
		}
		if inodes, err = readInodes(fd, inodes); err != nil {
			return nil, err
		}
	}
	return inodes, nil
}

func readInodes(fd int, inodes []string) ([]string, error) {
	const inodeOffset = 68 // In an inet_diag_msg.
	for buffer := make([]byte, 8192); ; {
		size, err := unix.Read(fd, buffer)
		if err != nil {
			return nil, err
		}
		messages, err := syscall.ParseNetlinkMessage(buffer[:size])
		if err != nil {
			return nil, err
		}
		for _, m := range messages {
			switch m.Header.Type {
			case unix.NLMSG_DONE:
				return inodes, nil
			case unix.SOCK_DIAG_BY_FAMILY:
				inodes = append(inodes, strconv.FormatUint(uint64(binary.NativeEndian.Uint32(m.Data[inodeOffset:])), 10))
			default:
				return nil, unix.EPROTO
			}
		}
	}
}
