package jail

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"agy-auto/sandbox/jail/seatbelt"
	"agy-auto/sandbox/jail/spec"
)

// macOS cannot mark a descriptor close-on-exec as it makes it.
const (
	sockCloexec = 0
	msgCloexec  = 0
)

// Backends lists what this operating system may offer, strongest first. Only
// SelfTest tells whether one holds.
func Backends() []Backend { return []Backend{Seatbelt} }

// Processes would list the other processes of the caller's jail, which macOS does not tell.
func Processes() []int { return nil }

func backendOf(Backend) backend { return &seatbelt.Backend{} }

func prepareInit(_ *spec.Request, cmd *exec.Cmd) (err error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Path, err = os.Executable()
	return err
}

// sealDescriptors keeps files that the caller leaked, from the given number up, out of the jail.
func sealDescriptors(from int) error {
	dir, err := os.Open("/dev/fd")
	if err != nil {
		return err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	for _, name := range names {
		if fd, err := strconv.Atoi(name); err == nil && fd >= from {
			syscall.CloseOnExec(fd)
		}
	}
	return err
}
