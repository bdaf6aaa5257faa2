package supervisor

import (
	"errors"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"agy-auto/internal/procfs"
	"agy-auto/sandbox/jail/internal/seccomp"
)

// OnSignals passes kill to the supervisor. Programs fall back to it where the newer call is missing.
func OnSignals(f seccomp.Filter, notify uint32) seccomp.Filter {
	return f.On(notify, unix.SYS_KILL).On(seccomp.Refuse(unix.ENOSYS), unix.SYS_PIDFD_SEND_SIGNAL)
}

// stopsOwnChild reports whether c is a kill that is meant to end one of the caller's children.
func (c *call) stopsOwnChild() bool {
	stops := []unix.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGKILL, unix.SIGTERM}
	if c.number != unix.SYS_KILL || c.int(0) <= 0 || !slices.Contains(stops, unix.Signal(c.int(1))) {
		return false
	}
	caller, err := c.field("status", "Tgid", 10)
	return err == nil && procfs.Parent(c.int(0)) == caller
}

// stopChild signals a process and gives it a moment to end. A signal interrupts a supervised call that
// the supervisor has yet to take up, so a late SIGCHLD would make the second half of `kill $a $b` fail.
func stopChild(pid int, signal unix.Signal) error {
	child, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return err
	}
	defer unix.Close(child)
	if err := checkSignal(pid); err != nil {
		return err
	}
	if err = unix.PidfdSendSignal(child, signal, nil, 0); errors.Is(err, unix.ENOSYS) {
		err = unix.Kill(pid, signal) // This jail is inside another, which has OnSignals too.
	}
	if err != nil {
		return err
	}
	const milliseconds = 50
	_, _ = unix.Poll([]unix.PollFd{{Fd: int32(child), Events: unix.POLLIN}}, milliseconds) // It need not end.
	return nil
}

// checkSignal lets kill reach only the jail's own processes and groups. Landlock does that only from Linux 6.12.
func checkSignal(target int) error {
	own := target == 0 // The caller's group, in the init's session.
	// The search is slow, and most groups that are asked about have ended.
	if target < -1 && !errors.Is(unix.Kill(target, 0), unix.ESRCH) {
		// A group lies within one session, and no session is partly in the jail.
		own = slices.ContainsFunc(procfs.Descendants(os.Getpid()), func(pid int) bool {
			group, _ := unix.Getpgid(pid)
			return group == -target
		})
	}
	for pid := target; pid > 0 && !own; own = pid == os.Getpid() {
		pid = procfs.Parent(pid)
	}
	if !own {
		return unix.ESRCH
	}
	return nil
}

// signalOthers makes a call of kill that is meant for a process, or a group, of another command in the lasting jail.
// Landlock would refuse the caller itself. The inits stay out of reach.
func (l Limits) signalOthers(target int, signal unix.Signal) error {
	for _, other := range l.otherInits() {
		for _, pid := range procfs.Descendants(other) {
			if group, _ := unix.Getpgid(pid); pid == target || target < -1 && group == -target && group != other {
				return unix.Kill(target, signal)
			}
		}
	}
	return unix.ESRCH
}
