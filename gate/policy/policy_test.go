package policy

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"agy-auto/internal/agy"
)

const sample = `version = 1
mode = "dry-run"

[workspace]
roots = ["~/code"]
shared = [
  "$HOME/code/.env.local", # a comment
  "~/code/café/",
]

[classifier]
timeout_s = 2.5
thresholds = { safe = 0.9 }

[[hard_deny.command_patterns]]
name = "terraform"
args = '\bdestroy\b'
match = ["terraform destroy"]

[[hard_deny.command_patterns]]
name = "kubectl"
`

func write(t *testing.T, file, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func newWhere(t *testing.T) Where {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	home := agy.Home(dir + "/a [home]")
	return Where{Home: home, Projects: []string{home.Join("Workspace/a")}, Artifacts: home.AppDir() + "/brain/mine"}
}

func load(t *testing.T, where Where) *Policy {
	t.Helper()
	p, err := Load(where)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestParseKeepsValuesAndLines(t *testing.T) {
	p, err := Parse("p.toml", []byte(sample))
	if err != nil {
		t.Fatal(err)
	}
	patterns := p.HardDeny.CommandPatterns
	if p.Mode != DryRun || p.Classifier.TimeoutS != 2.5 || p.Classifier.Thresholds.Safe != 0.9 ||
		!slices.Equal(p.Workspace.Roots, []string{"~/code"}) || !slices.Equal(p.Workspace.Shared, []string{"~/code/.env.local", "~/code/café"}) ||
		len(patterns) != 2 || patterns[0].Args != `\bdestroy\b` || patterns[1].Origin.Line != 20 {
		t.Errorf("got %+v", p)
	}
	if got := p.Origin("workspace.shared", "~/code/café").String(); got != "p.toml:8" {
		t.Errorf("origin %s", got)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean, _ := Parse("p", []byte(sample))
	for name, text := range map[string]string{
		"CRLF and BOM":     "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"),
		"no last newline":  strings.TrimSpace(sample),
		"a shouted choice": strings.Replace(sample, "dry-run", " Dry-Run", 1),
	} {
		if got, err := Parse("p", []byte(text)); err != nil || !reflect.DeepEqual(got.Values(), clean.Values()) ||
			!slices.EqualFunc(got.Settings, clean.Settings, func(a, b Setting) bool { return a.Origin == b.Origin }) {
			t.Errorf("%s: got %+v, %v", name, got.Values(), err)
		}
	}
}

func TestErrorsNameTheLineAndTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"\n[workspace]\nroot = []":                   "p:3: unknown key workspace.root; did you mean workspace.roots?",
		"[audit]\nmode = 'enforce'":                  "p:2: unknown key audit.mode; did you mean mode?",
		"[Workspace]":                                "p:1: unknown table [Workspace]; did you mean [workspace]?",
		"mode = 'enforce'\nmode = 'dry-run'":         "p:2: mode is set twice",
		"mode = 'off'":                               `p:1: mode must be one of enforce, dry-run, not "off"`,
		"\n\nmode = enforce":                         "p:3: ",
		"mode = [":                                   "p:1: ",
		"paths.credential = '*.key'":                 "must be a list",
		"paths.credential = ['']":                    "none of them empty",
		"paths.credential = ['[a']":                  "not a valid glob",
		"paths.credential = ['$XDG/a']":              "only ~ and $HOME",
		"rails.frozen = ['../a']":                    "must lie in the project",
		"fast_allow.allowed_domains = ['https://a']": "not a host name",
		"classifier.timeout_s = 30":                  "a number from 0.01 to 25",
		"classifier.timeout_s = nan":                 "a number from",
		"audit.log_lines = 1.5":                      "whole number",
		"version = 2":                                "reads policy version 1",
		"[hard_deny.command_patterns]":               "double brackets",
		"[[hard_deny.command_patterns]]\nargs = 'a'": "p:1: a command pattern needs the name",
		"hard_deny.command_patterns = [{nam = 'a'}]": "did you mean name?",
	} {
		if _, err := Parse("p", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestLayersAddToListsAndReplaceTheRest(t *testing.T) {
	where := newWhere(t)
	where.Extra = where.Home.Join("extra.toml")
	if _, err := Load(where); err == nil || !strings.Contains(err.Error(), agy.EnvPolicy) {
		t.Errorf("a missing extra file gave %v", err)
	}
	write(t, where.Home.PolicyFile(), "hard_deny.commands = ['a']\naudit.log_lines = 5")
	write(t, where.Extra, "hard_deny.commands = ['b']\naudit.log_lines = 7")
	if p := load(t, where); !slices.Equal(p.HardDeny.Commands, []string{"a", "b"}) || p.Audit.LogLines != 7 {
		t.Errorf("got %+v", p)
	}
}

func TestAProjectOnlyTightensUntilTrusted(t *testing.T) {
	const text = `mode = "dry-run"
workspace.roots = ["/"]
rails.frozen = ["tests"]
approval.channel = "terminal"
classifier = { endpoint = "http://x", thresholds = { safe = 0.1, on_task = 0.99 } }
`
	where := newWhere(t)
	file := filepath.Join(where.Projects[0], ProjectFile)
	write(t, file, text)
	want := Default()
	want.Rails.Frozen, want.Approval.Channel, want.Classifier.Thresholds.OnTask = []string{"tests"}, "terminal", 0.99
	got := load(t, where)
	if want.Files, want.Settings = got.Files, got.Settings; !reflect.DeepEqual(got, want) {
		t.Errorf("untrusted: got %+v", got)
	}
	if err := Trust(where.Home, got.Files[0]); err != nil {
		t.Fatal(err)
	}
	if load(t, where).Mode != DryRun {
		t.Error("trust had no effect")
	}
	write(t, file, text+"# edited\n")
	if load(t, where).Mode != Enforce {
		t.Error("trust outlived an edit")
	}
}

func TestAddKeepsTheRestOfTheFile(t *testing.T) {
	for before, want := range map[string]string{
		"":                                      "[tools]\nallow = [\"a\\\"b\"]\n",
		"mode = 'enforce' # hi":                 "mode = 'enforce' # hi\n[tools]\nallow = [\"a\\\"b\"]\n",
		"\ufeff[tools] # hi\r\n[audit]\r\n":     "\ufeff[tools] # hi\r\nallow = [\"a\\\"b\"]\r\n[audit]\r\n",
		"[tools]\nallow = [ # hi\n  'x',\n]\n":  "[tools]\nallow = [\"a\\\"b\",  # hi\n  'x',\n]\n",
		"tools.allow = []":                      "tools.allow = [\"a\\\"b\"]",
		"[tools]\nallow = ['x', 'a\"b'] # hi\n": "[tools]\nallow = ['x', 'a\"b'] # hi\n",
	} {
		file := t.TempDir() + "/p.toml"
		write(t, file, before)
		err := Add(file, "tools", "allow", `a"b`)
		if got, _ := os.ReadFile(file); err != nil || string(got) != want {
			t.Errorf("%q: got %q, %v", before, got, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Add("hard_deny = { command_patterns = [{name = 'a'}], commands = ['b'] }")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := Parse("p", []byte(text)); err != nil && !strings.HasPrefix(err.Error(), "p:") {
			t.Errorf("the error names no line: %v", err)
		}
	})
}
