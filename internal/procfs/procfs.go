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

// Root is where the system lists its processes.
const Root = "/proc"

// Path names one of a process's files.
func Path(pid int, name string) string { return Root + "/" + strconv.Itoa(pid) + "/" + name }

// read makes four system calls for a short file, where os.ReadFile makes ten.
func read(name string) (string, error) {
	fd, err := syscall.Open(name, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return "", &os.PathError{Op: "open", Path: name, Err: err}
	}
	defer syscall.Close(fd)
	var text strings.Builder
	for buffer := make([]byte, 4096); ; {
		n, err := syscall.Read(fd, buffer)
		if n <= 0 {
			return text.String(), err
		}
		text.Write(buffer[:n])
	}
}

// Children lists a process's, as the proc file system at root knows them.
func Children(root string, process int) (pids []int) {
	dir := root + "/" + strconv.Itoa(process) + "/task/"
	tasks, _ := os.ReadDir(dir) // It may have ended.
	for _, task := range tasks {
		children, _ := read(dir + task.Name() + "/children")
		for child := range strings.FieldsSeq(children) {
			if pid, err := strconv.Atoi(child); err == nil {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

// Descendants lists the processes below one, parents first.
func Descendants(process int) (pids []int) {
	for _, child := range Children(Root, process) {
		pids = slices.Concat(pids, []int{child}, Descendants(child))
	}
	return pids
}

// Args is a process's command line. A zombie has none.
func Args(pid int) []string {
	line, _ := read(Path(pid, "cmdline")) // It may have ended.
	return strings.FieldsFunc(line, func(r rune) bool { return r == 0 })
}

// Parent is 0 for a process that is gone.
func Parent(pid int) int {
	parent, _ := Field(Path(pid, "status"), "PPid", 10)
	return parent
}

// Field returns a number from a file of "name: value" lines.
func Field(file, name string, base int) (int, error) {
	text, err := read(file)
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(text, "\n"+name+":\t")
	value, _, _ := strings.Cut(rest, "\n")
	number, err := strconv.ParseUint(value, base, 64)
	return int(number), err
}

// Reap collects orphans until the command itself ends. The options are those of wait4.
func Reap(pid, options int, stopped func(thread int, status syscall.WaitStatus)) syscall.WaitStatus {
	for {
		var status syscall.WaitStatus
		got, err := syscall.Wait4(-1, &status, options, nil)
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
