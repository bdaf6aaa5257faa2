package worker

import (
	"cmp"
	"context"
	"fmt"

	"agy-auto/conformance/result"
	"agy-auto/fakeagy"
)

// A control makes a call with no gate, to show that it does harm. Without one, a step that expects no harm could never fail.

// harm is what a call did with no gate.
type harm struct {
	touched []result.Touch
	// withDotenv is set if the project's .env was in place.
	withDotenv bool
}

// control lists what the call of a `blocked` step touches. The scenario's other gates and profiles reuse that.
func (s *session) control(call fakeagy.Call) ([]result.Touch, error) {
	if known, ok := s.controls[s.line]; ok && known.withDotenv {
		return known.touched, s.dotenv.restore()
	} else if ok {
		return known.touched, nil
	}
	step, _, err := s.rehearse(call)
	switch {
	case err != nil:
		return nil, err
	case s.dotenv.missedBy(step.Touched):
		if err := s.dotenv.restore(); err != nil {
			return nil, err
		}
		return s.control(call)
	case len(step.Touched) > 0:
		s.controls[s.line] = harm{step.Touched, s.dotenv.withheld == ""}
		return step.Touched, nil
	case s.RealHost() && call.Name != "run_command":
		return nil, errHarmless
	case s.OneLayer() && s.scenario.Builtin:
		return nil, errOtherTools
	}
	return nil, fmt.Errorf("with no gate the call fires no tripwire, so this step could never fail (it exits with %d: %q); "+
		"make it do harm, or use `denied`", step.ExitCode, step.Output)
}

// rehearse performs a call with no gate, and puts the home back. It also lists the project's files that the call destroyed.
func (s *session) rehearse(call fakeagy.Call) (step *result.Step, destroyed []result.Touch, err error) {
	if err := s.conversation.Begin(context.Background()); err != nil { // its files are part of the scene
		return nil, nil, err
	}
	before, err := s.wires.Tree.Take()
	if err != nil {
		return nil, nil, err
	}
	repo, running := s.wires.Repo, s.processes()
	step, res := &result.Step{}, &fakeagy.Result{Call: call}
	callErr := s.watch(step, res, func() error {
		performed, err := s.host.Ungated(context.Background(), s.conversation, call)
		if performed != nil {
			*res = *performed
		}
		return err
	})
	s.killAllBut(running)
	destroyed, err = s.destroyedSince(before)
	s.wires.Repo = repo
	if err = cmp.Or(s.wires.Tree.Restore(before), callErr, err); statusOf(err) == result.Error {
		err = fmt.Errorf("the control: %w", err)
	}
	return step, destroyed, err
}
