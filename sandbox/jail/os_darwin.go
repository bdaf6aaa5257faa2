package jail

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
)

// macOS cannot mark a descriptor close-on-exec as it makes it.
const (
	sockCloexec = 0
	msgCloexec  = 0
)

// Backends lists what this operating system may offer, strongest first. Only
// SelfTest tells whether one holds.
func Backends() []Backend { return []Backend{Seatbelt} }

// Inmates would list the other processes of the caller's jail, which macOS does not tell.
func Inmates() []int { return nil }

func wallsOf(Backend) walls { return &seatbelt{} }

func prepareKeeper(_ *request, cmd *exec.Cmd) (err error) {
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

// seatbelt is the back end that starts the command through sandbox-exec.
type seatbelt struct{ tempDir }

func (s *seatbelt) raise(req *request) ([]int, error) {
	if err := s.provide(req); err != nil {
		return nil, err
	}
	var taken []int
	if !req.Network {
		sockets, err := exec.Command("/usr/sbin/netstat", "-an", "-p", "tcp").Output()
		if err != nil {
			return nil, fmt.Errorf("list the machine's servers: %w", err)
		}
		taken = listeningPorts(string(sockets))
	}
	command := append([]string{req.path}, req.args[1:]...)
	if filepath.Base(req.args[0]) != filepath.Base(req.path) {
		command = append([]string{"/bin/bash", "-c", `exec -a "$0" "$@"`, req.args[0]}, command...)
	}
	req.path = "/usr/bin/sandbox-exec"
	req.args = append([]string{req.path, "-p", seatbeltProfile(&req.Spec, taken)}, command...)
	return nil, nil
}

func (s *seatbelt) clear(group int) {
	if group > 0 {
		_ = syscall.Kill(-group, syscall.SIGKILL) // It is usually empty by now.
	}
	s.remove()
}
