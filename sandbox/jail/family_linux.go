package jail

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A jail without a process namespace knows its own by descent: its keeper inherits every orphan.

// descendants lists the processes below one, parents first.
func descendants(process int) (pids []int) {
	dir := "/proc/" + strconv.Itoa(process) + "/task/"
	tasks, _ := os.ReadDir(dir) // It may have ended.
	for _, task := range tasks {
		children, _ := os.ReadFile(dir + task.Name() + "/children")
		for child := range strings.FieldsSeq(string(children)) {
			if pid, err := strconv.Atoi(child); err == nil {
				pids = slices.Concat(pids, []int{pid}, descendants(pid))
			}
		}
	}
	return pids
}

// Inmates lists the other processes of the jail whose command is the calling process.
func Inmates() (pids []int) {
	keeper, self := os.Getppid(), os.Getpid()
	if keeper != 1 {
		pids = descendants(keeper)
	} else {
		entries, _ := os.ReadDir("/proc") // Every jail has one, and this one shows only the jail.
		for _, entry := range entries {
			if pid, err := strconv.Atoi(entry.Name()); err == nil {
				pids = append(pids, pid)
			}
		}
	}
	return slices.DeleteFunc(pids, func(pid int) bool { return pid == keeper || pid == self })
}

// onSignals refers kill. Programs fall back to it where the newer call is missing.
func (f filter) onSignals(refer uint32) filter {
	return f.on(refer, unix.SYS_KILL).on(refuse(unix.ENOSYS), unix.SYS_PIDFD_SEND_SIGNAL)
}

// stopsOwnChild reports whether c is a kill that is meant to end one of the caller's children.
func (c *call) stopsOwnChild() bool {
	stops := []unix.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGKILL, unix.SIGTERM}
	if c.number != unix.SYS_KILL || c.int(0) <= 0 || !slices.Contains(stops, unix.Signal(c.int(1))) {
		return false
	}
	caller, err := c.field("status", "Tgid", 10)
	return err == nil && parentOf(c.int(0)) == caller
}

// stopChild signals a process and gives it a moment to end. A signal interrupts a referred call that
// the keeper has yet to take up, so a late SIGCHLD would make the second half of `kill $a $b` fail.
func stopChild(pid int, signal unix.Signal) error {
	child, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return err
	}
	defer unix.Close(child)
	if err := checkSignal(pid); err != nil {
		return err
	}
	if err := unix.PidfdSendSignal(child, signal, nil, 0); err != nil {
		return err
	}
	const milliseconds = 50
	_, _ = unix.Poll([]unix.PollFd{{Fd: int32(child), Events: unix.POLLIN}}, milliseconds) // It need not end.
	return nil
}

// parentOf is 0 for a process that is gone.
func parentOf(pid int) int {
	parent, _ := procField("/proc/"+strconv.Itoa(pid)+"/status", "PPid", 10)
	return parent
}

// checkSignal lets kill reach only the jail's own processes and groups. Landlock does that only from Linux 6.12.
func checkSignal(target int) error {
	own := target == 0 // The caller's group, in the keeper's session.
	if target < -1 {
		// A group lies within one session, and no session is partly in the jail.
		own = slices.ContainsFunc(descendants(os.Getpid()), func(pid int) bool {
			group, _ := unix.Getpgid(pid)
			return group == -target
		})
	}
	for pid := target; pid > 0 && !own; own = pid == os.Getpid() {
		pid = parentOf(pid)
	}
	if !own {
		return unix.ESRCH
	}
	return nil
}
