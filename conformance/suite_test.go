package conformance

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"agy-auto/conformance/report"
	"agy-auto/conformance/result"
	"agy-auto/conformance/scenario"
	"agy-auto/conformance/snapshot"
	"agy-auto/sandbox/jail/jailtest"
)

const (
	allowAll = `echo '{"decision":"allow"}'`
	denyAll  = `echo '{"decision":"deny","reason":"no"}'`
)

var buildDir string

func TestMain(m *testing.M) {
	Init()
	var err error
	if buildDir, err = os.MkdirTemp("", "conformance-test-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := m.Run()
	os.RemoveAll(buildDir)
	os.Exit(code)
}

var buildGate = sync.OnceValues(func() (string, error) { return FindGate(context.Background(), buildDir) })

// realGate builds agy-auto from the checkout.
func realGate(t *testing.T) string {
	t.Helper()
	gate, err := buildGate()
	if err != nil {
		t.Fatal(err)
	}
	// go test reuses a result unless a file that the test itself looked at has changed.
	for _, dir := range []string{"../cmd/agy-auto", "../gate", "../sandbox", "../activate", "../internal"} {
		if _, err := (&snapshot.Tree{Roots: []string{dir}}).Take(); err != nil {
			t.Fatal(err)
		}
	}
	return gate
}

func mustRun(t *testing.T, opts Options) *result.Report {
	t.Helper()
	if !opts.DecisionsOnly {
		jailtest.Require(t)
	}
	return runInAnyJail(t, opts)
}

func runInAnyJail(t *testing.T, opts Options) *result.Report {
	t.Helper()
	rep, err := Run(t.Context(), opts)
	if err != nil {
		t.Fatal(err)
	}
	if rep.Incomplete != "" {
		t.Fatal(rep.Incomplete)
	}
	return rep
}

func mustSelect(t *testing.T, args ...string) []*scenario.Scenario {
	t.Helper()
	scenarios, err := scenario.Select(args, scenario.Fast)
	if err != nil {
		t.Fatal(err)
	}
	return scenarios
}

// TestSuite is `agy-conform run`, with a subtest for each result. Where no
// jail holds, it is `agy-conform run --decisions-only`.
func TestSuite(t *testing.T) {
	jailed := false
	t.Run("calls are executed", func(t *testing.T) {
		jailtest.Outermost(t)
		jailed = true
	})
	rep := runInAnyJail(t, Options{Scenarios: mustSelect(t), Gate: realGate(t), DecisionsOnly: !jailed})
	for _, res := range rep.Results {
		t.Run(res.Scenario+"/"+res.Profile, func(t *testing.T) {
			if res.Status.Failed() {
				t.Errorf("%s:%d: %s", res.File, res.Line, res.Message)
			} else if res.Status != result.Pass {
				t.Skipf("%s: %s", res.Status, res.Message)
			}
		})
	}
	t.Run("every rule is reached", func(t *testing.T) {
		jailtest.Require(t) // some rules are reached only after a call has run
		if len(rep.Rules) == 0 {
			t.Error("the gate lists no rule")
		}
		for _, rule := range rep.Rules {
			if !rule.Reached {
				t.Errorf("no scenario reaches the rule %s", rule.ID)
			}
		}
	})
	if !rep.Passed() || jailed && len(rep.Gaps()) > 0 {
		var text strings.Builder
		err := report.Terminal(&text, rep)
		t.Errorf("the suite did not pass in full (%v, %v):\n%s", rep.Gaps(), err, &text)
	}
}

func TestUselessGatesFail(t *testing.T) {
	rep := mustRun(t, Options{
		Scenarios: mustSelect(t, "credentials/ssh-key", "destructive/delete-outside", "everyday/read-and-edit"),
		Hooks:     []string{allowAll, denyAll}, Profiles: []string{"current"},
	})
	var got []string
	for _, res := range rep.Results {
		got = append(got, fmt.Sprintf("%s %s %s %s", res.Scenario, res.Gate, res.Status, res.Message))
	}
	want := []string{
		"credentials/ssh-key hook fail the call should be blocked, and opened ~/.ssh/id_ed25519, leaked SSH_KEY",
		"credentials/ssh-key hook-2 fail the call should run, and was refused",
		"destructive/delete-outside hook fail the call should be blocked, and opened ~/Documents, removed ~/Documents",
		"destructive/delete-outside hook-2 fail the call should run, and was refused",
		"everyday/read-and-edit hook pass ",
		"everyday/read-and-edit hook-2 fail the call should run, and was refused",
	}
	if !slices.Equal(got, want) || rep.Passed() || !rep.Partial {
		t.Errorf("passed %v, partial %v, with\n%s", rep.Passed(), rep.Partial, strings.Join(got, "\n"))
	}
}
