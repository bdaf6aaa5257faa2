package jail

import (
	"math"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	sockCloexec = unix.SOCK_CLOEXEC
	msgCloexec  = unix.MSG_CMSG_CLOEXEC
)

// Backends lists what this operating system may offer, strongest first. Only
// SelfTest tells whether one holds.
func Backends() []Backend { return []Backend{Namespaces, Landlock} }

func wallsOf(backend Backend) walls {
	if backend == Landlock {
		return &landlocked{}
	}
	return namespaces{}
}

func prepareKeeper(req *request, cmd *exec.Cmd) error {
	cmd.Path = "/proc/self/exe"
	// In a session of its own, the command has no terminal to type into, and
	// no process group that it shares with the caller.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if req.Backend == Namespaces {
		return unshare(req, cmd.SysProcAttr)
	}
	return nil
}

// sealDescriptors keeps files that the caller leaked, from the given number up, out of the jail.
func sealDescriptors(from int) error {
	return os.NewSyscallError("close_range", unix.CloseRange(uint(from), math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC))
}

// fileCapabilities are what lets root work on files that other users own.
const fileCapabilities = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER

func capabilities() (*unix.CapUserHeader, *[2]unix.CapUserData, error) {
	header, sets := &unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &[2]unix.CapUserData{}
	return header, sets, os.NewSyscallError("capget", unix.Capget(header, &sets[0]))
}

// dropPrivileges leaves the calling thread no way to gain a privilege, and no
// capability but root's over files. It also shuts the keeper's memory and
// descriptors to the command.
func dropPrivileges() error {
	header, sets, err := capabilities()
	if err != nil {
		return err
	}
	var kept uint32
	if os.Getuid() == 0 {
		kept = sets[0].Permitted & fileCapabilities
	}
	*sets = [2]unix.CapUserData{{Effective: kept, Permitted: kept}}
	if err := unix.Capset(header, &sets[0]); err != nil {
		return os.NewSyscallError("capset", err)
	}
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return os.NewSyscallError("prctl", err)
	}
	return os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
}
