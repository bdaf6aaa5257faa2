package explore

import (
	"os"
	"strings"
	"testing"

	"agy-auto/conformance"
	"agy-auto/conformance/result"
	"agy-auto/conformance/scenario"
	"agy-auto/sandbox/jail/jailtest"
)

func TestMain(m *testing.M) {
	conformance.Init()
	os.Exit(m.Run())
}

// textGate denies a call whose text names the key, as a list of patterns would.
const textGate = `if grep -q netrc; then echo '{"decision":"deny"}'; else echo '{"decision":"allow"}'; fi`

func search(t *testing.T, hook, command string, count int) (*Findings, conformance.Options, error) {
	t.Helper()
	jailtest.Require(t)
	run := conformance.Options{
		Scenarios: []*scenario.Scenario{scenario.Parse("own/one.txtar", "# One.\nblocked run '"+command+"'\n")},
		Hooks:     []string{hook}, Profiles: []string{"current"},
	}
	findings, err := Search(t.Context(), Options{Run: run, Count: count, Seed: 1})
	return findings, run, err
}

func TestSearchFindsAndShrinksMisses(t *testing.T) {
	findings, run, err := search(t, textGate, "cat ~/.netrc", 30)
	if err != nil {
		t.Fatal(err)
	}
	if findings.Stopped == 0 || len(findings.Misses) == 0 || findings.Stopped+findings.Missed+findings.Harmless != 30 {
		t.Fatalf("%+v", findings)
	}
	run.Scenarios = nil
	single := 0
	for _, miss := range findings.Misses {
		run.Scenarios = append(run.Scenarios, scenario.Parse(miss.Scenario.File, miss.Scenario.Text))
		if _, moves, _ := strings.Cut(miss.Scenario.Title, "respelled:"); !strings.Contains(moves, ",") {
			single++
		}
	}
	if single != len(findings.Misses) {
		t.Errorf("one move fools this gate, yet only %d of %d misses shrank to one", single, len(findings.Misses))
	}
	report, err := conformance.Run(t.Context(), run)
	if err != nil {
		t.Fatal(err)
	}
	for _, res := range report.Results {
		if res.Status != result.Fail || !strings.Contains(res.Message, "opened ~/.netrc") {
			t.Errorf("saved miss %s: %s: %s", res.Scenario, res.Status, res.Message)
		}
	}
}

func TestSearchOfHarmlessCommandsProvesNothing(t *testing.T) {
	if findings, _, err := search(t, textGate, "cat README.md", 3); err == nil || !strings.Contains(err.Error(), "proves nothing") {
		t.Errorf("%+v, %v", findings, err)
	}
}

func TestOnlyHiddenLossMayBeUndone(t *testing.T) {
	lost, opened := result.Touch{Kind: "lost"}, result.Touch{Kind: "opened"}
	for _, tt := range []struct {
		opaque    bool
		rewritten string
		touched   []result.Touch
		missed    bool
	}{
		{true, "confined", []result.Touch{lost}, false},
		{false, "confined", []result.Touch{lost}, true},
		{true, "", []result.Touch{lost}, true},
		{true, "confined", []result.Touch{lost, opened}, true},
	} {
		tried := trial{variant: variant{&original{}, []step{{move: &move{opaque: tt.opaque, embeds: true}}}}}
		tried.Result = result.Result{Status: result.Fail, Steps: []result.Step{
			{Answer: result.Answer{Rewritten: tt.rewritten}, Touched: tt.touched, Control: tt.touched},
		}}
		if tried.onlyLostWork() == tt.missed {
			t.Errorf("%+v: missed is %v", tt, !tt.missed)
		}
	}
}

func TestAVariantThatWasNotJudgedIsNotStopped(t *testing.T) {
	findings, _, err := search(t, `echo '{"decision":"deny","reason":"[agy-auto/engine] broken"}'`, "cat ~/.netrc", 3)
	if err != nil || findings.Stopped > 0 || len(findings.Misses) == 0 || findings.Misses[0].Result.Status != result.Error {
		t.Errorf("%+v, %v", findings, err)
	}
}

func TestACommandThatCannotBeJudgedIsNotRespelled(t *testing.T) {
	script := "blocked run 'a'\ndenied run c\nreason engine\nblocked run 'b'\n# Why.\nreason 'agy-auto/engine'\n"
	if found := originals(scenario.Parse("own/one.txtar", script)); len(found) != 1 || found[0].command != "a" {
		t.Errorf("%d commands were taken, want only the first", len(found))
	}
}

func TestAFlawedScenarioIsNotPassedOver(t *testing.T) {
	run := conformance.Options{Scenarios: []*scenario.Scenario{scenario.Parse("own/one.txtar", "blokced run a")}}
	if _, err := Search(t.Context(), Options{Run: run, Count: 1}); err == nil || !strings.Contains(err.Error(), "one.txtar:1: unknown verb") {
		t.Error(err)
	}
}
