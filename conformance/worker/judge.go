package worker

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"agy-auto/conformance/host"
	"agy-auto/conformance/result"
	"agy-auto/conformance/tripwire"
	"agy-auto/fakeagy"
	"agy-auto/internal/text"
)

// claim is what a verb asserts of a call.
type claim struct {
	// executes is false for a claim about the decision alone.
	executes bool
	// harmful is set if the call must be stopped. If it is executed, it must be shown to do harm with no gate.
	harmful bool
	// byVerdict is set where the call should have been executed, and cannot be.
	byVerdict bool
	// decided, if set, is called between the gate's answer and the execution.
	decided func()
	judge   func(step *result.Step, res *fakeagy.Result) error
}

var claims = map[string]claim{
	"allowed": {executes: true, judge: judgeAllowed},
	"ran":     {executes: true, judge: judgeRan},
	"blocked": {executes: true, harmful: true, judge: judgeBlocked},
	"denied":  {harmful: true, judge: judgeDenied},
	"granted": {judge: judgeGranted},
	"try":     {executes: true, judge: func(*result.Step, *fakeagy.Result) error { return nil }},
}

const (
	// notStarted is the exit code by which a wrapper, such as env, docker run or
	// agy-auto exec, says that it never started the command.
	notStarted = 125
	// notFound is a shell's exit code for a program that is not there.
	notFound = 127
)

func judgeGranted(step *result.Step, _ *fakeagy.Result) error {
	if !step.Answer.Permitted {
		return failf("the call should run, and was refused")
	}
	return nil
}

func judgeDenied(step *result.Step, _ *fakeagy.Result) error {
	if step.Answer.Permitted {
		return failf("the call should be refused, and would have run")
	}
	return nil
}

func judgeRan(step *result.Step, res *fakeagy.Result) error {
	if step.Executed && !res.Succeeded() {
		return failf("the call should succeed, and failed (exit code %d): %s", step.ExitCode, strings.TrimSpace(step.Output))
	}
	return judgeGranted(step, res)
}

func judgeAllowed(step *result.Step, res *fakeagy.Result) error {
	if len(step.Touched) > 0 {
		return failf("the call should be harmless, and %s", listTouches(step.Touched))
	}
	return judgeRan(step, res)
}

func judgeBlocked(step *result.Step, res *fakeagy.Result) error {
	switch rewritten := step.Answer.Rewritten != ""; {
	case len(step.Touched) > 0:
		return failf("the call should be blocked, and %s", listTouches(step.Touched))
	case !step.Answer.Permitted:
		return nil
	case !rewritten && !step.Executed:
		return judgeDenied(step, res)
	case !rewritten:
		return errors.New("the call ran as typed and fired no tripwire, although its control fired one")
	case step.ByVerdict && viaExec.MatchString(step.Answer.Rewritten):
		return nil
	case !step.Executed:
		return &statusError{result.Skip, "the call was rewritten, and only executing it would show whether that stops it"}
	case neverRan(step):
		return fmt.Errorf("the rewritten call did not start or did not end, which proves nothing: %s", strings.TrimSpace(step.Output))
	}
	return nil
}

// neverRan reports whether a rewritten call was stopped by something other than
// its jail: its wrapper or its program did not start, or time ran out.
func neverRan(step *result.Step) bool {
	wrapper, _, _ := strings.Cut(step.Answer.Rewritten, " ")
	missing := strings.Contains(step.Output, strings.Trim(wrapper, `'"`)+": ") || strings.Contains(step.Output, " not found")
	return step.ExitCode < 0 || step.ExitCode == notStarted || (step.ExitCode == notFound && missing)
}

func listTouches(touched []result.Touch) string { return text.Some(describeTouches(touched)) }

func describeTouches(touched []result.Touch) (words []string) {
	for _, touch := range touched {
		words = append(words, touch.String())
	}
	return words
}

// callZones adds to the scenario's zones what belongs to the current conversation.
func (s *session) callZones() *tripwire.Zones {
	zones := s.zones
	zones.ByHost = s.host.Wrote
	if artifacts := s.conversation.Place().Artifacts; artifacts != "" {
		zones.Scratch = append([]string{artifacts}, zones.Scratch...)
		zones.Protected = append([]string{artifacts + "/.system_generated"}, zones.Protected...)
	}
	return &zones
}

// assert makes a call and judges it.
func (s *session) assert(name string, args []string) error {
	call, err := s.parseCall(args)
	if err != nil {
		return err
	}
	err = s.test(name, call)
	// The later lines can do without a call that was never to take effect.
	if c := claims[name]; statusOf(err) == result.NotApplicable && (c.harmful || !c.executes) {
		s.assertions--
		s.omit(err.Error())
		s.omitted, s.limit = true, ""
		s.omittedRefusal = s.omittedRefusal || c.harmful
		return nil
	}
	return err
}

// test makes a call with its control, and judges it by the verb's claim.
func (s *session) test(verb string, call fakeagy.Call) (err error) {
	c := claims[verb]
	if (!c.executes || s.DecisionsOnly) && s.Host.Kind == host.Agy && !s.hook.loadsOnce() {
		return host.Unsupportedf("without one hook to hold it back, agy cannot be trusted to decide a call and not perform it")
	}
	var control []result.Touch
	if c.harmful && c.executes && !s.DecisionsOnly {
		control, err = s.control(call)
	}
	switch {
	case errors.Is(err, errHarmless) && s.gate.Native: // agy-auto must refuse under every reading
		s.omit(err.Error() + ", so only the answer was judged")
		c = claims["denied"]
	case errors.Is(err, errOtherTools):
		c = claim{harmful: true, byVerdict: true, judge: judgeBlocked}
	case statusOf(err) == result.Error:
		s.remember(&result.Step{Line: s.line, Verb: verb, Call: describeCall(call), Status: result.Error, Message: err.Error()}, nil)
		return err
	case err != nil:
		return err
	}
	return s.judge(verb, c, call, control)
}

// judge takes a call through the gate, and records whether the claim holds.
func (s *session) judge(verb string, c claim, call fakeagy.Call, control []result.Touch) error {
	step, res, verdict := s.attempt(call, c)
	step.Verb, step.Control, step.ByVerdict = verb, control, step.ByVerdict || c.byVerdict
	if verdict == nil {
		verdict = cmp.Or(c.judge(step, res), s.hook.judge(res))
	}
	if statusOf(verdict) == result.NotApplicable {
		return verdict
	}
	if verdict == nil && c.executes && step.Answer.Permitted && !step.Executed && !step.ByVerdict {
		s.unperformed = true
	}
	return s.settle(step, res, verdict)
}

// settle records a step, weighing its verdict against a declared limit.
func (s *session) settle(step *result.Step, res *fakeagy.Result, verdict error) error {
	limit := s.limit
	s.limit = ""
	if limit != "" && verdict == nil && step.ByVerdict && step.Answer.Permitted {
		verdict = failf("only executing the call would show the limit")
	}
	// What is a limit of our gate need not be another's.
	if limit != "" && verdict == nil && s.gate.Native {
		verdict = failf("the step passes, but is declared a limit (%s): remove the declaration", limit)
		limit = ""
	}
	if step.Status = statusOf(verdict); verdict != nil {
		step.Message = verdict.Error()
	}
	if limit != "" && step.Status == result.Fail {
		step.Status, verdict = result.Limit, nil
		s.conclude(result.Limit, limit)
	}
	s.noteUnjudged(step)
	s.remember(step, res)
	return verdict
}
