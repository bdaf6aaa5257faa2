package holder

import (
	"errors"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"agy-auto/internal/procfs"
)

func peerOf(socket int) (pid, uid int, err error) {
	peer, err := unix.GetsockoptUcred(socket, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return 0, 0, err
	}
	return int(peer.Pid), int(peer.Uid), nil
}

// describeProcess returns a parent of 0 for a process that is gone.
func describeProcess(pid int) (name string, parent int) {
	stat, _ := os.ReadFile(procfs.Path(pid, "stat"))
	// The line starts "PID (NAME) STATE PARENT", and the name may hold anything.
	line := string(stat)
	first, last := strings.IndexByte(line, '('), strings.LastIndexByte(line, ')')
	if rest := strings.SplitN(line[last+1:], " ", 4); first >= 0 && len(rest) == 4 {
		parent, _ = strconv.Atoi(rest[2])
		return line[first+1 : last], parent
	}
	return "", 0
}

// awaitExit returns when a process has ended. If that cannot be known it never does, and the idle time ends the holder.
func awaitExit(pid int) {
	process, err := unix.PidfdOpen(pid, 0)
	if err == nil {
		defer unix.Close(process)
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			_, err = unix.Poll([]unix.PollFd{{Fd: int32(process), Events: unix.POLLIN}}, -1)
		}
	}
	if err != nil && !errors.Is(err, unix.ESRCH) {
		select {}
	}
}
