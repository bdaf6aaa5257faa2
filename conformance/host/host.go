// Package host puts the programs that can run a gate's hook behind one
// interface: the stand-in, Google's engine and the user's own agy.
//
// A *fakeagy.Host describes the scene to all three: the home, the folders, the
// environment and the permission flags. Like fakeagy, this package confines
// nothing, so a real host is started only inside the suite's jail.
package host

import (
	"context"
	"fmt"

	"agy-auto/fakeagy"
)

// Kind names a host.
type Kind string

// The hosts.
const (
	Fake Kind = "fake"
	SDK  Kind = "sdk"
	Agy  Kind = "agy"
)

// Kinds lists every host.
func Kinds() []Kind { return []Kind{Fake, SDK, Agy} }

// Host takes a model's tool calls through the hooks, and performs them.
type Host interface {
	NewConversation() (Conversation, error)
	// Ungated performs a call with no hook, and leaves nothing of it in any conversation.
	Ungated(ctx context.Context, beside Conversation, call fakeagy.Call) (*fakeagy.Result, error)
	// Wrote reports whether a file's change is one that the host makes of its own accord while it performs a call.
	Wrote(path, before, after string) bool
	// Close ends the conversations.
	Close()
}

// Conversation is one agent's thread.
type Conversation interface {
	// Begin makes the Place known, and denies a call that was decided and not completed. Say and Decide do so too.
	Begin(ctx context.Context) error
	Place() Place
	// Say speaks as the user.
	Say(ctx context.Context, text string) error
	// Decide takes a call as far as the hooks' answer. It is performed only if Complete comes next.
	Decide(ctx context.Context, call fakeagy.Call) (*fakeagy.Result, error)
	// Complete lets the host act on the answer, and adds to the result what it really did.
	Complete(ctx context.Context, result *fakeagy.Result) error
}

// Place is a conversation's id and where its files are.
type Place struct{ ID, Transcript, Artifacts string }

func placeOf(c *fakeagy.Conversation) Place { return Place{c.ID, c.TranscriptPath(), c.ArtifactDir()} }

// Driver opens hosts of one kind, and keeps what is costly to start.
// Several may be open at once only if none has a hook from Register or makes an Ungated call.
type Driver interface {
	Open(scene *fakeagy.Host) Host
	// Register returns the command to put in hooks.json, so that the driver sees a hook's answers.
	Register(hook string) string
	Close()
}

// Program is an installed host.
type Program struct {
	Kind Kind
	// Path is agy, or the Python that has the engine's package.
	Path string
	// Reads is what a jail must show for it to start.
	Reads []string
}

// Facilities is what a driver of a real host needs of its caller.
type Facilities struct {
	// Dir is for the driver's own files, away from the scene.
	Dir string
	// Self is a program that calls Main.
	Self string
	// Keep runs start, and from then on spares the processes that it left running.
	Keep func(start func())
}

// NewDriver returns the driver of a program.
func NewDriver(program Program, facilities Facilities) (Driver, error) {
	switch program.Kind {
	case SDK:
		return &realDriver{Facilities: facilities, program: &sdk{python: program.Path, keep: facilities.Keep}}, nil
	case Agy:
		installed, err := newAgy(program.Path, facilities.Self)
		return &realDriver{Facilities: facilities, program: installed}, err
	}
	return fakeDriver{}, nil
}

// UnsupportedError says why a host cannot express what was asked of it.
type UnsupportedError struct{ Reason string }

func (e *UnsupportedError) Error() string { return e.Reason }

// Unsupportedf returns an UnsupportedError.
func Unsupportedf(format string, args ...any) error {
	return &UnsupportedError{fmt.Sprintf(format, args...)}
}
