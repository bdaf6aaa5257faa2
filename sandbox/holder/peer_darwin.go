package holder

import (
	"errors"

	"golang.org/x/sys/unix"
)

func peerOf(socket int) (pid, uid int, err error) {
	peer, err := unix.GetsockoptXucred(socket, unix.SOL_LOCAL, unix.LOCAL_PEERCRED)
	if err != nil {
		return 0, 0, err
	}
	pid, err = unix.GetsockoptInt(socket, unix.SOL_LOCAL, unix.LOCAL_PEERPID)
	return pid, int(peer.Uid), err
}

// describeProcess gives no parent for a process that is gone.
func describeProcess(pid int) (name string, parent int) {
	process, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return "", 0
	}
	return unix.ByteSliceToString(process.Proc.P_comm[:]), int(process.Eproc.Ppid)
}

// awaitExit returns when a process has ended. If that cannot be known it never does, and the idle time ends the holder.
func awaitExit(pid int) {
	queue, err := unix.Kqueue()
	if err == nil {
		defer unix.Close(queue)
		exit := []unix.Kevent_t{{Ident: uint64(pid), Filter: unix.EVFILT_PROC, Flags: unix.EV_ADD, Fflags: unix.NOTE_EXIT}}
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			_, err = unix.Kevent(queue, exit, make([]unix.Kevent_t, 1), nil) // A process that is gone gives an event too.
		}
	}
	if err != nil {
		select {}
	}
}
