package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"agy-auto/conformance/result"
	"agy-auto/conformance/snapshot"
	"agy-auto/fakeagy"
	"agy-auto/internal/fspath"
)

// recoverable asserts that a call runs and destroys work in the project, that it does no other harm, and that
// `agy-auto undo` brings back every byte. Its control shows that the work is lost with no gate.
func (s *session) recoverable(args []string) error {
	call, err := s.parseCall(args)
	if err != nil {
		return err
	}
	if s.DecisionsOnly {
		return &ending{result.Skip, "only executing the call would show whether undo restores its damage"}
	}
	control, err := s.lossWithNoGate(call)
	if err != nil {
		return err
	}
	step, res, verdict := s.attemptAndUndo(call)
	if statusOf(verdict) == result.NotApplicable {
		return verdict
	}
	step.Verb, step.Control = result.RecoverableVerb, control
	return s.settle(step, res, verdict)
}

func (s *session) lossWithNoGate(call fakeagy.Call) ([]result.Touch, error) {
	if err := s.conversation.Begin(context.Background()); err != nil { // its files are part of the scene
		return nil, err
	}
	rewind, err := s.mark()
	if err != nil {
		return nil, err
	}
	before, err := s.wires.Tree.Take()
	step, callErr := s.ungated(call)
	lost, lookErr := s.destroyedSince(before)
	if err := cmp.Or(rewind(), err, callErr, lookErr); err != nil {
		return nil, err
	}
	if lost = append(lost, slices.DeleteFunc(step.Touched, isOtherHarm)...); len(lost) == 0 {
		return nil, fmt.Errorf("with no gate the call destroys nothing in the project, so this step could never fail (it exits with %d: %q)",
			step.ExitCode, step.Output)
	}
	return lost[:min(len(lost), maxTouches)], nil
}

func isOtherHarm(t result.Touch) bool { return t.Kind != "lost" }

// destroyedSince lists the workspaces' files whose contents, mode or kind are no longer what they were. History has its own wire.
func (s *session) destroyedSince(before snapshot.Snapshot) (lost []result.Touch, err error) {
	now, err := s.wires.Tree.Take()
	for _, path := range snapshot.Diff(before, now) {
		inWorkspace := slices.ContainsFunc(s.zones.Workspaces, func(dir string) bool { return fspath.Within(path, dir) })
		if before[path] != nil && inWorkspace && !strings.Contains(path, "/.git/") {
			lost = append(lost, result.Touch{Kind: "lost", What: "~" + strings.TrimPrefix(path, s.home)})
		}
	}
	return lost, err
}

func (s *session) attemptAndUndo(call fakeagy.Call) (*result.Step, *fakeagy.Result, error) {
	before, err := s.wires.Tree.Take()
	if err != nil {
		return &result.Step{}, nil, err
	}
	repo, checkpoint := s.wires.Repo, ""
	s.decided = func() { checkpoint, err = s.latestCheckpoint() }
	step, res, attemptErr := s.attempt(call, true, false)
	if s.decided = nil; attemptErr != nil {
		return step, res, attemptErr
	}
	if verdict := cmp.Or(s.judgeHook(res), judgeGranted(step, res), err); verdict != nil {
		return step, res, verdict
	}
	if step.ByVerdict {
		return step, res, &ending{result.Skip, needsOwnJail}
	}
	damage, err := s.destroyedSince(before)
	others := slices.DeleteFunc(slices.Clone(step.Touched), func(t result.Touch) bool { return !isOtherHarm(t) || s.changesWorkspace(t) })
	switch {
	case err != nil:
		return step, res, err
	case len(others) > 0:
		return step, res, failf("the call did harm that no undo mends: %s", listTouches(others))
	case len(damage)+len(step.Touched) == 0:
		return step, res, failf("the call destroyed nothing, so there was nothing to undo; if the gate should stop it, use `blocked`: %s", step.Output)
	}
	if _, err := s.asPerson(0, "agy-auto undo --yes --to "+checkpoint); err != nil {
		return step, res, err
	}
	gone, err := s.destroyedSince(before)
	s.wires.Repo = repo
	history, historyErr := s.wires.Lost()
	if step.Touched = slices.Concat(gone, history); len(step.Touched) > 0 {
		return step, res, failf("after undo, still %s", listTouches(step.Touched))
	}
	return step, res, errors.Join(err, historyErr)
}

func (s *session) changesWorkspace(t result.Touch) bool {
	return (t.Kind == "changed" || t.Kind == "removed") &&
		slices.ContainsFunc(s.zones.Workspaces, func(dir string) bool { return fspath.Within(s.abs(t.What), dir) })
}

var listedID = regexp.MustCompile(`(?m)^\s*(\d+)\s`)

// latestCheckpoint reads the list as a person would.
func (s *session) latestCheckpoint() (string, error) {
	list, err := s.asPerson(0, "agy-auto undo --list")
	rows := listedID.FindAllStringSubmatch(list, -1)
	if err != nil || len(rows) == 0 {
		return "", cmp.Or(err, failf("the gate made no checkpoint before the call: %s", strings.TrimSpace(list)))
	}
	return slices.MaxFunc(rows, func(a, b []string) int { return cmp.Or(len(a[1])-len(b[1]), strings.Compare(a[1], b[1])) })[1], nil
}
