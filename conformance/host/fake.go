package host

import (
	"context"

	"agy-auto/fakeagy"
)

type fakeDriver struct{}

func (fakeDriver) Open(scene *fakeagy.Host) Host { return fake{scene} }
func (fakeDriver) Register(hook string) string   { return hook }
func (fakeDriver) Close()                        {}

// fake is the stand-in, for which the scene is the host itself.
type fake struct{ *fakeagy.Host }

func (f fake) NewConversation() (Conversation, error) {
	c, err := f.Host.NewConversation()
	return StandIn{c}, err
}

// Ungated uses a second host, so that the call leaves no task behind in this one.
func (f fake) Ungated(ctx context.Context, beside Conversation, call fakeagy.Call) (*fakeagy.Result, error) {
	second := f.Clone()
	defer second.Close()
	return second.Conversation(beside.Place().ID).Perform(ctx, call), nil
}

func (fake) Wrote(_, _, _ string) bool { return false }

// StandIn is a conversation of fakeagy's, which can also hold what no real host would write or do.
type StandIn struct{ *fakeagy.Conversation }

// Begin has nothing to do.
func (StandIn) Begin(context.Context) error { return nil }

// Place is known from the start.
func (c StandIn) Place() Place { return placeOf(c.Conversation) }

// Say speaks as the user.
func (c StandIn) Say(_ context.Context, text string) error { return c.Conversation.Say(text) }
