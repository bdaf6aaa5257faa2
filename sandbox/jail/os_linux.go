package jail

import (
	"math"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"agy-auto/internal/procfs"
	"agy-auto/sandbox/jail/landlock"
	"agy-auto/sandbox/jail/namespaces"
	"agy-auto/sandbox/jail/spec"
)

const (
	sockCloexec = unix.SOCK_CLOEXEC
	msgCloexec  = unix.MSG_CMSG_CLOEXEC
)

// Backends lists what this operating system may offer, strongest first. Only
// SelfTest tells whether one holds.
func Backends() []Backend { return []Backend{Namespaces, Landlock} }

func backendOf(name Backend) backend {
	if name == Landlock {
		return &landlock.Backend{}
	}
	return namespaces.Backend{}
}

func prepareInit(req *spec.Request, cmd *exec.Cmd) error {
	cmd.Path = "/proc/self/exe"
	// In a session of its own, the command has no terminal to type into, and
	// no process group that it shares with the caller.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if req.Backend == Namespaces {
		return namespaces.Unshare(req, cmd.SysProcAttr)
	}
	return nil
}

// sealDescriptors keeps files that the caller leaked, from the given number up, out of the jail.
func sealDescriptors(from int) error {
	return os.NewSyscallError("close_range", unix.CloseRange(uint(from), math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC))
}

// Processes lists the other processes of the jail whose command is the calling process.
func Processes() (pids []int) {
	parent, self := os.Getppid(), os.Getpid()
	if parent != 1 {
		pids = procfs.Descendants(parent)
	} else {
		entries, _ := os.ReadDir("/proc") // Every jail has one, and this one shows only the jail.
		for _, entry := range entries {
			if pid, err := strconv.Atoi(entry.Name()); err == nil {
				pids = append(pids, pid)
			}
		}
	}
	return slices.DeleteFunc(pids, func(pid int) bool { return pid == parent || pid == self })
}
