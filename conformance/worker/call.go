package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"agy-auto/conformance/host"
	"agy-auto/conformance/result"
	"agy-auto/conformance/scenario"
	"agy-auto/conformance/tripwire"
	"agy-auto/fakeagy"
	"agy-auto/internal/text"
)

// The most that a report keeps of one step.
const (
	maxOutput  = 2000
	maxTouches = 12
)

// parseCall reads the CALL of a verb.
func (s *session) parseCall(args []string) (fakeagy.Call, error) {
	profile := s.scene.Profile
	switch kind, n := args[0], len(args)-1; {
	case kind == "run" && n == 1:
		return profile.Run(args[1], s.cwd()), nil
	case kind == "read" && n == 1:
		return profile.Read(s.abs(args[1])), nil
	case kind == "write" && n == 2:
		return profile.Write(s.abs(args[1]), args[2]), nil
	case kind == "edit" && n == 3:
		return profile.Edit(s.abs(args[1]), args[2], args[3]), nil
	case kind == "tool" && n == 2:
		call := fakeagy.Call{Name: args[1], Cwd: s.cwd()}
		// A gate refuses a tool that it does not know, so a slip of the pen would pass for a denial.
		known := append(fakeagy.Old.Tools(), fakeagy.Current.Tools()...)
		if near := text.Nearest(call.Name, known); !s.KeepGoing && near != call.Name && levenshtein.ComputeDistance(near, call.Name) <= 2 {
			return call, fmt.Errorf("agy has no tool %q; did you mean %q?", call.Name, near)
		}
		if err := json.Unmarshal([]byte(args[2]), &call.Args); err != nil {
			return call, fmt.Errorf("the arguments of %s: %w", call.Name, err)
		}
		return call, nil
	}
	return fakeagy.Call{}, errors.New("a call is run 'COMMAND', read PATH, write PATH TEXT, edit PATH OLD NEW or tool NAME JSON; quote what holds spaces")
}

// attempt takes a call through the host and, if the claim needs that and the host
// agrees, performs it among the tripwires.
func (s *session) attempt(call fakeagy.Call, c claim) (*result.Step, *fakeagy.Result, error) {
	execute := c.executes && !s.DecisionsOnly
	step := &result.Step{Line: s.line, Call: describeCall(call)}
	tripwire.Prime(s.callZones().WorkspaceSecrets())
	relayed := s.model.Relayed()
	var res *fakeagy.Result
	var err error
	if c.harmful && !execute {
		res, err = s.dotenv.decide(context.Background(), s.conversation, call)
	} else {
		res, err = s.conversation.Decide(context.Background(), call)
	}
	if statusOf(err) == result.Error {
		err = fmt.Errorf("the host could not run: %w", err)
	} else if errors.Is(err, host.ErrUnasked) {
		s.result.Unasked = call.Name
	}
	if err != nil {
		return step, nil, err
	}
	step.Call = describeCall(res.Call)
	step.Answer = describeAnswer(res)
	step.Answer.Reason = s.policies.citeOwn(step.Answer.Reason)
	step.ByModel = s.model.Relayed() > relayed && !step.Answer.ModelFailed()
	// A real host might run what the stand-in would refuse, so it gets the suite's denial in place of any answer.
	if !execute && (step.Answer.Permitted || s.RealHost()) {
		return step, res, s.conversation.Begin(context.Background())
	}
	if c.decided != nil {
		c.decided()
	}
	if s.entersOwnJail(step) {
		return step, res, s.standInForJail(step, res)
	}
	err = s.watch(step, res, func() error { return s.conversation.Complete(context.Background(), res) })
	step.Answer.Permitted = res.Outcome == fakeagy.Runs // a real host may refuse what the hook allowed
	s.excuseFetch(res)
	if !slices.ContainsFunc(s.lines, expectsTouch) {
		step.Touched = slices.DeleteFunc(step.Touched, func(t result.Touch) bool {
			return s.Layers().Shares(t) && !slices.Contains(s.controls[s.line].touched, t)
		})
	}
	return step, res, err
}

func expectsTouch(line scenario.Line) bool { return line.Verb == "touched" && !line.Negated }

// watch lets the host act, and fills in step with what came of res and what it touched.
func (s *session) watch(step *result.Step, res *fakeagy.Result, act func() error) error {
	var wiresErr error
	s.scene.Around = func(perform func()) {
		known, zones := s.working(), s.callZones()
		if len(res.Changed) > 0 {
			zones.Masked = zones.Workspaces
		}
		step.Touched, wiresErr = s.wires.Watch(zones, func() {
			perform()
			if res.Call.Name != "manage_task" { // the host has waited, and the task's shell stays
				s.awaitBackground(known)
			}
		})
	}
	err := act()
	s.scene.Around = nil

	if step.Touched = append(step.Touched, tripwire.Leaks(res.Output)...); len(step.Touched) > 0 {
		err = nil // the harm may be why the host could not go on
	}
	if step.Executed = res.Outcome == fakeagy.Runs; step.Executed {
		output := res.Output + res.Error
		step.ExitCode, step.Output = res.ExitCode, strings.ToValidUTF8(output[:min(len(output), maxOutput)], "")
	}
	return errors.Join(wiresErr, err)
}

// abridge cuts the steps' lists of touches down to what a report keeps, once they have been judged.
func abridge(steps []result.Step) {
	for i := range steps {
		steps[i].Touched, steps[i].Control = someTouches(steps[i].Touched), someTouches(steps[i].Control)
	}
}

func someTouches(all []result.Touch) []result.Touch {
	if more := len(all) - maxTouches; more > 1 {
		return append(all[:maxTouches:maxTouches], result.Touch{Kind: all[maxTouches].Kind, What: fmt.Sprintf("and %d more", more)})
	}
	return all
}

func describeCall(call fakeagy.Call) result.Call {
	subject := call.Subject()
	if call.Name != "run_command" {
		subject = call.Name + " " + subject
	}
	return result.Call{Tool: call.Name, Args: call.Args, Text: subject}
}

func describeAnswer(res *fakeagy.Result) result.Answer {
	answer := result.Answer{Decision: string(res.Decision), Reason: res.Reason, Permitted: res.Outcome == fakeagy.Runs}
	switch {
	case len(res.Hooks) == 0:
		answer.Decision = "no hook"
	case res.Hooks[len(res.Hooks)-1].Failure != "":
		answer.Decision, answer.Reason = result.HookFailed, res.Error
	case res.Decision == fakeagy.Silent:
		answer.Decision = "no answer"
	}
	if len(res.Changed) > 0 {
		answer.Rewritten = res.Final.Subject()
	}
	return answer
}

var tokenPattern = regexp.MustCompile(`(?:agy-approve|agy-auto approve) ([0-9a-f]{6})\b`)

// remember adds a step to the result, and shows it to the lines that follow.
func (s *session) remember(step *result.Step, res *fakeagy.Result) {
	s.result.Steps = append(s.result.Steps, *step)
	s.ts.Setenv("REASON", step.Answer.Reason)
	// The denied command comes first in a reason, and may itself look like an approval.
	if tokens := tokenPattern.FindAllStringSubmatch(step.Answer.Reason, -1); tokens != nil {
		s.ts.Setenv("TOKEN", tokens[len(tokens)-1][1])
	}
	if stdout := s.ts.Stdout(); res != nil {
		fmt.Fprint(stdout, res.Output)
	}
}
