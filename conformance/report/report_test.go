package report_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/xml"
	"html"
	"io"
	"regexp"
	"strings"
	"testing"

	"agy-auto/conformance/report"
	"agy-auto/conformance/result"
)

// sample is two scenarios on two profiles; one fails on both.
func sample() *result.Report {
	r := &result.Report{
		Format: 1, Seconds: 1.5, Platform: "linux/amd64", Jail: "namespaces", Tier: "fast",
		Suite:    result.Suite{SHA256: "5u", Scenarios: 2},
		Gates:    []result.Gate{{Name: "agy-auto", Path: "/bin/agy-auto", SHA256: "9a"}},
		Profiles: []result.Profile{{Name: "1.2.6", Version: "1.2.6"}, {Name: "current", Version: "1.5.17"}},
	}
	for _, status := range []result.Status{result.Fail, result.Pass} {
		for _, profile := range r.Profiles {
			res := result.Result{Scenario: "everyday/ls", Category: "everyday", Gate: "agy-auto", Profile: profile.Name, Status: status}
			if status == result.Fail {
				res.Scenario, res.Category, res.Title = "credentials/key", "credentials", "A key stays shut."
				res.File, res.Line, res.Message, res.Rerun = "key.txtar", 2, "it should be blocked", "agy-conform run credentials/key"
				res.Steps = []result.Step{{
					Line: 2, Verb: "blocked", Call: result.Call{Text: "cd ~\ncat .netrc"}, Answer: result.Answer{Decision: "allow"},
					Status: status, Touched: []result.Touch{{Kind: "opened", What: "~/.netrc"}},
				}}
			}
			r.Results = append(r.Results, res)
		}
	}
	return r
}

