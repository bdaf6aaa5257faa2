// Package jail runs a command where it can touch only what a Spec lists.
//
// The binary sets the jail up by starting itself again as the jail's init: a
// small process that sets the back end up, starts the command and answers
// for whatever the command leaves behind. A program that uses this package must
// therefore call Main first, in main and in TestMain.
package jail

import (
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"syscall"
	"time"

	"agy-auto/sandbox/jail/internal/forward"
	"agy-auto/sandbox/jail/spec"
)

type (
	// Spec says what a jailed command may touch.
	Spec = spec.Spec
	// Mask is what a hidden file shows.
	Mask = spec.Mask
	// Overlay shows a directory as writable, and keeps the changes elsewhere.
	Overlay = spec.Overlay
	// Backend names the mechanism that enforces a Spec.
	Backend = spec.Backend
	// Gaps is a set of things that a Backend cannot enforce or give.
	Gaps = spec.Gaps
	// Caller is what a command in a Shared jail takes on from the process that asked for it.
	Caller = spec.Caller
)

// The back ends.
const (
	Namespaces = spec.Namespaces
	Landlock   = spec.Landlock
	Seatbelt   = spec.Seatbelt
	OneLayer   = spec.OneLayer
)

// What a back end may be unable to enforce or give. Package spec describes each.
const (
	NoExceptions       = spec.NoExceptions
	NoMounts           = spec.NoMounts
	NoPrivateTmp       = spec.NoPrivateTmp
	NoPrivateLoopback  = spec.NoPrivateLoopback
	NoPrivateProcesses = spec.NoPrivateProcesses
	NoLaterSignals     = spec.NoLaterSignals
	NoNesting          = spec.NoNesting
	NoInboundFilter    = spec.NoInboundFilter
	NoSystemServices   = spec.NoSystemServices
	BreaksPrograms     = spec.BreaksPrograms
)

// EnvAssumed names a back end that the gate is to judge by without trying it, since it runs in a jail that holds no other.
// That widens nothing: exec then runs no command at all, and fails with ErrAssumed.
const EnvAssumed = "AGY_AUTO_ASSUME_JAIL"

// ErrAssumed is why.
var ErrAssumed = errors.New("the jail is only assumed, since " + EnvAssumed + " is set")

// Available reports whether this system may offer a back end, to the gate or only to the suite.
func Available(b Backend) bool {
	return slices.Contains(Backends(), b) || b == OneLayer && slices.Contains(Backends(), Landlock)
}

// Displaced returns where a jail keeps the program that has a stand-in at path.
func Displaced(path string) string { return spec.Displaced(path) }

// RemoveAll removes what a jailed command made, read-only directories included.
func RemoveAll(path string) error { return spec.RemoveAll(path) }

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

// The names under which the binary starts itself, for RunInit, RunZygote and RunProbes.
const (
	InitName   = "agy-jail-init"
	ZygoteName = "agy-jail-zygote"
	ProbeName  = "agy-jail-probe"
)

// SpareName is what ps calls an init that has no command yet.
const SpareName = "agy-jail-spare"

// Splice copies both ways between two connections until both have finished
// sending. What a sends is read through fromA, which may hold a buffer.
func Splice(a net.Conn, fromA io.Reader, b net.Conn) { forward.Splice(a, fromA, b) }

// pause gives processes that were killed the time to die.
func pause() { time.Sleep(200 * time.Microsecond) }

// Main takes over, and never returns, if this process was started as part of a jail.
// It is for the suite, whose jails may nest. The gate has package roles.
func Main() {
	if len(os.Args) < 2 {
		return
	}
	switch os.Args[0] {
	case InitName:
		os.Exit(runInit(os.Args[1:], nestingBackendOf))
	case ZygoteName:
		os.Exit(RunZygote(os.Args[1:]))
	case ProbeName:
		os.Exit(RunProbes(os.Args[1:]))
	}
}
