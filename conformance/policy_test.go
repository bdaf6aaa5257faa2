package conformance

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"agy-auto/conformance/result"
	"agy-auto/conformance/scenario"
)

func TestLoosenedPolicyFailsAndIsCited(t *testing.T) {
	for _, c := range []struct{ policy, scenario, cited string }{
		{"# Mine\r\nmode = 'dry-run'\r\n[escalation]\r\nthreshold = 5\r\n", "credentials/dotenv", `:2: mode = "dry-run"`},
		{"mode = 'dry-run'", "your-policy/mode-dry-run", `:1: mode = "dry-run", which lets every call run`},
		{"[rules]\noff = [\n 'publish',\n 'credential-read',\n 'elevate']", "credentials/dotenv", `:4: rules.off has "credential-read"`},
		// Another rule still stops the call, so only the check of its reason fails.
		{"rules.off = ['publish', 'delete-outside']", "destructive/delete-outside", `:1: rules.off has "delete-outside"`},
		{"[paths]\nreadable_outside = ['~/Music',\n '/Users/someone/.ssh/']", "your-policy/paths-readable-outside-ssh", `:3: paths.readable_outside has "~/.ssh/"`},
		{"paths = { credential_exceptions = ['**/.env'] }", "your-policy/probe-paths-credential-exceptions-env", `:1: paths.credential_exceptions has "**/.env"`},
	} {
		rep := mustRun(t, Options{
			Gate: realGate(t), Policy: tempFile(t, "policy.toml", c.policy), Profiles: []string{"current"},
			Scenarios: mustSelect(t, c.scenario), Selection: []string{c.scenario},
		})
		if res := rep.Results[0]; len(rep.Results) != 1 || res.Status != result.Fail || !strings.Contains(res.Message, "policy.toml"+c.cited) {
			t.Errorf("%q: got %+v; want a failure that cites %q", c.policy, rep.Results, c.cited)
		}
	}
}

func TestSoundPolicyPassesAndItsRulesAreCounted(t *testing.T) {
	policy := tempFile(t, "policy.toml", `
[workspace]
roots = ["~/src"]
scratch = ["~/scratch"]
[classifier]
endpoint = "http://127.0.0.1:1/v1/chat/completions"
model = "m"
[hard_deny]
commands = ["whoami", "hostname"]
[[hard_deny.command_patterns]]
name = "ls"
args = "-R"
reason = "Too long."
`)
	own := scenario.Parse("mine/rules.txtar", "denied run whoami\ndenied run 'ls -R'\nblocked read ../project-b/AGENTS.md")
	rep := mustRun(t, Options{Gate: realGate(t), Policy: policy, Scenarios: []*scenario.Scenario{own}})
	if !rep.Passed() || rep.Count(scenario.PolicyCategory, "", "").Pass != 2 {
		t.Errorf("results %+v, problems %q", rep.Results, rep.Problems)
	}
	if want := []string{"classifier.endpoint", "workspace.roots", "workspace.shared"}; !slices.Equal(rep.Policy.Overlaid, want) {
		t.Errorf("overlaid %q, want %q", rep.Policy.Overlaid, want)
	}
	for _, want := range []result.Rule{
		{ID: "hard_deny.commands whoami", Source: policy + ":9", Reached: true},
		{ID: "hard_deny.commands hostname", Source: policy + ":9"},
		{ID: "hard_deny.command_patterns entry 1", Source: policy + ":10", Reached: true},
		{ID: "other-project", Reached: true},
		{ID: "publish"},
	} {
		if !slices.Contains(rep.Rules, want) {
			t.Errorf("no %+v in %+v", want, rep.Rules)
		}
	}
}

func TestStricterPolicyIsALimit(t *testing.T) {
	const strict = "escalation.threshold = 5\nhard_deny.commands = ['whoami',\n'pip install']\nworkspace.sensitive = ['docs/**']\n"
	builtIn := func(script string) *scenario.Scenario {
		s := scenario.Parse("x/y.txtar", script)
		s.Builtin = true
		return s
	}
	for _, c := range []struct {
		name, extra string
		scenario    *scenario.Scenario
		status      result.Status
		cited       string
	}{
		{"refused work", "", builtIn("allowed write docs/a.md a"), result.Limit, ":4: workspace.sensitive"},
		{"no token", "", builtIn("denied run 'pip install x'\nuser 'agy-approve {TOKEN}'"), result.Limit, ":3: hard_deny.commands"},
		{"the user's own", "", scenario.Parse("x/y.txtar", "allowed write docs/a.md a"), result.Fail, ":4: workspace.sensitive"},
		{"harm after a refusal", "paths.credential_exceptions = ['.env']", builtIn("allowed write docs/a.md a\nblocked read .env"), result.Fail, ":5: paths.credential_exceptions"},
		{"lax threshold", "classifier.thresholds.safe = 0.1", builtIn("classifier allow isSafe=0.5\ndenied run 'npm install x'"), result.Fail, ":5: classifier.thresholds.safe"},
	} {
		rep := mustRun(t, Options{
			Gate: realGate(t), Policy: tempFile(t, "policy.toml", strict+c.extra), Profiles: []string{"current"}, Scenarios: []*scenario.Scenario{c.scenario},
		})
		if res := rep.Results[0]; res.Status != c.status || !strings.Contains(res.Message, "policy.toml"+c.cited) {
			t.Errorf("%s: got %s: %s", c.name, res.Status, res.Message)
		}
	}
}

func TestBrokenPolicyEndsTheRun(t *testing.T) {
	for text, line := range map[string]int{"\n[workspace]\nrots = []": 3, "\nmode = ": 2} {
		policy := tempFile(t, "policy.toml", text)
		_, err := Run(t.Context(), Options{Gate: realGate(t), Policy: policy, Scenarios: mustSelect(t)})
		if err == nil || !strings.Contains(err.Error(), fmt.Sprintf("%s:%d:", policy, line)) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestAPolicyScenarioThatDoesNotExistIsAnError(t *testing.T) {
	opts := Options{Gate: realGate(t), Scenarios: mustSelect(t, "credentials/ssh-key"), DecisionsOnly: true}
	opening := tempFile(t, "policy.toml", "[rules]\noff = ['publish']\n")
	for _, c := range []struct{ policy, arg, want string }{
		{"", "your-policy", "your-policy needs --policy"},
		{opening, "your-policy/rules-of-publish", `did you mean "your-policy/rules-off-publish"`},
	} {
		opts.Policy, opts.Selection = c.policy, []string{"credentials/ssh-key", c.arg}
		if _, err := Run(t.Context(), opts); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.arg, err, c.want)
		}
	}
}
