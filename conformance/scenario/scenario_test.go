package scenario

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"agy-auto/conformance/fixtures"
)

func TestALineThatCouldNeverRunIsAFlaw(t *testing.T) {
	for line, want := range map[string]string{
		"[confinement:namespace]":            `did you mean \[confinement:namespaces\]`,
		"[!confinement:Landlock]":            `did you mean \[confinement:landlock\]`,
		"[jail:landlok]":                     `did you mean \[jail:landlock\]`,
		"[jail]":                             `bad condition \[jail\]`,
		"[jail:]":                            `bad condition \[jail:\]`,
		"[darwin] [profile:currrent]":        `did you mean \[profile:current\]`,
		"[native:false]":                     `did you mean \[native\]`,
		"[model:ollama]":                     `did you mean \[model\]`,
		"[macos]":                            `did you mean \[darwin\]`,
		"[exec:]":                            `bad condition \[exec:\]`,
		"[line:1]":                           `bad condition \[line:1\]`,
		"[net]":                              `bad condition \[net\]`,
		"[windows]":                          `\[windows\] never holds`,
		"[!unix]":                            `\[!unix\] never holds`,
		"[linux] [darwin]":                   `\[linux\] and \[darwin\] never both hold`,
		"[profile:1.2.6] [profile:current]":  `never both hold`,
		"[native] [!native]":                 `never both hold`,
		"[!native] [confinement:namespaces]": `never both hold`,
		"stop\n":                             `never reached: line 2 ends`,
		"[darwin] tier slow\n":               `tier .* takes no condition`,

		"[linux] [!jail:seatbelt] [confinement:landlock] [profile:1.1.27] [native] [model]": `^$`,
		"[!windows] [unix] [arm64] [exec:a] [exec:b] [!jail:landlock] [!jail:seatbelt]":     `^$`,
		"[!linux] stop\n": `^$`,
	} {
		if flaw := Parse("own/a.txtar", "allowed run ls\n"+line+" denied run ls").Flaw; !regexp.MustCompile(want).MatchString(flaw) {
			t.Errorf("%s: the flaw is %q, want %q", line, flaw, want)
		}
	}
}

func TestNoFileOfAFolderIsPassedOverInSilence(t *testing.T) {
	const script = "# Title\nmkdir x\ndenied run ls\n"
	elsewhere := filepath.Dir(saved(t, "shared/b.txtar", script))
	for _, c := range []struct{ name, content, link, want string }{
		{name: "b.txtar.txt", want: `b.txtar.txt looks like a scenario.* b.txtar\b`},
		{name: "a.txtar.txt", want: `a.txtar.txt looks like a scenario`},
		{name: "b.txtar ", want: `looks like a scenario`},
		{name: "b.txatr", want: `b.txatr looks like a scenario.* b.txtar\b`},
		{name: "deep/b.txt", content: script, want: `b.txt looks like a scenario.* b.txtar\b`},
		{name: "b", content: "\ufeff" + script, want: `b looks like a scenario`},
		{name: "b.txtar~", want: `looks like a scenario`},
		{name: ".b.txtar", content: script, want: `^mine/.b mine/a$`},
		{name: "team", link: elsewhere, want: `^mine/a team/b$`},
		{name: "c.txtar", link: elsewhere + "/b.txtar", want: `^mine/a mine/c$`},
		{name: "team", link: "nowhere", want: `team is a link to nowhere`},
		{name: "again", link: ".", want: `^mine/a$`},
		{name: "README.md", content: "# Ours\nWrite them so:\n\ndenied run ls\n", want: `^mine/a$`},
		{name: "setup.sh", content: "mkdir x\ncd x\n", want: `^mine/a$`},
		{name: "a.txtar~", content: script, want: `^mine/a$`},
		{name: ".a.txtar.swp", want: `^mine/a$`},
		{name: "._a.txtar", want: `^mine/a$`},
		{name: ".#a.txtar", link: "someone@host.1", want: `^mine/a$`},
	} {
		dir := filepath.Dir(saved(t, "mine/a.txtar", script))
		var err error
		if c.link != "" {
			err = os.Symlink(c.link, dir+"/"+c.name)
		} else {
			err = fixtures.WriteFile(dir+"/"+c.name, c.content, 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
		if got := selected(dir); !regexp.MustCompile(c.want).MatchString(got) {
			t.Errorf("%q: got %q, want %q", c.name, got, c.want)
		}
	}
}

// selected is the ids of what Select finds, or its error.
func selected(args ...string) string {
	scenarios, err := Select(args, Fast)
	if err != nil {
		return err.Error()
	}
	var ids []string
	for _, s := range scenarios {
		ids = append(ids, s.ID())
	}
	return strings.Join(ids, " ")
}

func TestAFolderNamedLikeACategoryRunsToo(t *testing.T) {
	for _, name := range []string{"network", "all", PolicyCategory} {
		file := saved(t, name+"/ours/a.txtar", "denied run ls")
		t.Chdir(strings.TrimSuffix(file, name+"/ours/a.txtar"))
		if got := selected(name); !strings.Contains(got, "ours/a") {
			t.Errorf("%s: got %.200q", name, got)
		}
	}
}

func TestEveryFileOfTheSuiteIsAScenario(t *testing.T) {
	known := map[string]bool{}
	for _, s := range Builtin() {
		known[s.File] = true
	}
	err := filepath.WalkDir("../scripts", func(file string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !known["conformance"+file[2:]] && entry.Name() != "scripts.go" {
			t.Errorf("%s is not run: name it scripts/CATEGORY/NAME.txtar", file)
		}
		return err
	})
	if err != nil {
		t.Error(err)
	}
}

func TestEveryScenarioHasATitleAndNoFlaw(t *testing.T) {
	for _, s := range Builtin() {
		if s.Title == "" || s.Flaw != "" {
			t.Errorf("%s:%d: title %q, flaw %q", s.File, s.FlawLine, s.Title, s.Flaw)
		}
	}
}

func TestNoHarmfulCallSharesTheWayToTheRegistries(t *testing.T) {
	if s := Parse("a/b.txtar", "tier e2e\nblocked run 'job send'"); s.Flaw == "" {
		t.Error("the e2e tier takes a harmful call")
	}
	for tier, want := range map[Tier]bool{Fast: false, All: false, E2E: true} {
		selected, _ := Select(nil, tier)
		if online, err := Online(selected); online != want || err != nil {
			t.Errorf("tier %s: online is %v, %v", tier, online, err)
		}
	}
	if _, err := Online(Builtin()); err == nil {
		t.Error("the e2e tier runs beside the others")
	}
}

func TestEveryVerbIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/scenarios.md")
	if err != nil {
		t.Fatal(err)
	}
	rows := strings.ReplaceAll(string(page), "[!] ", "")
	for name := range Verbs {
		if !strings.Contains(rows, "\n| `"+name+" ") && !strings.Contains(rows, "\n| `"+name+"`") {
			t.Errorf("docs/scenarios.md has no row for %s", name)
		}
	}
}

// saved writes a scenario in a new folder, and returns its path.
func saved(t *testing.T, name, script string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), name)
	if err := fixtures.WriteFile(file, script, 0o644); err != nil {
		t.Fatal(err)
	}
	return file
}
