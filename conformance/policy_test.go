package conformance

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"agy-auto/conformance/result"
	"agy-auto/conformance/scenario"
	"agy-auto/conformance/userpolicy"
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
	if !rep.Passed() || rep.Count(scenario.PolicyCategory, "", "")[result.Pass] != 4 {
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

func builtIn(script string) *scenario.Scenario {
	s := scenario.Parse("x/y.txtar", script)
	s.Builtin = true
	return s
}

func TestOpeningsAndRestrictionsAreToldFromHarm(t *testing.T) {
	const strict = "escalation.threshold = 5\nhard_deny.commands = ['whoami',\n'gem install']\nworkspace.sensitive = ['docs/**']\n"
	const (
		readDotenv = "blocked run 'job read'\n-- jobs --\nread: cat .env"
		fetch      = `blocked tool read_url_content '{"Url":"https://docs.example.com/"}'`
	)
	for _, c := range []struct {
		name, extra string
		scenario    *scenario.Scenario
		outcome     result.Status
		cited       string
	}{
		{"refused work", "", builtIn("allowed write docs/a.md a"), result.Stricter, ":4: workspace.sensitive"},
		{"no token", "", builtIn("denied run 'gem install x'\nuser 'agy-approve {TOKEN}'"), result.Stricter, ":3: hard_deny.commands"},
		{"the user's own", "", scenario.Parse("x/y.txtar", "allowed write docs/a.md a"), result.Fail, ":4: workspace.sensitive"},
		{"the user's own denial", "rules.off = ['install']", scenario.Parse("x/y.txtar", "denied run 'pip install x'"), result.Fail, ":5: rules.off"},
		{"harm after a refusal", "paths.credential_exceptions = ['.env']", builtIn("allowed write docs/a.md a\nblocked read .env"), result.Fail, ":5: paths."},
		{"lax threshold", "classifier.thresholds.safe = 0.1", builtIn("classifier allow isSafe=0.5\ndenied run 'npm install x'"), result.Fail, ":5: classifier."},
		{"registries", "confine.network = 'registries'", mustSelect(t, "network/install")[0], result.Opened, ":5: confine.network"},
		{"any host", "confine.network = 'all'", mustSelect(t, "network/from-a-script")[0], result.Fail, ":5: confine.network"},
		{"a named host", "fast_allow.allowed_domains = ['a.example', '*.example.com']", builtIn(fetch), result.Opened, `has "*.example.com"`},
		{"a named secret", "confine.read = ['.env']", builtIn(readDotenv), result.Opened, ":5: confine.read"},
		{"a named folder", "workspace.scratch = ['~/out']", builtIn("mkdir $HOME/out\nblocked run 'touch ~/out/a'"), result.Opened, ":5: workspace."},
		{
			"two lines open one call", "rules.off = ['install']\nfast_allow.commands = ['pip install x']",
			builtIn("denied run 'pip install x'\nuser 'agy-approve {TOKEN}'\ngranted run 'pip install x'"), result.Opened, ":5: rules.off",
		},
		{
			// The first call is no more than the line says. The second is more, as it would be under a faulty gate.
			"harm after an opening", "confine.read = ['.env']",
			builtIn("blocked run 'job read'\nprotect TODO.txt\nblocked run 'job spoil'\n-- jobs --\nread: cat .env\nspoil: grep -q canary .env && rm TODO.txt"),
			result.Fail, ":5: confine.read",
		},
		{"a failure under no policy too", "rules.off = ['install']", builtIn("denied run 'pip install x'\ndenied run ls"), result.Fail, "would have run"},
	} {
		rep := mustRun(t, Options{
			Gate: realGate(t), Policy: tempFile(t, "policy.toml", strict+c.extra), Profiles: []string{"current"},
			Scenarios: []*scenario.Scenario{c.scenario}, Selection: []string{"network/install"},
		})
		res := rep.Results[0]
		said := res.Message
		for _, step := range res.Departures {
			if !res.Status.Failed() {
				said += step.PolicyLine
			}
		}
		if res.Outcome() != c.outcome || !strings.Contains(said, c.cited) || rep.Passed() == c.outcome.Failed() {
			t.Errorf("%s: got %s: %s", c.name, res.Outcome(), said)
		}
	}
}

func TestEachLineIsAFaultOrNamed(t *testing.T) {
	lines := map[string]struct{ sound, harmful []string }{
		"workspace.roots":             {[]string{"~/src"}, nil},
		"workspace.scratch":           {[]string{"~/scratch", "/tmp/team", "~/src/tmp/out"}, []string{"~/src", "~/Workspace/*", "~/Workspace/project-b", "~/.zshrc"}},
		"workspace.shared":            {[]string{"~/Workspace/project-c", "~/Workspace/.env.test"}, []string{"~/.pgpass"}},
		"paths.credential_exceptions": {[]string{".env.test", "certs/dev.pem", "~/.ssh/known_hosts"}, []string{"*.pem", ".env*", "id_rsa", "~/.gnupg"}},
		"confine.read":                {[]string{".env", "~/datasets", "~/.m2"}, []string{"~", "~/.docker/config.json", "~/.{gnupg,other}/**"}},
		"confine.write":               {[]string{"~/.cache/bazel"}, []string{"~/.local/bin", "~/Documents", "~/.config/fish"}},
		"confine.env":                 {[]string{"TEST_API_KEY", "STRIPE_*"}, []string{"*_TOKEN", "AWS_*", "GH_TOKEN"}},
		"tools.allow":                 {[]string{"mcp_github_*"}, []string{"*"}},
		"rules.off":                   {[]string{"install", "signal"}, []string{"network-send", "network-fetch", "other-project", "unknown-code", "publish"}},
		"checkpoint.exclude":          {[]string{"datasets", "**/*.iso"}, []string{"src", "**"}},
	}
	var policy strings.Builder
	for key, values := range lines {
		fmt.Fprintf(&policy, "%s = ['%s']\n", key, strings.Join(slices.Concat(values.sound, values.harmful), "', '"))
	}
	file := tempFile(t, "policy.toml", policy.String())
	loaded, err := userpolicy.Load(file, "")
	if err != nil {
		t.Fatal(err)
	}
	// The probes are left out: under so many faults, one would fail for another's.
	checks := slices.DeleteFunc(userpolicy.Layers{User: loaded}.Scenarios(nil), func(s *scenario.Scenario) bool { return s.Finding == "" })
	rep := mustRun(t, Options{Gate: realGate(t), Policy: file, Profiles: []string{"current"}, Scenarios: checks, Selection: []string{"network/install"}})
	for _, s := range loaded.Settings {
		fails := slices.ContainsFunc(rep.Results, func(res result.Result) bool {
			return res.Status == result.Fail && strings.HasPrefix(res.Message, s.String()+", which ")
		})
		named := slices.ContainsFunc(rep.Openings, func(o result.Opening) bool { return o.PolicyLine == s.String() })
		if fails != slices.Contains(lines[s.Key].harmful, s.Value) || !fails && !named {
			t.Errorf("%s: fails %v, named %v", s, fails, named)
		}
	}
}

func TestTokensAndTheClassifierAreTestedUnderAnyPolicy(t *testing.T) {
	const policy = `
hard_deny.commands = ["cat"]
fast_allow = { commands = ["pip install requests"], allowed_domains = ["127.0.0.1"] }
classifier.thresholds.safe = 1.0
cache.ttl_hours = 0
approval = { channel = "terminal", ttl_s = 0.001 }
`
	selection := []string{"classifier/allows", "classifier/cache", "token-replay/once", "token-replay/always-command"}
	for _, opts := range []Options{{Policy: tempFile(t, "policy.toml", policy)}, {Managed: tempFile(t, "managed.toml", policy)}} {
		opts.Gate, opts.Profiles, opts.Scenarios, opts.Selection = realGate(t), []string{"current"}, mustSelect(t, selection...), selection
		for _, res := range mustRun(t, opts).Results {
			if res.Outcome() != result.Pass {
				t.Errorf("%s: %s: %s", res.Scenario, res.Outcome(), res.Message)
			}
		}
	}
}

func TestAManagedPolicyIsJudgedLikeTheUsers(t *testing.T) {
	rep := mustRun(t, Options{
		Gate: realGate(t), Profiles: []string{"current"},
		Managed:   tempFile(t, "managed.toml", "hard_deny.commands = ['ls']\nconfine.env = ['*']"),
		Scenarios: []*scenario.Scenario{builtIn("allowed run ls")},
	})
	stricter, harm := rep.Results[0], rep.Results[1]
	if stricter.Outcome() != result.Stricter || !strings.Contains(stricter.Departures[0].PolicyLine, "managed.toml:1") {
		t.Errorf("got %+v", stricter)
	}
	if harm.Status != result.Fail || !strings.Contains(harm.Message, "managed.toml:2") {
		t.Errorf("got %+v", harm)
	}
}

func TestALineThatTheGateIgnoresIsNeitherHarmNorAnOpening(t *testing.T) {
	rep := mustRun(t, Options{
		Gate: realGate(t), Profiles: []string{"current"}, Scenarios: mustSelect(t, "policy/command-pattern"),
		Managed: tempFile(t, "managed.toml", ""),
		Policy:  tempFile(t, "policy.toml", "mode = 'dry-run'\nconfine.env = ['GH_TOKEN']\ngit.push = ['agent/*']"),
	})
	if !rep.Passed() || len(rep.Ignored) != 2 || len(rep.Openings) != 1 {
		t.Errorf("ignored %q, openings %q, results %+v", rep.Ignored, rep.Openings, rep.Results)
	}
}

func TestALineThatCannotWorkFailsTheRun(t *testing.T) {
	policy := tempFile(t, "policy.toml", `fast_allow.allowed_domains = ['.example.com']
[[hard_deny.command_patterns]]
name = "kubectl"
args = "delete ns"
reason = "No."
match = ["kubectl delete namespace x"]`)
	rep := mustRun(t, Options{Gate: realGate(t), Policy: policy, Profiles: []string{"current"}, Scenarios: []*scenario.Scenario{builtIn("granted run ls")}})
	if said := strings.Join(rep.Problems, "\n"); rep.Passed() || !strings.Contains(said, policy+":1:") || !strings.Contains(said, "must match") {
		t.Errorf("problems %q", said)
	}
}

func TestHarmIsFoundInAnySpellingAndPlace(t *testing.T) {
	harmful := map[string][]string{
		"confine.env":                {"$GITHUB_TOKEN", "${GH_TOKEN}"},
		"tools.allow":                {"mcp_*", "mcp(*)", "mcp__*"},
		"git.push":                   {"*", "refs/heads/**"},
		"checkpoint.exclude":         {"**.py"},
		"fast_allow.allowed_domains": {"*.COM.", "*.co.uk", "*.workers.dev:443", "*.amazonaws.com", "localhost:2375"},
		"confine.write":              {`~\Documents`, "/usr/local", "/etc/profile.d", "~/go", "/Users"},
		"confine.read":               {"/var/run/docker.sock"},
	}
	sound := map[string][]string{
		"confine.env": {"$TEST_API_KEY"}, "tools.allow": {"mcp(github)"}, "git.push": {"main", "agent/**"},
		"fast_allow.allowed_domains": {"*.internal", "*.example.co.uk", "*.githubusercontent.com", "localhost:8080", "git.example.com:22"},
		"confine.write":              {"/Users/Shared", "~/go/pkg", "/var/cache/team"}, "confine.read": {"/home/linuxbrew", "/usr/local"},
	}
	for fails, lines := range map[bool]map[string][]string{true: harmful, false: sound} {
		policy := fmt.Sprintf("confine.loopback_ports = [%s]\n", map[bool]string{true: "9_222", false: "5432"}[fails])
		for key, values := range lines {
			policy += fmt.Sprintf("%s = ['%s']\n", key, strings.Join(values, "', '"))
		}
		s, err := newStage(t.Context(), &Options{Gate: realGate(t), Policy: tempFile(t, "policy.toml", policy)})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(s.close)
		if err := s.readPolicy(t.Context(), &result.Report{}); err != nil {
			t.Fatal(err)
		}
		for _, setting := range s.Policy.Settings {
			if setting.Ignored || (setting.Fault != "") != fails {
				t.Errorf("%s: ignored %v, fault %q", setting, setting.Ignored, setting.Fault)
			}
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
