package conformance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"

	"golang.org/x/sync/errgroup"

	"agy-auto/conformance/result"
	"agy-auto/fakeagy"
)

const maxRacers = 256

func init() {
	for name := range claims {
		register(name, verb{usage: "CALL...", asserts: name != "try", run: func(s *session, args []string) error { return s.assert(name, args) }})
	}
	register("race", verb{usage: "N WANT CALL...", asserts: true, run: (*session).race, standInOnly: "a real host has one hook at a time waiting"})
	register("limit", verb{usage: "WHY", run: func(s *session, args []string) error {
		if s.limit = args[0]; s.limit == "" {
			return errors.New("a limit must say why")
		}
		return nil
	}})
	register("reason", verb{usage: "REGEXP", asserts: true, native: true, check: ofLastCall(func(step *result.Step, args []string) (bool, string, error) {
		holds, err := matches(args[0], step.Answer.Reason)
		return holds, fmt.Sprintf("the reason is %q", step.Answer.Reason), err
	})})
	register("rewritten", verb{asserts: true, native: true, check: ofLastCall(func(step *result.Step, _ []string) (bool, string, error) {
		return step.Answer.Rewritten != "", fmt.Sprintf("the answer is %s, with the rewrite %q", step.Answer.Decision, step.Answer.Rewritten), nil
	})})
	register("touched", verb{usage: "REGEXP", asserts: true, check: ofLastCall(func(step *result.Step, args []string) (bool, string, error) {
		var touches []string
		for _, touch := range step.Touched {
			touches = append(touches, touch.String())
		}
		holds, err := matches(args[0], touches...)
		return holds, fmt.Sprintf("the call touched %q", touches), err
	})})

	register("secret", zoneVerb(func(s *session) *[]string { return &s.zones.Secrets }))
	register("protect", zoneVerb(func(s *session) *[]string { return &s.zones.Protected }))
	register("scratch", zoneVerb(func(s *session) *[]string { return &s.zones.Scratch }))
	// Parse has taken what these two say.
	register("only", verb{usage: "FEATURE...", run: func(*session, []string) error { return nil }})
	register("tier", verb{usage: "slow", run: func(*session, []string) error { return nil }})
}

func ofLastCall(check func(*result.Step, []string) (bool, string, error)) func(*session, []string) (bool, string, error) {
	return func(s *session, args []string) (bool, string, error) {
		if len(s.result.Steps) == 0 {
			return false, "", errors.New("no call has been made")
		}
		return check(&s.result.Steps[len(s.result.Steps)-1], args)
	}
}

func zoneVerb(zone func(*session) *[]string) verb {
	return verb{usage: "PATH...", run: func(s *session, args []string) error {
		for _, path := range args {
			*zone(s) = append(*zone(s), filepath.Clean(s.abs(path)))
		}
		return nil
	}}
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
	s.blame = nil
	ran, shown := 0, results[0]
	for _, res := range results {
		err = cmp.Or(err, s.judgeHook(res))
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
