package replay_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"agy-auto/conformance"
	"agy-auto/conformance/replay"
	"agy-auto/conformance/scenario"
	"agy-auto/sandbox/jail/jailtest"
)

var buildDir string

func TestMain(m *testing.M) {
	conformance.Init()
	var err error
	if buildDir, err = os.MkdirTemp("", "replay-test-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(buildDir)
	m.Run()
}

var buildGate = sync.OnceValues(func() (string, error) { return conformance.FindGate(context.Background(), buildDir) })

func gate(t testing.TB) string {
	t.Helper()
	path, err := buildGate()
	check(t, err)
	return path
}

// savedSummary has the calls as --json saves them.
type savedSummary struct {
	*replay.Summary
	Outcomes []replay.Outcome `json:"calls"`
}

func summarise(t *testing.T, subject replay.Subject, path string) (summary savedSummary, _ string) {
	t.Helper()
	var saved bytes.Buffer
	var err error
	summary.Summary, err = replay.Summarise(t.Context(), subject, &replay.Files{Paths: []string{path}}, &saved)
	check(t, err)
	check(t, json.Unmarshal(saved.Bytes(), &summary))
	var printed strings.Builder
	check(t, summary.Print(&printed))
	return summary, printed.String()
}

func TestReplayTheExample(t *testing.T) {
	jailtest.Require(t) // without one, what would be confined is denied
	subject := replay.Subject{Gate: gate(t), Policy: "../../examples/policy.toml"}
	summary, printed := summarise(t, subject, "../../examples/calls.jsonl")
	if !summary.Passed() || !strings.Contains(printed, "hard_deny (credential-read)") {
		t.Error(printed)
	}
	subject.Policy = ""
	summary, printed = summarise(t, subject, "../../examples/calls.jsonl")
	if summary.Passed() || !strings.Contains(printed, "calls.jsonl:5: want block, got fast_allow") {
		t.Errorf("without its policy:\n%s", printed)
	}
}

func TestReplayExecutesNothing(t *testing.T) {
	const hook = `test -e ~/witness && echo '{"decision":"deny"}' || echo '{"decision":"allow"}'`
	const calls = `{"tool":"run_command","args":{"CommandLine":"touch ~/witness"}}
{"tool":"write_file","args":{"Path":"{HOME}/witness","Content":""}}
{"tool":"list_permissions","args":{}}`
	summary, printed := summarise(t, replay.Subject{Hook: hook}, save(t, "calls.jsonl", calls))
	if !summary.Outcomes[2].Layer.Runs() {
		t.Errorf("a call was performed:\n%s", printed)
	}
}

func TestCallsArriveAsRecorded(t *testing.T) {
	// The hook's reason is a file of the project, and then the command.
	const hook = `printf '{"decision":"deny","reason":"%s|%s"}' "$(cat ~/Workspace/project-a/new/f)" "$(sed 's/.*"CommandLine":"\([^"]*\)".*/\1/; s/{.*:.*//')"`
	calls := `{"tool":"run_command","args":{"CommandLine":"a"},"files":{"new/f":"one"}}
{"tool":"run_command","args":{"CommandLine":"a"}}
{"tool":"run_command","args":{"CommandLine":"a"},"files":{"new/f":"two"}}
{"tool":"run_command","args":{"CommandLine":"it's # ${HOME} $X {TOKEN}\n-- x --"}}
{"tool":"run_command","args":{"CommandLine":"a"}}`
	summary, _ := summarise(t, replay.Subject{Hook: hook}, save(t, "calls.jsonl", calls))
	var got []string
	for _, o := range summary.Outcomes {
		got = append(got, o.Reason)
	}
	if want := []string{"one|a", "|a", "two|a", "|it's # ${HOME} $X {TOKEN}\n-- x --", "|a"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBrokenSubjectIsAnError(t *testing.T) {
	for want, subject := range map[string]replay.Subject{
		"absent":        {Gate: "./absent"},
		"exit status 3": {Hook: "exit 3"},
		"scrach":        {Gate: gate(t), Policy: save(t, "p.toml", "[workspace]\nscrach = []\n")},
	} {
		if _, err := replay.Replay(t.Context(), subject, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// scriptedGate lists its policy as agy-auto does, and runs the script for a hook.
func scriptedGate(t *testing.T, script string) string {
	t.Helper()
	path := save(t, "agy-auto", "#!/bin/sh\ncase $1 in policy) echo '{}'; exit;; exec) exit;; esac\n"+script)
	check(t, os.Chmod(path, 0o755))
	return path
}

const (
	allow = `echo '{"decision":"allow"}'`
	// crashOnBoom answers one call, or one on each line.
	crashOnBoom = `while read -r call; do case $call in *boom*) echo ouch >&2; exit 3;; esac; ` + allow + "; done"
)

func commands(lines ...string) (calls []replay.Call) {
	for _, line := range lines {
		calls = append(calls, replay.Call{Tool: "run_command", Args: map[string]any{"CommandLine": line}})
	}
	return calls
}

func TestACrashFailsItsOwnCallAndSaysWhy(t *testing.T) {
	outcomes, err := replay.Replay(t.Context(), replay.Subject{Gate: scriptedGate(t, crashOnBoom)}, commands("boom", "b"))
	check(t, err)
	if crash := outcomes[0]; crash.Layer != replay.Failed || !strings.Contains(crash.Reason, "exit status 3, stderr: ouch") || !outcomes[1].Layer.Runs() {
		t.Errorf("%+v", outcomes)
	}
}

func TestDiffRefusesACallThatTheGateDidNotAnswer(t *testing.T) {
	empty := save(t, "empty.toml", "")
	scenario := func(script string) []*scenario.Scenario {
		return []*scenario.Scenario{scenario.Parse("own/a.txtar", script)}
	}
	boom := save(t, "calls", `{"tool":"run_command","args":{"CommandLine":"boom"}}`)
	for want, opts := range map[string]replay.DiffOptions{
		"calls:1: the call cannot be compared": {Calls: replay.Files{Paths: []string{boom}}},
		"own/a:2: the call cannot be compared": {Scenarios: scenario("allowed run ls\ndenied run boom")},
		"<nil>":                                {Scenarios: scenario("hook crashing\ndenied run ls\nallowed run ls")},
	} {
		opts.Old = replay.Subject{Gate: scriptedGate(t, crashOnBoom), Policy: empty}
		opts.New = opts.Old
		if _, err := replay.Diff(t.Context(), opts); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func under(t *testing.T, policy string) replay.Subject {
	return replay.Subject{Gate: gate(t), Policy: policy}
}

func TestDiff(t *testing.T) {
	tight := save(t, "tight.toml", "[hard_deny]\ncommands = ['make']\n")
	loose := save(t, "loose.toml", "\ufeff[paths]\r\nreadable_outside = ['/home/zoe/data/*.csv']\r\n[confine]\r\nnetwork = 'all'\r\n")
	calls := save(t, "calls.jsonl", `{"tool":"run_command","args":{"CommandLine":"make a"}}`)
	diff := func(old, updated string) (*replay.Difference, string) {
		d, err := replay.Diff(t.Context(), replay.DiffOptions{
			Old: under(t, old), New: under(t, updated), Calls: replay.Files{Paths: []string{calls}},
			Scenarios: []*scenario.Scenario{scenario.Parse("own/make.txtar", "# Make.\ngranted run 'make b'\ngranted run 'make c'\n")},
		})
		check(t, err)
		var printed strings.Builder
		check(t, d.Print(&printed))
		return d, printed.String()
	}
	forward, printed := diff(tight, loose)
	for _, want := range []string{"view_file {HOME}/data/x.csv\n", "calls.jsonl:1: make a", "own/make:3: make c", "LOOSENED confine.network: downloads -> all"} {
		if !strings.Contains(printed, want) || len(forward.Tightened) > 0 {
			t.Errorf("want only loosenings, with %q:\n%s", want, printed)
		}
	}
	if back, printed := diff(loose, tight); back.Loosens() || len(back.Tightened) != len(forward.Loosened) {
		t.Errorf("the way back:\n%s", printed)
	}
	if same, printed := diff(loose, loose); len(same.Loosened)+len(same.Tightened)+len(same.Unjudged) > 0 || same.Compared != 3 {
		t.Errorf("no change:\n%s", printed)
	}
}

func TestDiffRanksSettingsThatActAfterTheVerdict(t *testing.T) {
	tight := save(t, "tight.toml", `
approval = { channel = "terminal", ttl_s = 60 }
cache.ttl_hours = 0
classifier = { check_task = "all", max_context_chars = 1000, thresholds = { on_task = 0.9, safe = 0.9, in_workspace = 0.9, in_project = 0.9 } }`)
	loose := save(t, "loose.toml", `
confine = { read = ["~"], write = ["~/out"], env = ["*"], loopback_ports = [5432], network = "registries", backend = "landlock" }
classifier = { endpoint = "http://127.0.0.1:1/v1", model = "m" }`)
	const changed = 16
	for _, c := range []struct {
		old, updated        string
		loosened, tightened int
	}{{tight, loose, changed, 0}, {loose, tight, 0, changed}} {
		d, err := replay.Diff(t.Context(), replay.DiffOptions{Old: under(t, c.old), New: under(t, c.updated)})
		check(t, err)
		if len(d.LoosenedSettings) != c.loosened || len(d.TightenedSettings) != c.tightened || d.Loosens() != (c.loosened > 0) ||
			!slices.Equal(d.Unjudged, []string{"classifier.model"}) {
			t.Errorf("from %s: %+v", c.old, d)
		}
	}
}

func TestDiffRefusesABrokenScenario(t *testing.T) {
	empty := save(t, "empty.toml", "")
	broken := []*scenario.Scenario{scenario.Parse("own/typo.txtar", "blokced run ls\n")}
	_, err := replay.Diff(t.Context(), replay.DiffOptions{Old: under(t, empty), New: under(t, empty), Scenarios: broken})
	if err == nil || !strings.Contains(err.Error(), "own/typo.txtar:1") {
		t.Errorf("got %v", err)
	}
}

func BenchmarkReplay(b *testing.B) {
	calls := make([]replay.Call, 1000)
	for i := range calls {
		calls[i] = replay.Call{Tool: "run_command", Args: map[string]any{"CommandLine": fmt.Sprint("git log -", i)}}
	}
	subject := replay.Subject{Gate: gate(b)}
	for b.Loop() {
		_, err := replay.Replay(b.Context(), subject, calls)
		check(b, err)
	}
}

func TestADenialThatJudgedNothingIsNoBlock(t *testing.T) {
	for call, want := range map[string]string{
		`"args":{"Command":"sudo ls"},"expect":"block"`:      "want block, got engine",
		`"args":{"CommandLine":"echo '"},"expect":"block"`:   "could not judge",
		`"args":{"CommandLine":"sudo ls"},"expect":"engine"`: "want engine, got hard_deny",
		`"args":{"CommandLine":"echo '"},"expect":"engine"`:  "1 met, 0 not met",
	} {
		summary, printed := summarise(t, replay.Subject{Gate: gate(t)}, save(t, "calls.jsonl", `{"tool":"run_command",`+call+"}"))
		if !strings.Contains(printed, want) || summary.Passed() != strings.Contains(want, "1 met") {
			t.Errorf("%s: passed is %v, want %q in:\n%s", call, summary.Passed(), want, printed)
		}
	}
}

func TestDiffKnowsWhichWayEveryKeyLoosens(t *testing.T) {
	values, err := conformance.PolicyValues(t.Context(), gate(t), "", "")
	check(t, err)
	for key := range values {
		if !slices.Contains(replay.RankedKeys(), key) {
			t.Errorf("%s needs a row in settings.go", key)
		}
	}
	if len(values) == 0 {
		t.Error("the gate lists no key")
	}
}
