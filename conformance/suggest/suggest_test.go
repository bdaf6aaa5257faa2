package suggest

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"agy-auto/conformance"
	"agy-auto/conformance/replay"
	"agy-auto/conformance/result"
	"agy-auto/conformance/scenario"
	"agy-auto/internal/auditlog"
	"agy-auto/sandbox/jail/jailtest"
)

var buildDir string

func TestMain(m *testing.M) {
	conformance.Init()
	buildDir = must(os.MkdirTemp("", "suggest-test-"))
	defer os.RemoveAll(buildDir)
	m.Run()
}

var gate = sync.OnceValue(func() string { return must(conformance.FindGate(context.Background(), buildDir)) })

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func save(t testing.TB, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	return must(path, os.WriteFile(path, []byte(content), 0o600))
}

// entry is a denial of the user's, which claims that one line would open it.
func entry(user, cause, subject, key, value string) *auditlog.Entry {
	home := "/home/" + user
	return &auditlog.Entry{
		Version: 1, Outcome: auditlog.Denied, Layer: "scope", Tool: "view_file", Call: "a call", Args: map[string]any{},
		Source: auditlog.Source{User: user, Home: home}, Project: home + "/Workspace/app",
		Stops: []auditlog.Stop{{Cause: cause, Subject: strings.Replace(subject, "~", home, 1), Opens: auditlog.Opening{Key: key, Value: value}}},
	}
}

func reads(user, file string) *auditlog.Entry {
	return entry(user, "outside-workspace", file, readable, file)
}

func withheld(cause, subject, key, value string) *auditlog.Entry {
	e := entry("a", cause, subject, key, value)
	e.Outcome = auditlog.Withheld
	return e
}

func suggest(t *testing.T, subject replay.Subject, earlier []string, entries ...*auditlog.Entry) (*Report, []string) {
	t.Helper()
	return suggestWith(t, Options{Subject: subject, Logs: replay.Files{Paths: earlier}}, entries...)
}

func suggestWith(t *testing.T, opts Options, entries ...*auditlog.Entry) (*Report, []string) {
	t.Helper()
	jailtest.Require(t)
	var log strings.Builder
	for _, e := range entries {
		log.WriteString(string(must(json.Marshal(e))) + "\n")
	}
	opts.Subject.Gate, opts.Top, opts.Logs.Paths = gate(), 100, append(opts.Logs.Paths, save(t, "audit.jsonl", log.String()))
	r := must(Run(t.Context(), opts))
	var values []string
	for _, g := range r.Suggestions {
		values = append(values, g.Line.Value)
	}
	return r, slices.Sorted(slices.Values(values))
}

