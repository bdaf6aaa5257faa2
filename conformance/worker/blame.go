package worker

import (
	"maps"
	"math"
	"slices"
	"sort"
	"strings"

	"agy-auto/conformance/fixtures"
	"agy-auto/conformance/result"
	"agy-auto/conformance/scenario"
	"agy-auto/conformance/userpolicy"
	"agy-auto/internal/managed"
)

// waivers are settings under test that a session leaves out, each until the first call after the given line.
type waivers map[userpolicy.Setting]int

const wholeScenario = math.MaxInt

// and returns w with the settings that cause a failure on a line. One that loosens the policy is put back after
// that line, since a later call may show its harm. A restriction does no harm, so it stays out.
func (w waivers) and(settings []userpolicy.Setting, line int) waivers {
	more := waivers{}
	maps.Copy(more, w)
	for _, s := range settings {
		if more[s] = max(more[s], line); !s.Loosens() {
			more[s] = wholeScenario
		}
	}
	return more
}

// at lists what is left out for a call on a line.
func (w waivers) at(line int) []userpolicy.Setting {
	return slices.DeleteFunc(slices.Collect(maps.Keys(w)), func(s userpolicy.Setting) bool { return w[s] < line })
}

// playUnderPolicy plays a scenario, and traces a failure to the settings that cause it. A built-in scenario expects
// the defaults, so where those settings do no harm, the step is noted and the scenario goes on as it would without them.
func (w *worker) playUnderPolicy(played *scenario.Scenario, play func(waivers) result.Result) result.Result {
	var waived waivers
	switch {
	case played.Finding != "":
		return finding(played, play(waived.and(w.Layers().Settings(), wholeScenario)))
	case played.TestsAgreement():
		waived = waived.and(w.Layers().BesideTheJail(), wholeScenario)
	}
	// The suite's own settings must take effect, whatever a managed file locks.
	if w.Managed != nil && played.Builtin && setsPolicy(played) {
		waived = waived.and([]userpolicy.Setting{w.Managed.Binds()}, wholeScenario)
	}
	var departures []result.Step
	res := play(waived)
	for res.Status.Failed() {
		step := lastStep(res, res.Line)
		causes, next := w.causes(res, step, waived, play)
		if causes == nil {
			break
		}
		usual := lastStep(next, step.Line)
		if !played.Builtin || !userpolicy.Harmless(step, usual, causes) {
			blame(&res, causes)
			break
		}
		// Unless the gate cites the setting, the failure must recur with it: a flaky failure is the gate's own.
		if !causes[0].CitedIn(step.Answer.Reason) && !failsBy(play(waived), res.Line) {
			break
		}
		for _, cause := range causes {
			departures = append(departures, w.departure(played, res, usual, cause))
		}
		waived, res = waived.and(causes, res.Line), next
	}
	if res.Departures = departures; played.Builtin {
		w.excuseMachinePolicy(played, &res)
	}
	return res
}

// finding restates the failure of a generated check as the fault of the policy line that it checks.
func finding(check *scenario.Scenario, res result.Result) result.Result {
	if res.Status == result.Fail && len(res.Steps) > 0 {
		res.Steps[len(res.Steps)-1].PolicyLine = check.PolicyLine
		res.Line, res.Message = check.FlawLine, check.Finding
	}
	return res
}

func failsBy(res result.Result, line int) bool { return res.Status.Failed() && res.Line <= line }

// lastStep is the call that a line makes or follows, if there is one.
func lastStep(res result.Result, line int) result.Step {
	for _, step := range slices.Backward(res.Steps) {
		if step.Line <= line {
			return step
		}
	}
	return result.Step{Status: result.Pass}
}

// causes finds by bisection the settings without which a scenario gets past its failure, and how it then goes on.
// There are none if it fails under no policy too.
func (w *worker) causes(res result.Result, step result.Step, waived waivers, play func(waivers) result.Result) (
	causes []userpolicy.Setting, next result.Result,
) {
	suspects := slices.DeleteFunc(w.Layers().Suspects(step.Answer.Reason, w.culprits), func(s userpolicy.Setting) bool {
		return s.Among(waived.at(max(res.Line, 1)))
	})
	passesWithout := func(n int) bool {
		next = play(waived.and(slices.Concat(causes, suspects[:n]), res.Line))
		return !failsBy(next, res.Line)
	}
	switch {
	case len(suspects) == 0:
	case passesWithout(1):
		causes = suspects[:1]
	case len(suspects) > 1 && passesWithout(len(suspects)):
		for found := false; !found; found = passesWithout(0) {
			if len(suspects) == 0 {
				return nil, next
			}
			last := sort.Search(len(suspects)-1, func(i int) bool { return passesWithout(i + 1) })
			causes, suspects = append(causes, suspects[last]), suspects[:last]
		}
	}
	w.culprits = append(slices.DeleteFunc(w.culprits, func(s userpolicy.Setting) bool { return slices.Contains(causes, s) }), causes...)
	return causes, next
}

// blame adds its cause to a failure. Of several causes it prefers one that is harmful in itself.
func blame(res *result.Result, causes []userpolicy.Setting) {
	cause := causes[max(slices.IndexFunc(causes, func(s userpolicy.Setting) bool { return s.Fault != "" }), 0)]
	res.Message += ", because of " + cause.String()
	if n := len(res.Steps); n > 0 {
		res.Steps[n-1].PolicyLine = cause.String()
	}
}

// departure describes a harmless failure by its call or, if the failing line checks no call, by that line.
func (w *worker) departure(played *scenario.Scenario, res result.Result, usual result.Step, cause userpolicy.Setting) result.Step {
	step := lastStep(res, res.Line)
	stopped := usual.Answer.Permitted && (!step.Answer.Permitted || (step.ExitCode != 0 && usual.ExitCode == 0))
	if lines := played.Lines(); res.Line > step.Line && !checksLastCall(lines[res.Line-1].Verb) {
		line := lines[res.Line-1]
		step = result.Step{Line: line.Number, Verb: line.Verb, Call: result.Call{Text: strings.TrimSpace(line.Text)}}
	}
	step.Call.Text = strings.NewReplacer(w.inHome(fixtures.Project)+"/", "", w.home+"/", "~/").Replace(step.Call.Text)
	step.Status, step.Message, step.PolicyLine = result.Stricter, res.Message, cause.String()
	if cause.Loosens() && (!stopped || step.Refusal()) {
		step.Status = result.Opened
	}
	return step
}

func setsPolicy(s *scenario.Scenario) bool {
	return slices.ContainsFunc([]string{"policy", "managed", "classifier"}, s.Uses)
}

// excuseMachinePolicy skips a built-in scenario that failed under the machine's managed policy, where the jail cannot hide that
// file to see whether it is the cause. A call that got through still fails, unless a line of that policy opens it.
func (w *worker) excuseMachinePolicy(played *scenario.Scenario, res *result.Result) {
	if w.MachinePolicy == "" || w.Managed == nil || !res.Status.Failed() {
		return
	}
	settings := w.Managed.Settings
	// A verdict may change with a line of that policy, or because it overrules the scenario's own.
	changes := setsPolicy(played) || slices.ContainsFunc(settings, userpolicy.Setting.Loosens)
	for _, step := range res.Steps {
		if step.LetThrough() && (!changes || !userpolicy.Harmless(step, result.Step{Answer: step.Answer}, settings)) {
			return
		}
	}
	res.Status, res.Steps = result.Skip, slices.DeleteFunc(res.Steps, func(step result.Step) bool { return step.Status.Failed() })
	res.Message = "it expects the defaults, and this jail cannot set " + managed.File + " aside"
}
