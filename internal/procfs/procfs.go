// Package procfs tells of processes, from Linux's /proc. Where there is none, it knows of none.
package procfs

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// Descendants lists the processes below one, parents first.
func Descendants(process int) (pids []int) {
	dir := "/proc/" + strconv.Itoa(process) + "/task/"
	tasks, _ := os.ReadDir(dir) // It may have ended.
	for _, task := range tasks {
		children, _ := os.ReadFile(dir + task.Name() + "/children")
		for child := range strings.FieldsSeq(string(children)) {
			if pid, err := strconv.Atoi(child); err == nil {
				pids = slices.Concat(pids, []int{pid}, Descendants(pid))
			}
		}
	}
	return pids
}

// Parent is 0 for a process that is gone.
func Parent(pid int) int {
	parent, _ := Field("/proc/"+strconv.Itoa(pid)+"/status", "PPid", 10)
	return parent
}

// Field returns a number from a file of "name: value" lines.
func Field(file, name string, base int) (int, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(text), "\n"+name+":\t")
	value, _, _ := strings.Cut(rest, "\n")
	number, err := strconv.ParseUint(value, base, 64)
	return int(number), err
}

// Reap collects orphans until the command itself ends. Only a traced thread is ever reported as stopped.
func Reap(pid int, stopped func(thread int, status syscall.WaitStatus)) syscall.WaitStatus {
	for {
		var status syscall.WaitStatus
		got, err := syscall.Wait4(-1, &status, 0, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return syscall.WaitStatus(syscall.SIGKILL)
		case status.Stopped():
			stopped(got, status)
		case got == pid:
			return status
		}
	}
}