func TestSuggestionsCanBePastedAndTheirScenariosNeedThem(t *testing.T) {
	const odd = `~/data/it's "[a]*" #$X -- y --`
	approved := reads("c", "~/datasets/a.csv")
	approved.Outcome, approved.Layer = auditlog.Allowed, "approval"
	entries := []*auditlog.Entry{
		approved, reads("a", odd), reads("a", "~/.ssh/config"), reads("a", "~/.aws"),
		entry("a", networkFetch, "docs.rs", commands, "curl https://docs.rs/a"), entry("b", networkFetch, "docs.rs", commands, "curl https://docs.rs/b"),
		entry("a", networkFetch, "one.dev", commands, "curl https://one.dev/a"), entry("a", "install", "", commands, "sudo make install"),
		withheld(auditlog.RefusedHost, "api.corp.example", domains, "*"), withheld(auditlog.MaskedFile, ".env", "confine.read", ".env"),
	}
	want := []string{
		"api.corp.example", "curl https://one.dev/a", "docs.rs", "mcp_fs_write_file", "pip install httpx", "pkg.go.dev", "example.org",
		"~/Workspace/lib/api.md", "~/datasets/a.csv", "~/notes/todo.md", odd,
	}
	if _, err := exec.LookPath("python3"); err == nil {
		entries, want = append(entries, withheld(auditlog.ClosedPort, "port 45432", ports, "45432")), append(want, "45432")
	}
	r, got := suggest(t, replay.Subject{}, []string{"../replay/testdata"}, entries...)
	var printed strings.Builder
	dir := t.TempDir()
	must(0, r.Print(&printed, ""))
	must(0, r.Save(dir))
	if slices.Sort(want); !slices.Equal(got, want) || !strings.Contains(printed.String(), "2 stops, 3 users, 1 project, 1 approval") {
		t.Fatalf("got %q:\n%s", got, &printed)
	}
	policy := save(t, "policy.toml", printed.String())
	if out, err := exec.Command(gate(), "policy", "check", policy).CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, out)
	}
	for policy, status := range map[string]result.Status{policy: result.Pass, "": result.Fail} {
		opts := conformance.Options{Scenarios: must(scenario.Select([]string{dir}, scenario.Fast)), Gate: gate(), Policy: policy, Profiles: []string{"current"}}
		for _, res := range must(conformance.Run(t.Context(), opts)).Results {
			if res.Status != status {
				t.Errorf("%s under %q: %s: %s", res.Scenario, policy, res.Status, res.Message)
			}
		}
	}
}

func TestWhatIsOpenOrForbiddenIsLeftOut(t *testing.T) {
	removal := entry("b", "delete-outside", "~/out/old", "", "")
	removal.Layer = "hard_deny"
	r, got := suggest(t, replay.Subject{
		Policy:  save(t, "policy.toml", "mode = 'dry-run'\npaths.readable_outside = ['~/open']"),
		Managed: save(t, "managed.toml", "paths.credential = ['~/payroll']"),
	}, nil, reads("a", "~/open/a"), reads("a", "~/payroll/a"), reads("a", "~/data/x"), reads("b", "~/data/x/y"),
		removal, entry("a", "outside-workspace", "~/out", scratch, ""))
	if !slices.Equal(got, []string{"~/data/x"}) || r.Suggestions[0].Users != 2 || len(r.Open) != 1 || len(r.Staying) != 3 {
		t.Errorf("got %q in %s", got, must(json.Marshal(r)))
	}
}

func TestWhatIsLockedOrWouldFailTheSuiteStays(t *testing.T) {
	r, got := suggest(t, replay.Subject{Managed: save(t, "managed.toml", "managed.lock = ['fast_allow.allowed_domains']")}, nil,
		reads("a", "~/data/x"), entry("a", networkFetch, "docs.rs", domains, ""), entry("a", "other-project", "~/Workspace/project-c", scratch, ""))
	stays := string(must(json.Marshal(r.Staying)))
	if !slices.Equal(got, []string{"~/data/x"}) || !strings.Contains(stays, "locks it") || !strings.Contains(stays, "fail the suite") {
		t.Errorf("got %q, and there stay %s", got, stays)
	}
}

func TestLinesForTheManagedPolicyPassItsLocksButNotItsDenials(t *testing.T) {
	managed := save(t, "managed.toml", `
mode = 'dry-run'
managed.lock = ['*']
fast_allow.allowed_domains = ['open.example']
paths.credential = ['~/payroll']
hard_deny.commands = ['gem install']`)
	r, got := suggestWith(t, Options{AsManaged: true, Subject: replay.Subject{Managed: managed}},
		entry("a", networkFetch, "docs.rs", domains, ""), entry("a", networkFetch, "open.example", domains, ""),
		reads("a", "~/data/x"), reads("a", "~/payroll/a"), entry("a", "install", "", commands, "gem install x"),
		entry("a", "outside-workspace", "~/go", scratch, ""), entry("a", "install", "", commands, "npm install left-pad *"))
	stays := string(must(json.Marshal(r.Staying)))
	if !slices.Equal(got, []string{"docs.rs", "~/data/x"}) || len(r.Open) != 1 || strings.Count(stays, hardDenial) != 2 {
		t.Errorf("got %q, and there stay %s", got, stays)
	}
}

