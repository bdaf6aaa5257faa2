// Package spec says what a jail must enforce, in the terms that its back ends share.
package spec

import "maps"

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
	// Masks say what the Hidden files at these resolved paths show instead of nothing. Only Namespaces has them.
	Masks map[string]Mask
	// Censored files show the given text in place of their own, and are
	// read-only. Only Namespaces has them.
	Censored map[string]string
	// Supplied is like Censored, but such a file is there even where the jail shows nothing of the machine's.
	Supplied map[string]string
	// Overlays are writable too, but what is written there does not reach the machine's files.
	Overlays []Overlay
	// StandIns maps resolved paths of programs to those that take their place.
	// Displaced says where the real one goes. Only Namespaces has them.
	StandIns map[string]string
	// Sockets are Unix sockets outside Write that the command may connect to.
	Sockets []string
	// Scratch are further empty, writable directories that go away with the
	// jail. Only Namespaces has them.
	Scratch []string
	// Temp, if set, is the jail's temporary directory, and outlasts it. Where the back end can, it is the jail's /tmp.
	Temp string
	// PrivateTemp points TMPDIR at a new directory even so, to keep what programs put there unasked from Temp's other users.
	PrivateTemp bool
	// Privileged marks a command with rights that Temp's other users lack. They must not get at it through a socket, such
	// as the debugger's that node and Java open at a signal. So it makes no socket in Temp, and keeps off a shared loopback.
	Privileged bool
	// Terminal makes the terminal among the command's streams its controlling one. It must be no other session's.
	Terminal bool
	// Network opens the machine's network. Without it the command reaches only
	// the servers that it starts itself, and Ports.
	Network bool
	// Ports are TCP ports of the machine's loopback that the command may reach.
	Ports []int
	// Tunnels says that one of Ports passes TLS on to other hosts, whose certificates the command must be able to verify.
	Tunnels bool
	// Diverted maps further ports to the one of Ports that answers in their place. Seatbelt has none.
	Diverted map[int]int
	// ShutPorts are TCP ports that stay out of reach even with Network.
	ShutPorts []int
	// Nest lets the command start jails of its own. With Namespaces, root then appears
	// as an ordinary user inside. With Landlock, the inner ones are Landlock too.
	Nest bool

	// Unscoped lets tests have Landlock as it is before Linux 6.12.
	Unscoped bool
}

// Mask is what a hidden file shows. The caller learns which masks the command opens.
type Mask struct {
	Text string
	// Exact says that Text is the file's own, so that opening it is no news.
	Exact bool
	// Sealed makes the file fail to open. The kernel raises no event for that.
	Sealed bool
}

// Routes maps each port that leads out of the jail to the machine's port that answers.
func (s *Spec) Routes() map[int]int {
	routes := make(map[int]int, len(s.Ports)+len(s.Diverted))
	maps.Copy(routes, s.Diverted)
	for _, port := range s.Ports {
		routes[port] = port
	}
	return routes
}

// Displaced returns where a jail keeps the program that has a stand-in at path.
func Displaced(path string) string { return "/dev/.displaced" + path }

// Devices are those that every Linux jail has.
var Devices = [...]string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}
