// Package seatbelt is the back end for macOS, which starts the command through sandbox-exec.
package seatbelt

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"syscall"

	"agy-auto/sandbox/jail/spec"
)

// Backend confines one command.
type Backend struct{ temp spec.TempDir }

// Setup makes the request one for sandbox-exec.
func (s *Backend) Setup(req *spec.Request) ([]int, error) {
	if err := s.temp.Provide(req); err != nil {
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
	command := append([]string{req.Path}, req.Args[1:]...)
	if filepath.Base(req.Args[0]) != filepath.Base(req.Path) {
		command = append([]string{"/bin/bash", "-c", `exec -a "$0" "$@"`, req.Args[0]}, command...)
	}
	req.Path = "/usr/bin/sandbox-exec"
	req.Args = append([]string{req.Path, "-p", profile(&req.Spec, taken)}, command...)
	return nil, nil
}

// Cleanup ends the command's process group.
func (s *Backend) Cleanup(group int) {
	if group > 0 {
		_ = syscall.Kill(-group, syscall.SIGKILL) // It is usually empty by now.
	}
	s.temp.Remove()
}
