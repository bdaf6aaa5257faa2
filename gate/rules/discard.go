package rules

import (
	"errors"

	"agy-auto/gate/effect"
	"agy-auto/gate/policy"
	"agy-auto/internal/git"
	"agy-auto/internal/text"
	"agy-auto/sandbox/checkpoint"
	"agy-auto/sandbox/uncommitted"
)

func discardsWork(s *subject) hit {
	if s.Kind == effect.SkipCommit && !git.SkipLosesNothing(s.Scope.TrustedGit(), s.Path) {
		return s.ofKind(effect.SkipCommit, "drops a commit that is on no other branch, which --continue would keep")
	}
	if s.Kind == effect.Delete && s.Extent == effect.Tree && s.inProject() && exists(s.Path, ".git") {
		return hit{message: s.phrase() + ", a git repository"}
	}
	const unsaved = "discards work that is saved nowhere else"
	if s.Kind != effect.DiscardWork || s.Discard == nil || changesFilesFirst(s.earlier) {
		return s.ofKind(effect.DiscardWork, unsaved)
	}
	switch users, uncovered, err := s.atStake(); {
	case err != nil:
		return s.ofKind(effect.DiscardWork, unsaved)
	case len(users) > 0:
		return s.ofKind(effect.DiscardWork, "discards what the user has left uncommitted in "+text.Some(users))
	case len(uncovered) > 0:
		return s.ofKind(effect.DiscardWork, "discards "+text.Some(uncovered)+", which no checkpoint holds")
	}
	return hit{}
}

// atStake is uncommitted.Work.AtStake. Without checkpoints, nothing is known to be the agent's own.
func (s *subject) atStake() (users, uncovered []string, err error) {
	project, _, ok := s.Scope.Project(s.Discard.Roots[0])
	if !ok || s.Conversation == nil || s.Scope.Policy.Checkpoint.Settings().Off {
		return nil, nil, checkpoint.ErrNone
	}
	if users, uncovered, err = s.atStakeIn(project); errors.Is(err, checkpoint.ErrNone) {
		s.FirstCheckpoint()
		return s.atStakeIn(project)
	}
	return users, uncovered, err
}

func (s *subject) atStakeIn(project string) (users, uncovered []string, err error) {
	store, err := checkpoint.Open(s.Scope.Home, project)
	if err != nil {
		return nil, nil, err
	}
	defer store.Close()
	work, err := uncommitted.Open(store, s.Conversation(), s.Scope.TrustedGit)
	if err != nil {
		return nil, nil, err
	}
	return work.AtStake(s.Discard)
}

// changesFilesFirst reports whether the line may leave other files to a discard than are there now.
// An earlier discard does not count, nor do the effects so far of the program that is being judged.
func changesFilesFirst(earlier []effect.Effect) bool {
	changed, discarded := false, false
	for _, e := range earlier {
		changes := e.Kind.Changes() && !policy.Device(e.Path)
		switch {
		case e.Kind == effect.Invoke && changed && !discarded, changes && e.Program != "git":
			return true
		case e.Kind == effect.Invoke:
			changed, discarded = false, false
		case e.Discard != nil:
			discarded = true
		case changes || e.Kind == effect.Run || e.Kind == effect.Eval:
			changed = true
		}
	}
	return false
}
