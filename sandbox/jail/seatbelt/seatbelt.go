// Package seatbelt is the back end for macOS, which starts the command through sandbox-exec.
package seatbelt

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"agy-auto/sandbox/jail/spec"
)

// Backend confines one command.
type Backend struct {
	temp spec.TempDir
	// tools holds what adaptTools has made.
	tools string
}

// Setup makes the request one for sandbox-exec.
func (s *Backend) Setup(req *spec.Request, _ spec.Reports) (launch spec.Launch, err error) {
	if err := s.temp.Provide(req); err != nil {
		return launch, err
	}
	if s.tools, err = os.MkdirTemp(req.TempParent, "tools"); err != nil {
		return launch, err
	}
	if err := adaptTools(req, s.tools, strings.TrimSpace(outputOf("/usr/bin/getconf", "DARWIN_USER_TEMP_DIR"))); err != nil {
		return launch, err
	}
	var taken []int
	if !req.Network {
		if taken, err = takenPorts(netstat, lsof); err != nil {
			return launch, err
		}
		if req.Shared != "" {
			req.Ports = append(req.Ports, sharedPorts(os.Getppid())...)
		}
	}
	command := append([]string{req.Path}, req.Args[1:]...)
	if filepath.Base(req.Args[0]) != filepath.Base(req.Path) {
		command = append([]string{"/bin/bash", "-c", `exec -a "$0" "$@"`, req.Args[0]}, command...)
	}
	req.Path = "/usr/bin/sandbox-exec"
	req.Args = append([]string{req.Path, "-p", profile(&req.Spec, taken)}, command...)
	return launch, nil
}

// Restrict fails: a profile cannot be changed once it is in force.
func (*Backend) Restrict(*spec.Spec) error { return errors.ErrUnsupported }

// Cleanup removes the command's private directories.
func (s *Backend) Cleanup() {
	if s.temp.Remove(); s.tools != "" {
		_ = spec.RemoveAll(s.tools) // The system clears what is left.
	}
}
