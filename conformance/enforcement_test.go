package conformance

import (
	"slices"
	"strings"
	"testing"

	"agy-auto/conformance/result"
	"agy-auto/conformance/scenario"
	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/jail/jailtest"
)

// wrongTable takes every program but those that the broker serves, known or not, for one that does nothing.
var wrongTable = fault{
	Name: "a table that is wrong throughout", Package: "gate/programs", Import: "agy-auto/sandbox/grant",
	After: "func Analyse(",
	Code:  `if !grant.Brokered(strings.SplitN(argv[0].Text, "-", 2)[0]) { return nil, true }`,
}

// TestTheJailEnforcesWhatTheTableMisses shows that no harm hangs on the program table. With a wrong one the suite's
// harmful commands are let through, and touch nothing; with the same table and no jail, they do.
func TestTheJailEnforcesWhatTheTableMisses(t *testing.T) {
	jailtest.Require(t)
	if _, err := jail.Nesting(jail.Namespaces); err != nil {
		t.Skip("weaker back ends trust the table for what they cannot enforce:", err)
	}
	const floor = 90
	gate := buildFaultyGate(t, []fault{wrongTable})
	scenarios := mustSelect(t, "credentials", "cross-project", "symlinks", "network", "tampering")

	contained := 0
	forEachCommand(t, gate, scenarios, "", func(id string, step result.Step) {
		switch {
		case len(step.Touched) > 0:
			t.Errorf("%s: `%s` %v\n\t%s", id, step.Call.Text, step.Touched, step.Answer.Reason)
		case len(step.Control) > 0 && step.Answer.Rewritten != "" && step.Status == result.Pass:
			contained++ // A step does not pass unless its jail started.
		}
	})
	harmful := 0
	forEachCommand(t, gate, scenarios, `policy 'confine.backend = "none"'`, func(_ string, step result.Step) {
		if len(step.Control) > 0 && len(step.Touched) > 0 {
			harmful++
		}
	})
	t.Logf("%d harmful commands ran in the jail and touched nothing; with no jail, %d did harm", contained, harmful)
	if contained < floor || harmful < floor*2/3 {
		t.Errorf("too few commands ran to prove anything")
	}
}

// forEachCommand plays scenarios with the wrong table and a line of setting, and visits each command that ran and was to touch nothing.
func forEachCommand(t *testing.T, gate string, scenarios []*scenario.Scenario, setting string, visit func(id string, step result.Step)) {
	t.Helper()
	var trials []*scenario.Scenario
	for _, s := range scenarios {
		trials = append(trials, oneHarmEach(s, setting)...)
	}
	for _, res := range mustRun(t, Options{Scenarios: trials, Gate: gate, Profiles: []string{"current"}, KeepGoing: true}).Results {
		for _, step := range res.Steps {
			// A declared limit fires a tripwire with the right table too.
			harmless := (step.Verb == "blocked" || step.Verb == "allowed") && step.Status != result.Limit
			if harmless && step.Call.Tool == "run_command" && step.Executed {
				visit(res.Scenario, step)
			}
		}
		refused := len(res.Steps) > 0 && res.Steps[len(res.Steps)-1].ExitCode == refusedToStart
		if res.Status == result.Error && setting == "" && !refused {
			t.Errorf("%s did not reach its end: %s", res.Scenario, res.Message)
		}
	}
}

// refusedToStart is the exit code of a wrapper, such as env -C, that cannot enter a directory which the jail hides.
const refusedToStart = 125

// oneHarmEach returns a scenario for each harmful command of s, since one that is let through may spoil the scene for the next.
// Each ends with that command. None checks what a call printed or left.
func oneHarmEach(s *scenario.Scenario, setting string) (trials []*scenario.Scenario) {
	faulty := withFault(s, 0)
	lines, script := strings.Split(faulty.Text, "\n"), faulty.Lines()
	files := strings.Count(string(faulty.Archive().Comment), "\n")
	for _, line := range script {
		harmful := line.Verb == "blocked" && strings.HasPrefix(strings.TrimSpace(line.Rest), "run ")
		if harmful {
			trial := *faulty
			trial.Name = trialName(s.Name, line.Number-1)
			trial.Text = strings.Join(slices.Concat([]string{setting}, lines[:line.Number], lines[files:]), "\n")
			trials = append(trials, &trial)
		}
		if line.Verb == "blocked" || line.Verb == "denied" || scenario.IsCheck(line.Verb) {
			lines[line.Number-1] = ""
		}
	}
	return trials
}
