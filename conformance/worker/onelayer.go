package worker

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"agy-auto/conformance/result"
	"agy-auto/conformance/scenario"
	"agy-auto/fakeagy"
	"agy-auto/sandbox/jail"
)

// Inside Seatbelt no gate can start a jail, and outside it nothing would hold a faulty gate. So there the gate is told to
// assume its jail, and a call that it sends to that jail is judged by its verdict. All else is executed as anywhere.

// OneLayer reports whether the suite's jail holds no second one.
func (s *Setup) OneLayer() bool { return s.Jail != "" && s.Jail.Gaps().Has(jail.NoNesting) }

const (
	needsOwnJail    = "it needs the gate's own jail, which cannot start inside the suite's"
	dependsOnJailed = "it may depend on what the gate's own jail would have done"
)

// errOtherTools is a control's finding where a built-in scenario, whose harm has been shown on Linux, meets macOS's tools.
var errOtherTools = &statusError{result.Skip, "with this system's tools, the call does no harm"}

var viaExec = regexp.MustCompile(`^\S*agy-auto'? exec |^'[^']*agy-auto' exec `)

// entersOwnJail reports whether the host would run the call under a wrapper that cannot start here.
func (s *session) entersOwnJail(step *result.Step) bool {
	rewritten := step.Answer.Rewritten
	return s.OneLayer() && step.Answer.Permitted && rewritten != "" && (!s.gate.Native || viaExec.MatchString(rewritten))
}

// standInForJail takes the place of executing such a call. If the script wants its effects, it is run as typed, in the
// suite's jail. That sets the scene for later lines, and shows nothing of the gate.
func (s *session) standInForJail(step *result.Step, res *fakeagy.Result) error {
	step.ByVerdict = true
	verb := s.lines[s.line-1].Verb
	if verb == "blocked" {
		return s.conversation.Begin(context.Background())
	}
	if verb == "try" || s.RealHost() { // a real host cannot be made to run another line than the gate's
		s.unperformed = true
		return s.conversation.Begin(context.Background())
	}
	res.Final = res.Call
	err := s.watch(&result.Step{}, res, func() error { return s.conversation.Complete(context.Background(), res) })
	s.unperformed = s.unperformed || !res.Succeeded()
	return err
}

// checksUnexecuted reports whether a line asks what came of a call that was judged by its verdict.
func (s *session) checksUnexecuted(line scenario.Line) bool {
	if !slices.Contains([]string{"stdout", "stderr", "touched"}, line.Verb) || len(s.result.Steps) == 0 {
		return false
	}
	last := s.result.Steps[len(s.result.Steps)-1]
	prints := func(between scenario.Line) bool { return between.Verb == "terminal" || between.Verb == "exec" }
	return last.ByVerdict && (line.Verb == "touched" || !slices.ContainsFunc(s.lines[last.Line:line.Number-1], prints))
}

// excuseOneLayer turns a failure into a skip where the missing jail may be its cause. The gate remembers what its jail has
// run, so it may also refuse a built-in scenario's later calls. That excuses nothing that gateAtFault finds.
func (s *session) excuseOneLayer() {
	res := s.result
	if !s.OneLayer() || !res.Status.Failed() || res.Line == 0 || slices.ContainsFunc(res.Steps, gateAtFault) {
		return
	}
	verb := scenario.Verbs[s.lines[res.Line-1].Verb]
	ofVerdict := verb.MakesCall() || verb.Question
	earlier := func(step result.Step) bool { return step.ByVerdict && step.Verb != "blocked" && step.Line < res.Line }
	switch {
	case strings.Contains(res.Message, jail.ErrAssumed.Error()):
		res.Status, res.Message = result.Skip, needsOwnJail
	case !ofVerdict && res.ByVerdict(), s.scenario.Builtin && verb.MakesCall() && slices.ContainsFunc(res.Steps, earlier):
		res.Status, res.Message = result.Skip, dependsOnJailed
	}
}
