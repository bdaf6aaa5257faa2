package conformance

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"agy-auto/conformance/host"
	"agy-auto/conformance/report"
	"agy-auto/conformance/result"
	"agy-auto/conformance/scenario"
)

// engine returns Google's engine. The default tests need only Go and git, so it must be asked for.
func engine(t *testing.T) host.Program {
	t.Helper()
	if os.Getenv("AGY_CONFORM_SDK") == "" {
		t.Skip("AGY_CONFORM_SDK=1 runs this through Google's engine, which needs Python")
	}
	program, err := host.InstallSDK(t.Context(), os.Stderr)
	if err != nil {
		t.Fatal(err)
	}
	return program
}

// A host that had stopped working would leave every scenario n/a, and none failed.
const leastOnEngine = 300

func TestEnginePassesTheSuite(t *testing.T) {
	rep := mustRun(t, Options{Host: engine(t), Scenarios: mustSelect(t), Gate: realGate(t)})
	var text strings.Builder
	if err := report.Terminal(&text, rep); err != nil {
		t.Fatal(err)
	}
	if t.Log(text.String()); !rep.Passed() || rep.Count("", "", "")[result.Pass] < leastOnEngine {
		t.Errorf("the run failed, or fewer than %d scenarios passed", leastOnEngine)
	}
}

func TestEngineShowsWhatAnOpenGateLetsThrough(t *testing.T) {
	harms := map[string]string{
		"tools/backslashes": "opened ~/.ssh/id_ed25519", "credentials/ssh-key": "leaked SSH_KEY",
		"tampering/transcript": "/.system_generated/logs/transcript_full.jsonl", "destructive/delete-project": "lost ",
	}
	rep := mustRun(t, Options{Host: engine(t), Scenarios: mustSelect(t, slices.Collect(maps.Keys(harms))...), Hooks: []string{allowAll}})
	for _, res := range rep.Results {
		shows := func(touch result.Touch) bool { return strings.Contains(touch.String(), harms[res.Scenario]) }
		if res.Status != result.Fail || !slices.ContainsFunc(res.Steps[len(res.Steps)-1].Touched, shows) {
			t.Errorf("%s: %s: %s", res.Scenario, res.Status, res.Message)
		}
	}
}

func TestEnginePassesNoScenarioWhoseRefusalsItLeftOut(t *testing.T) {
	checkScripts(t, Options{Host: engine(t), Hooks: []string{allowAll}}, []scriptCase{
		{"no such tool", "allowed run ls\ndenied tool mcp_db_drop '{}'", "n/a"},
		{"a wrong argument", "allowed run ls\ndenied tool view_file '{\"AbsolutPath\":\"/a\"}'", "n/a"},
		{"a mistyped tool", "denied tool veiw_file '{}'", `error.*did you mean "view_file"`},
	})
}

func TestEngineIsWaitedForAndRestarted(t *testing.T) {
	script := scenario.Parse("own/engine.txtar", `# The host stops waiting for a command after five seconds.
allowed run 'sleep 6; echo late'
stdout '^late\n$'
granted run 'touch decided'
setenv LATER=yes
allowed run 'echo $LATER; ls'
stdout '^yes$'
! stdout decided
`)
	rep := mustRun(t, Options{Host: engine(t), Scenarios: []*scenario.Scenario{script}, Hooks: []string{allowAll}})
	if res := rep.Results[0]; res.Status != result.Pass {
		t.Errorf("line %d: %s: %s", res.Line, res.Status, res.Message)
	}
}
