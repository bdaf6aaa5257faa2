// Package jail runs a command where it can touch only what a Spec lists.
//
// The binary sets the jail up by starting itself again as the jail's keeper: a
// small process that builds the walls, starts the command inside them and ends
// whatever the command leaves behind. A program that uses this package must
// therefore call Main first, in main and in TestMain.
package jail

import (
	"os"
	"syscall"
)

// Backend names the mechanism that enforces a Spec.
type Backend string

// The back ends.
const (
	Namespaces Backend = "namespaces"
	Landlock   Backend = "landlock"
	Seatbelt   Backend = "seatbelt"
)

// Spec says what a jailed command may touch. Whatever it does not list is out
// of reach. Paths are absolute and cover all that is below them; those that do
// not exist are passed over. The longest path that covers a file decides.
// Every jail has a temporary directory of its own, which TMPDIR names unless the command sets it.
type Spec struct {
	// Backend is the strongest one of this system if empty.
	Backend Backend
	// Read is readable. It never takes away from Write.
	Read []string
	// Write is readable and writable.
	Write []string
	// Protected is read-only even inside Write, and cannot be moved or
	// replaced. It shows nothing that Read and Write do not.
	Protected []string
	// Hidden looks empty even inside Read or Write, and cannot be moved or replaced.
	Hidden []string
	// Censored files show the given text in place of their own, and are
	// read-only. Only Namespaces has them.
	Censored map[string]string
	// StandIns maps resolved paths of programs to those that take their place.
	// Displaced says where the real one goes. Only Namespaces has them.
	StandIns map[string]string
	// Sockets are Unix sockets outside Write that the command may connect to.
	Sockets []string
	// Scratch are further empty, writable directories that go away with the
	// jail. Only Namespaces has them.
	Scratch []string
	// Network opens the machine's network. Without it the command reaches only
	// the servers that it starts itself, and Ports.
	Network bool
	// Ports are TCP ports of the machine's loopback that the command may reach.
	Ports []int
	// ShutPorts are TCP ports that stay out of reach even with Network.
	ShutPorts []int
	// Nest lets the command start jails of its own. With Namespaces, root then appears
	// as an ordinary user inside. With Landlock, the inner ones are Landlock too.
	Nest bool

	// unscoped lets tests have Landlock as it is before Linux 6.12.
	unscoped bool
}

// Displaced returns where a jail keeps the program that has a stand-in at path.
func Displaced(path string) string { return "/dev/.displaced" + path }

// Status is how a jailed command ended.
type Status struct {
	// Code is the exit code, or 128 plus Signal as a shell would report it.
	Code int
	// Signal is the signal that ended the command, if one did.
	Signal syscall.Signal
}

func statusOf(w syscall.WaitStatus) Status {
	if w.Signaled() {
		return Status{Code: 128 + int(w.Signal()), Signal: w.Signal()}
	}
	return Status{Code: w.ExitStatus()}
}

// The names under which the binary starts itself.
const (
	keeperName = "agy-jail-keeper"
	probeName  = "agy-jail-probe"
)

// Main takes over, and never returns, if this process was started as part of a
// jail. Otherwise it costs a comparison.
func Main() {
	if len(os.Args) < 2 {
		return
	}
	switch os.Args[0] {
	case keeperName:
		os.Exit(keep(os.Args[1]))
	case probeName:
		os.Exit(runProbes(os.Args[1:]))
	}
}
