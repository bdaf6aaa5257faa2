package spec

import (
	"os"
	"slices"
	"strings"
	"syscall"
)

// Request is what a command's init is asked to run. It travels over the control
// socket, since arguments are public and the environment steers the Go runtime.
type Request struct {
	Spec
	Path, Dir string
	Args, Env []string
	// TempParent is where to make a private temporary directory.
	TempParent string
	// Shared is the directory of the lasting jail that the command joins, if it joins one.
	Shared string
	// Caller is passed on only there. Elsewhere the command inherits it.
	Caller Caller
}

// Caller is the state that a command would have inherited from the process that asked for it.
type Caller struct {
	Umask   int
	Ignored []syscall.Signal
}

// Reports are how a back end tells of what a running command does.
type Reports struct {
	// Listening is called, in a shared jail with a loopback of its own, whenever a server may be starting.
	Listening func()
	// Opened is called with the path of a mask.
	Opened func(path string)
	// Unreached is called with a connection that failed for lack of the machine's network.
	Unreached func(Connection)
}

// Connection is as much as is known of one.
type Connection struct {
	// Loopback says that it went to localhost, where the jail has no such server.
	Loopback bool
	// Host and Port are zero if only a counter tells of it.
	Host string
	Port int
}

// Launch is what a back end's setup leaves for the init to do.
type Launch struct {
	// Listeners stand for the Spec's Ports on the jail's own loopback.
	Listeners []*os.File
	// Flush, if set, reports what has happened up to now, and has not been reported yet.
	Flush func()
	// Trace, if set, must follow the command from the thread that starts it, until it ends.
	Trace func(command int) syscall.WaitStatus
}

// Getenv returns one of the command's variables, or "".
func (r *Request) Getenv(name string) string {
	for _, entry := range r.Env {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// Setenv sets one.
func (r *Request) Setenv(name, value string) {
	r.Env = append(slices.DeleteFunc(r.Env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") }), name+"="+value)
}

// SetTemp points TMPDIR at dir, unless the command has its own.
func (r *Request) SetTemp(dir string) {
	if r.Getenv("TMPDIR") == "" {
		r.Setenv("TMPDIR", dir)
	}
}

// Net is the network that a command of a lasting jail is in. It is the last argument of that command's init.
type Net string

// The networks. Where there are no namespaces, they only say whose servers the other commands may reach.
const (
	SharedLoopback  Net = "loopback"
	PrivateLoopback Net = "private"
	MachineNetwork  Net = "network"
)

// Net says which of them a command with this Spec is in.
func (s *Spec) Net() Net {
	switch {
	case s.Privileged && !s.Network:
		return PrivateLoopback
	case s.Network:
		return MachineNetwork
	}
	return SharedLoopback
}
