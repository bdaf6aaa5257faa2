package holder

import (
	"os"

	"agy-auto/internal/state"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/jail/ipc"
)

// The messages to a holder. The first three, and Info, must stay as they are: another version of the gate may send them.
const (
	msgStop       ipc.Kind = iota // End the jail.
	msgDescribe                   // Answer with an Info.
	msgHello                      // The caller's identity. A holder with another ends, to make way for the caller's own.
	msgRun                        // A request, with the three streams, and the master of their terminal if they have one.
	msgSignal                     // A signal for the command. The end of the stream kills its foreground.
	msgPause                      // Pause the jail, until the stream ends.
	msgAwaitUse                   // Keep it paused beyond that, for these Uses.
	msgContenders                 // A change. Answer with msgCounted.
	msgSave                       // A saveRequest. Answer with msgSaved or msgFailed, or not at all if the caller is to do it.
)

// The messages from it. A connection that ends before msgAccepted has run nothing, so the caller tries again.
const (
	msgInfo        ipc.Kind = iota
	msgAccepted             // The command may start from now on.
	msgUnavailable          // The reason why this machine has no lasting jail.
	msgFailed               // The reason why the command did not start.
	msgStopped              // It was stopped, as by Ctrl-Z.
	msgExited               // Its jail.Status.
	msgPaused               // The jail is paused.
	msgCounted              // How many commands contend for a change.
	msgSaved                // The checkpoint has been made.
)

type request struct {
	Grant        grant.Grant
	Command, Dir string
	Env          []string
	Caller       jail.Caller
}

// Info describes a running holder.
type Info struct {
	PID      int
	Projects []string
	// Commands is how many have a process that still runs.
	Commands int
	// Ports are those of the machine's loopback that lead to the jail's servers.
	Ports []int
}

// identity differs between two processes if they are different builds of the gate, or see different files.
func identity() string {
	mounts, _ := os.Readlink("/proc/self/ns/mnt") // Only Linux has it.
	return state.BinaryID() + mounts
}