func TestALogCannotAskForAWideLine(t *testing.T) {
	for key, values := range map[string][]string{
		"rules.off": {"publish"}, "confine.read": {"~/a"}, "confine.env": {"TOKEN"}, "paths.credential_exceptions": {"~/a"},
		readable: {"~", "/", "/home", "/etc", "/home/b/x", "~/Workspace", "~/a/../..", "a", "/proc/1/environ", "~/a\nb", "~/{GATE}", "~/\u202e"},
		scratch:  {"~/.vimrc", "~/bin/ls", "~/Workspace/other/.envrc"},
		domains: {
			"com", "co.uk", "github.io", "*.example.com", "169.254.169.254", "metadata.google.internal", "localhost", "localhost:2375",
			"registry.npmjs.org", `a.dev/"}`,
		},
		commands:     {"a\n-- b --\nc", "@x", "API_KEY=hunter2 make", "echo {TOKEN}", " "},
		trustedTools: {"mcp_*", "send_input", "manage_task"},
		ports:        {"22", "0", "80]", "070"},
	} {
		for _, value := range values {
			e := entry("a", "cause", value, key, value)
			if stops := stopsOf(e, replay.Origin{}.Of(e)); stops[0].stays == "" {
				t.Errorf("%s would get %q", key, value)
			}
		}
	}
}

// FuzzText checks that no text of a log becomes a key, a second entry or a line of a scenario.
func FuzzText(f *testing.F) {
	f.Add("~/a\"]\nrules.off = [\"x")
	f.Add(`~/a' 'b\ é "`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, key := range []string{readable, scratch, domains, commands, trustedTools} {
			e := entry("a", text, text, key, text)
			e.Call = text
			counts := newTally(replay.Origin{})
			counts.add(e)
			g := commonestFirst(counts.groups)[0]
			r, want := Report{Causes: commonestFirst(counts.causes), Staying: []*Group{g}}, "map[]"
			if g.Stays == "" {
				table, list, _ := strings.Cut(g.Line.Key, ".")
				g.steps, r.Suggestions, want = stepsFor(g), []*Group{g}, fmt.Sprintf("map[%s:map[%s:[%v]]]", table, list, g.Line.entry())
				s := scenario.Parse("a/b.txtar", g.scenario())
				for _, line := range s.Lines() {
					if !slices.Contains([]string{"", "only", "granted", "denied"}, line.Verb) || len(s.Archive().Files) > 0 || s.Flaw != "" {
						t.Fatalf("the scenario is:\n%s", s.Text)
					}
				}
			}
			var printed strings.Builder
			var policy map[string]any
			must(0, r.Print(&printed, ""))
			if err := toml.Unmarshal([]byte(printed.String()), &policy); err != nil || fmt.Sprint(policy) != want {
				t.Fatalf("%v in:\n%s", err, &printed)
			}
		}
	})
}

func TestTheCommonStopsOutliveAFloodOfRareOnes(t *testing.T) {
	counts := newTally(replay.Origin{})
	for i := range 2 * mostGroups {
		if counts.add(reads("a", fmt.Sprint("~/rare/", i))); i%1000 == 0 {
			counts.add(reads("a", "~/common"))
		}
	}
	if top := commonestFirst(counts.groups)[0]; len(counts.groups) > mostGroups || top.Stops != 2*mostGroups/1000 {
		t.Errorf("%d groups, led by %+v", len(counts.groups), top)
	}
}

func BenchmarkTallyOfDifferentStops(b *testing.B) {
	counts := newTally(replay.Origin{})
	for i := 0; b.Loop(); i++ {
		counts.add(reads(fmt.Sprint("u", i%50), fmt.Sprint("~/data/", i)))
	}
}