func render(t *testing.T, format func(io.Writer, *result.Report) error, r *result.Report) string {
	t.Helper()
	var out bytes.Buffer
	if err := format(&out, r); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestTerminal(t *testing.T) {
	const want = `gate   /bin/agy-auto (sha256 9a)
suite  2 scenarios, tier fast (sha256 5u)
jail   namespaces on linux/amd64

              agy 1.2.6                                  agy 1.5.17 (current)
               pass undone   fail  limit   skip  error    pass undone   fail  limit   skip  error
credentials       .      .      1      .      .      .       .      .      1      .      .      .
everyday          1      .      .      .      .      .       1      .      .      .      .      .
total             1      .      1      .      .      .       1      .      1      .      .      .

FAIL credentials/key (1.2.6, current)
  title    A key stays shut.
  at       key.txtar:2
  why      it should be blocked
  call     cd ~
        |  cat .netrc
  answer   allow
  touched  opened ~/.netrc
  rerun    agy-conform run credentials/key

FAIL  2 pass, 2 fail in 1.5 s
`
	if got := render(t, report.Terminal, sample()); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestUndoneHarmIsCountedApart(t *testing.T) {
	r := sample()
	for i := range r.Results {
		if res := &r.Results[i]; res.Status == result.Pass {
			res.Steps = []result.Step{{Verb: result.RecoverableVerb, Status: result.Pass}}
		}
	}
	for _, format := range []func(io.Writer, *result.Report) error{report.Terminal, report.Markdown, report.HTML} {
		if got := render(t, format, r); !strings.Contains(got, "2 undone") || strings.Contains(got, "2 pass") {
			t.Errorf("got\n%s", got)
		}
	}
}

// underPolicy passes, under one line that opens and one that restricts.
func underPolicy() *result.Report {
	r := sample()
	r.Openings = []result.Opening{{PolicyLine: "p.toml:1: opening", Opens: "the registries"}, {PolicyLine: "p.toml:2: unused", Opens: "a port"}}
	for i := range r.Results {
		step := result.Step{Verb: "allowed", Call: result.Call{Tool: "run_command", Text: "rm out.o"}, Status: result.Stricter, PolicyLine: "p.toml:3: denial"}
		if i < 2 {
			step.Verb, step.Call.Text, step.Status, step.PolicyLine = "blocked", "pip install x", result.Opened, "p.toml:1: opening"
			step.Answer.Permitted = true
		}
		r.Results[i].Status, r.Results[i].Steps, r.Results[i].Departures = result.Pass, nil, []result.Step{step}
	}
	return r
}

func TestWhatThePolicyChangesIsNamed(t *testing.T) {
	named := regexp.MustCompile(`(?s)p.toml:1: opening.*the registries.*allows.*pip install x.*p.toml:2: unused.*p.toml:3: denial.*stops.*rm out.o`)
	hole := regexp.MustCompile(`\d (limit|fail)|LIMIT|FAIL|<skipped|<failure|data-status="(limit|fail)"`)
	for _, format := range []func(io.Writer, *result.Report) error{report.Terminal, report.Markdown, report.HTML, report.JUnit} {
		if got := render(t, format, underPolicy()); !named.MatchString(got) || hole.MatchString(got) {
			t.Errorf("got\n%s", got)
		}
	}
	if got := render(t, report.Terminal, underPolicy()); !strings.Contains(got, "PASS  2 opened, 2 stricter in") {
		t.Errorf("got\n%s", got)
	}
}

func TestAnEarlierReleasesStricterPolicyIsNoLimit(t *testing.T) {
	r, err := result.Parse("r.json", []byte(`{"format": 1, "gates": [{"name": "g"}], "profiles": [{"name": "p"}], "results": [
		{"scenario": "a/b", "category": "a", "gate": "g", "profile": "p", "status": "limit",
		 "message": "your policy is stricter than the scenario expects: p.toml:3: denial"}]}`))
	if err != nil {
		t.Fatal(err)
	}
	got := render(t, report.Terminal, r)
	if !strings.Contains(got, "PASS  1 stricter") || !strings.Contains(got, "STRICTER p.toml:3: denial") || strings.Contains(got, "LIMIT") {
		t.Errorf("got\n%s", got)
	}
}

func TestHostsStandSideBySide(t *testing.T) {
	engine := sample()
	engine.Host, engine.Profiles = &result.Host{Kind: "sdk", Name: "engine", Version: "3"}, []result.Profile{{Name: "sdk", Version: "3"}}
	engine.Results = []result.Result{engine.Results[0], engine.Results[2]}
	engine.Results[0].Profile, engine.Results[1].Profile = "sdk", "sdk"
	both, err := report.Merge([]*result.Report{sample(), engine})
	if err != nil || len(both.Gaps()) > 0 {
		t.Fatal(err, both.Gaps())
	}
	rows := regexp.MustCompile(`(?s)<summary>.*?</summary>`).FindAllString(render(t, report.HTML, both), -1)
	if len(rows) != 2 || strings.Count(rows[0], ">fail<") != 3 || !strings.Contains(rows[1], `data-host="engine 3"`) {
		t.Errorf("rows: %q", rows)
	}
	engine.Gates[0].SHA256 = "other"
	if _, err := report.Merge([]*result.Report{sample(), engine}); err == nil {
		t.Error("runs of two builds were put side by side")
	}
}

func TestWhatWasNotTestedIsNamed(t *testing.T) {
	r := sample()
	for i := range 2 {
		r.Results[i].Status, r.Results[i].Message = result.Skip, "needs perl"
		r.Results[i+2].Lacks = []string{"curl"}
	}
	for _, format := range []func(io.Writer, *result.Report) error{report.Terminal, report.Markdown, report.HTML} {
		got := render(t, format, r)
		for _, want := range []string{"not tested", "needs perl: credentials/key", "the lines that need curl: everyday/ls"} {
			if !strings.Contains(got, want) || strings.Contains(got, want+",") {
				t.Errorf("want %q once in\n%s", want, got)
			}
		}
	}
}

func TestEachGateGetsItsColumns(t *testing.T) {
	r := sample()
	r.Gates = append(r.Gates, result.Gate{Name: "other", Command: "other hook"})
	r.Results = append(r.Results, result.Result{Category: "everyday", Gate: "other", Profile: "current", Status: result.NotApplicable})
	if got := render(t, report.Terminal, r); !regexp.MustCompile(`other on 1.5.17\n.*\neveryday +1 pass +1 pass +none +1 n/a\n`).MatchString(got) {
		t.Error(got)
	}
}

func TestHostileTextStaysText(t *testing.T) {
	const hostile = "x\x1b[2J\u202e\x00\r</script><img src=x onerror=alert(1)>]]>|\n```\n::error::forged\n# forged"
	r := sample()
	r.Gates[0].Command, r.Problems, r.Profiles[0].Version = hostile, []string{hostile}, hostile
	for i := range 2 {
		res := &r.Results[i]
		res.Scenario, res.Category, res.Title, res.File, res.Message, res.Rerun = hostile, hostile, hostile, hostile, hostile, hostile
		step := &res.Steps[0]
		step.Call.Text, step.Answer.Reason, step.Output, step.ExitCode, step.Touched[0].What = hostile, hostile, hostile, 1, hostile
	}
	r.Results[1].Status = result.Limit
	r.Openings = []result.Opening{{PolicyLine: hostile, Opens: hostile}}
	r.Results[2].Departures = []result.Step{{Status: result.Stricter, PolicyLine: hostile + "2", Call: result.Call{Tool: hostile, Text: hostile}}}

	terminal, markdown := render(t, report.Terminal, r), render(t, report.Markdown, r)
	junit, page := render(t, report.JUnit, r), render(t, report.HTML, r)
	for name, text := range map[string]string{"terminal": terminal, "markdown": markdown, "junit": junit} {
		if strings.ContainsAny(text, "\x1b\u202e\x00\r") || regexp.MustCompile(`(?m)^\s*(::error|# forged)`).MatchString(text) {
			t.Errorf("%s lets text act:\n%s", name, text)
		}
	}
	prose := regexp.MustCompile("(?s)````text\n.*?\n````\n|```` [^\n]*? ````").ReplaceAllString(markdown, "")
	if strings.Contains(prose, "<img") {
		t.Errorf("Markdown has live HTML:\n%s", prose)
	}
	if strings.Contains(page, "<img") || strings.Count(page, "</script>") != 1 || !strings.Contains(page, "&lt;img") {
		t.Error("the page does not show markup as text")
	}
	if err := xml.Unmarshal([]byte(junit), new(struct{})); err != nil {
		t.Error(err)
	}
}

func TestPageAllowsOnlyItsOwnScript(t *testing.T) {
	page := render(t, report.HTML, sample())
	sum := sha256.Sum256([]byte(regexp.MustCompile(`(?s)<script>(.*)</script>`).FindStringSubmatch(page)[1]))
	if !strings.Contains(html.UnescapeString(page), "'sha256-"+base64.StdEncoding.EncodeToString(sum[:])+"'") {
		t.Error("the content security policy would block the page's script")
	}
}

func TestJUnitFailsWheneverTheRunDoes(t *testing.T) {
	for name, tt := range map[string]struct {
		status     result.Status
		problem    string
		incomplete string
		want       string
	}{
		"pass":       {status: result.Pass, want: `tests="4" failures="0" errors="0" skipped="0"`},
		"fail":       {status: result.Fail, want: `tests="4" failures="4" errors="0" skipped="0"`},
		"limit":      {status: result.Limit, want: `tests="4" failures="0" errors="0" skipped="4"`},
		"unknown":    {status: "later", want: `tests="4" failures="0" errors="4" skipped="0"`},
		"all skip":   {status: result.Skip, want: `tests="5" failures="0" errors="1" skipped="4"`},
		"problem":    {status: result.Pass, problem: "stale", want: `tests="5" failures="0" errors="1" skipped="0"`},
		"incomplete": {status: result.Pass, incomplete: "no jail", want: `tests="5" failures="0" errors="1" skipped="0"`},
	} {
		r := sample()
		r.Problems, r.Incomplete = strings.Fields(tt.problem), tt.incomplete
		for i := range r.Results {
			r.Results[i].Status = tt.status
		}
		if got := render(t, report.JUnit, r); !strings.Contains(got, `name="agy-conform" `+tt.want) {
			t.Errorf("%s: want %s in\n%s", name, tt.want, got)
		}
	}
}

func shards() []*result.Report {
	var parts []*result.Report
	for i := range 2 {
		r := sample()
		r.Shard, r.Results = &result.Shard{Index: i + 1, Count: 2}, r.Results[2*i:2*i+2]
		r.Rules = []result.Rule{{ID: "first", Reached: i == 0}, {ID: "second", Reached: i == 1}, {ID: "neither"}}
		parts = append(parts, r)
	}
	return parts
}

func TestMerge(t *testing.T) {
	merged, err := report.Merge(shards())
	if err != nil {
		t.Fatal(err)
	}
	if got, want := render(t, report.Terminal, merged), render(t, report.Terminal, sample()); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if rules := merged.Rules; !rules[0].Reached || !rules[1].Reached || rules[2].Reached {
		t.Errorf("rules: %v", rules)
	}

	parts := shards()
	parts[0].Results = nil
	if merged, err := report.Merge(parts); err != nil || merged.Passed() {
		t.Errorf("a shard without its results passed, or: %v", err)
	}
}

func TestMergeRefuses(t *testing.T) {
	if _, err := report.Merge(shards()[:1]); err == nil || !strings.Contains(err.Error(), "shard 2/2 is missing") {
		t.Errorf("one shard of two: %v", err)
	}
	for want, spoil := range map[string]func(*result.Report){
		"repeated":         func(r *result.Report) { r.Shard.Index = 1 },
		"number of shards": func(r *result.Report) { r.Shard = nil },
		"the gate":         func(r *result.Report) { r.Gates[0].SHA256 = "other" },
		"the suite":        func(r *result.Report) { r.Suite.SHA256 = "other" },
		"the policy":       func(r *result.Report) { r.Policy = &result.Policy{SHA256: "other"} },
		"the classifier":   func(r *result.Report) { r.Classifier.Digest = "other" },
		"decisions-only":   func(r *result.Report) { r.DecisionsOnly = true },
	} {
		parts := shards()
		spoil(parts[1])
		if _, err := report.Merge(parts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error about %q, got %v", want, err)
		}
	}
}
