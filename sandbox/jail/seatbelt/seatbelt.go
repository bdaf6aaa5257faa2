// Package seatbelt is the back end for macOS, which starts the command through sandbox-exec.
package seatbelt

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"agy-auto/sandbox/jail/spec"
)

// Backend confines one command.
type Backend struct{ temp spec.TempDir }

// Setup makes the request one for sandbox-exec.
func (s *Backend) Setup(req *spec.Request, _ spec.Reports) (launch spec.Launch, err error) {
	if err := s.temp.Provide(req); err != nil {
		return launch, err
	}
	var taken []int
	if !req.Network {
		sockets, err := exec.Command("/usr/sbin/netstat", "-an", "-p", "tcp").Output()
		if err != nil {
			return launch, fmt.Errorf("list the machine's servers: %w", err)
		}
		if taken = listeningPorts(string(sockets)); req.Shared != "" {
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

// sharedPorts are those that the lasting jail's other commands listen on, but for those with wider rights.
// A command's processes are those in its init's session. Ports that cannot be told stay shut.
func sharedPorts(zygote int) (ports []int) {
	inits, _ := exec.Command("/usr/bin/pgrep", "-P", strconv.Itoa(zygote), "-f", string(spec.SharedLoopback)+"$").Output()
	servers, _ := exec.Command("/usr/sbin/lsof", "-nP", "-iTCP", "-sTCP:LISTEN", "-Fpn").Output()
	return portsOf(string(servers), func(pid int) bool {
		session, err := unix.Getsid(pid)
		return err == nil && slices.Contains(strings.Fields(string(inits)), strconv.Itoa(session))
	})
}

// Restrict fails: a profile cannot be changed once it is in force.
func (*Backend) Restrict(*spec.Spec) error { return errors.ErrUnsupported }

// Cleanup removes the private temporary directory.
func (s *Backend) Cleanup() { s.temp.Remove() }
