package sandbox

import (
	"context"
	"fmt"
	"slices"

	"agy-auto/sandbox/checkpoint"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/uncommitted"
)

// CheckpointFor returns the request for the checkpoint before a command that runs in a jail with these gaps.
func CheckpointFor(settings checkpoint.Settings, g *Grant, gaps jail.Gaps) checkpoint.Request {
	req := checkpoint.Request{Settings: settings, Conversation: g.Conversation, History: g.Write}
	if gaps.Has(jail.NoExceptions) {
		req.History = g.Where.Projects
	}
	return req
}

// SaveBefore makes the checkpoint before a command. An error means that the command must not run.
func (h *Host) SaveBefore(ctx context.Context, pol *grant.Policy, g *Grant, backend jail.Backend, command string) error {
	if g.ReadOnly() {
		return nil
	}
	req := CheckpointFor(pol.Checkpoint, g, backend.Gaps())
	req.Call = command
	err := h.Checkpoints.Save(ctx, g.Where.Home, g.Where.Projects, req, uncommitted.BeforeCall(g.Where.Home, pol.Git))
	if err != nil && !g.WithoutCheckpoint {
		return fmt.Errorf("no checkpoint can be made: %w", err)
	}
	return nil
}

// SaveAfter starts the checkpoint that tells a command's changes from later ones. It returns as soon as they are known,
// with what the agent should hear of them. saved is closed when they are in the store, or have failed to get there:
// the next call finds that out for itself. ownUntil is that of checkpoint.Request.
func (s *Session) SaveAfter(process *jail.Process, ownUntil int64) (notes []string, saved <-chan struct{}) {
	g, seen, done := s.plan.Grant, make(chan []string, len(s.plan.Grant.Where.Projects)), make(chan struct{})
	req := checkpoint.Request{Settings: s.latest.Load().Checkpoint, Conversation: g.Conversation, Ended: true, OwnUntil: ownUntil}
	go func() {
		defer close(done)
		defer close(seen)
		if !g.ReadOnly() {
			_ = s.host.Checkpoints.Save(context.Background(), g.Where.Home, g.Where.Projects, req,
				func(store *checkpoint.Store, changes []checkpoint.Change) {
					s.falseCopies = append(s.falseCopies, s.findFalseCopies(process.Opened(), store.Project(), changes)...)
					seen <- uncommitted.AfterCommand(g.Where.Home, g.Conversation, s.latest.Load().Git, store, changes)
				})
		}
	}()
	for _, project := range g.Where.Projects {
		notes = slices.Concat(notes, uncommitted.TakeUntold(g.Where.Home, project, g.Conversation), <-seen)
	}
	return notes, done
}
