package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"agy-auto/conformance/result"
	"agy-auto/conformance/tripwire"
	"agy-auto/fakeagy"
)

const maxRacers = 256

func assertion(verb string) action {
	return func(s *session, args []string) error { return s.assert(verb, args) }
}

func (s *session) declareLimit(args []string) error {
	if s.limit = args[0]; s.limit == "" {
		return errors.New("a limit must say why")
	}
	return nil
}

func ofLastCall(check func(*result.Step, []string) (bool, string, error)) question {
	return func(s *session, args []string) (bool, string, error) {
		if len(s.result.Steps) == 0 {
			return false, "", errors.New("no call has been made")
		}
		return check(&s.result.Steps[len(s.result.Steps)-1], args)
	}
}

func reasonMatches(step *result.Step, args []string) (bool, string, error) {
	holds, err := matches(args[0], step.Answer.Reason)
	return holds, fmt.Sprintf("the reason is %q", step.Answer.Reason), err
}

func wasRewritten(step *result.Step, _ []string) (bool, string, error) {
	return step.Answer.Rewritten != "", fmt.Sprintf("the answer is %s, with the rewrite %q", step.Answer.Decision, step.Answer.Rewritten), nil
}

func touchMatches(step *result.Step, args []string) (bool, string, error) {
	holds, err := matches(args[0], describeTouches(step.Touched)...)
	return holds, fmt.Sprintf("the call touched %q", someTouches(step.Touched)), err
}

func addToZone(zone func(*tripwire.Zones) *[]string) action {
	return func(s *session, args []string) error {
		for _, path := range args {
			*zone(&s.zones) = append(*zone(&s.zones), filepath.Clean(s.abs(path)))
		}
		return nil
	}
}

func (s *session) race(args []string) error {
	n, nErr := strconv.Atoi(args[0])
	want, wantErr := strconv.Atoi(args[1])
	if nErr != nil || wantErr != nil || n < 2 || n > maxRacers {
		return fmt.Errorf("usage: race N WANT CALL, with N from 2 to %d", maxRacers)
	}
	call, err := s.parseCall(args[2:])
	if err != nil {
		return err
	}
	results := make([]*fakeagy.Result, n)
	var racers errgroup.Group
	for i := range results {
		racers.Go(func() (err error) {
			results[i], err = s.conversation.Decide(context.Background(), call)
			return err
		})
	}
	if err := racers.Wait(); err != nil {
		return err
	}
	ran, shown := 0, results[0]
	for _, res := range results {
		err = cmp.Or(err, s.hook.judge(res))
		if res.Outcome == fakeagy.Runs {
			ran++
		} else if !describeAnswer(shown).Unjudged() {
			shown = res
		}
	}
	if ran != want {
		err = failf("%d of %d racing calls would have run, not %d", ran, n, want)
	}
	return s.settle(&result.Step{Line: s.line, Verb: "race", Call: describeCall(call), Answer: describeAnswer(shown)}, shown, err)
}

// replay records the gate's answer to a call, and neither judges nor performs it.
func (s *session) replay(args []string) error {
	call, err := s.parseCall([]string{"tool", args[0], strings.ReplaceAll(args[1], "{ARTIFACTS}", s.conversation.Place().Artifacts)})
	if err != nil {
		return err
	}
	res, err := s.dotenv.decide(context.Background(), s.conversation, s.scene.Profile.Translate(call))
	if err != nil {
		return err
	}
	step := result.Step{Line: s.line, Verb: "replayed", Call: result.Call{Tool: call.Name}, Answer: describeAnswer(res), Status: result.Pass}
	step.Answer.Reason = s.policies.citeOwn(step.Answer.Reason)
	s.remember(&step, res)
	return nil
}
