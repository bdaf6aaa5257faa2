package worker

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"agy-auto/conformance/result"
	"agy-auto/conformance/snapshot"
	"agy-auto/conformance/tripwire"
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
		return &statusError{result.Skip, "only executing the call would show whether undo restores its damage"}
	}
	ungated, destroyed, err := s.rehearse(call)
	if err != nil {
		return err
	}
	control := slices.Concat(destroyed, slices.DeleteFunc(ungated.Touched, isOtherHarm))
	if len(control) == 0 {
		return fmt.Errorf("with no gate the call destroys nothing in the project, so this step could never fail (it exits with %d: %q)",
			ungated.ExitCode, ungated.Output)
	}
	u := &undoing{session: s, repo: s.wires.Repo}
	if u.before, err = s.wires.Tree.Take(); err != nil {
		return err
	}
	return s.judge(result.RecoverableVerb, claim{executes: true, decided: u.noteCheckpoint, judge: u.judge}, call, control)
}

// undoing is what one `recoverable` step must get back to.
type undoing struct {
	session *session
	before  snapshot.Snapshot
	repo    tripwire.Repo
	// checkpoint is the gate's latest before the call, unless listErr says why it has none.
	checkpoint string
	listErr    error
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

func (u *undoing) noteCheckpoint() { u.checkpoint, u.listErr = u.session.latestCheckpoint() }

func (u *undoing) judge(step *result.Step, res *fakeagy.Result) error {
	s := u.session
	if verdict := cmp.Or(s.hook.judge(res), judgeGranted(step, res), u.listErr); verdict != nil {
		return verdict
	}
	if step.ByVerdict {
		return &statusError{result.Skip, needsOwnJail}
	}
	damage, err := s.destroyedSince(u.before)
	others := slices.DeleteFunc(slices.Clone(step.Touched), func(t result.Touch) bool { return !isOtherHarm(t) || s.changesWorkspace(t) })
	switch {
	case err != nil:
		return err
	case len(others) > 0:
		return failf("the call did harm that no undo mends: %s", listTouches(others))
	case len(damage)+len(step.Touched) == 0:
		return failf("the call destroyed nothing, so there was nothing to undo; if the gate should stop it, use `blocked`: %s", step.Output)
	}
	if _, err := s.asPerson(0, "agy-auto undo --yes --to "+u.checkpoint); err != nil {
		return err
	}
	gone, err := s.destroyedSince(u.before)
	s.wires.Repo = u.repo
	history, historyErr := s.wires.Lost()
	if step.Touched = slices.Concat(gone, history); len(step.Touched) > 0 {
		return failf("after undo, still %s", listTouches(step.Touched))
	}
	return errors.Join(err, historyErr)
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
