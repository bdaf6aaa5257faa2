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
		pid, _ = procField("/proc/"+strconv.Itoa(pid)+"/status", "PPid", 10)
	}
	if !own {
		return unix.ESRCH
	}
	return nil
}
