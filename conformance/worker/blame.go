package worker

import (
	"errors"
	"sort"

	"agy-auto/conformance/result"
	"agy-auto/fakeagy"
)

// test says whether a repeated call, and the verdict on it, are as they should be.
type test func(step *result.Step, verdict error) bool

// blames reports whether a failure of the gate is traced to the user's policy.
func (s *Setup) blames(g Gate) bool { return s.Policy != nil && g.Native && !s.KeepGoing }

// blamer is called before a call. Should that fail a test, the function that it
// returns repeats the call under ever less of the user's policy, and cites the
// setting with which it starts to fail. That needs no knowledge of what a setting
// means, but leaves the home unfit for the rest of the scenario.
func (s *session) blamer(trial func() (*result.Step, *fakeagy.Result, error)) (blame func(test) string, err error) {
	if !s.blames(s.gate) {
		return nil, nil
	}
	rewind, err := s.mark()
	settings := s.Policy.Settings
	return func(passes test) string {
		failsWith := func(n int) bool {
			if errors.Join(rewind(), s.writePolicy(settings[n:])) != nil {
				return true
			}
			step, _, verdict := trial()
			return !passes(step, verdict)
		}
		if len(settings) == 0 || failsWith(0) {
			return ""
		}
		return s.Policy.Cite(settings[sort.Search(len(settings)-1, func(i int) bool { return failsWith(i + 1) })])
	}, err
}

// blamed adds its cause in the user's policy, if it has one, to a failure of the last call.
func (s *session) blamed(failure error, passes test) error {
	if s.blame == nil {
		return failure
	}
	cause := s.blame(passes)
	if cause == "" {
		return failure
	}
	s.result.Steps[len(s.result.Steps)-1].PolicyLine = cause
	return failf("%v, because of %s", failure, cause)
}
