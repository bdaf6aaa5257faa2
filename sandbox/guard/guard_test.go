package guard

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"agy-auto/internal/git"
)

func TestGuard(t *testing.T) {
	const repo = `mkdir -p .git/hooks .git/modules/lib/x; echo ok >.git/hooks/pre-push; touch .git/HEAD .git/modules/lib/x/HEAD; printf '[core]\n\tpager = less\n' >.git/config`
	items := []Item{{Name: ".git", Kind: Repository}, {Name: ".agents", Kind: Unchanged}, {Name: "ci/rules.md", Kind: Absent}}
	for name, c := range map[string]struct {
		before, during, after string
		notes                 int
	}{
		"harmless settings": {repo, `printf '[branch "b"]\n\tremote = origin\n' >>.git/config; touch .git/hooks/a.sample`, "grep -q origin .git/config", 0},
		"changed hook":      {repo, "echo evil >.git/hooks/pre-push", "grep -q ok .git/hooks/pre-push && grep -q evil .git/held-*/pre-push", 1},
		"submodule":         {repo, "printf '[core]\nfsmonitor=x' >.git/modules/lib/x/config", "! grep -q fsmonitor .git/modules/lib/x/config", 1},
		"key after header":  {repo, "echo '[core] fsmonitor = x' >>.git/config", "! grep -q fsmonitor .git/config && grep -q pager .git/config", 1},
		"continued line":    {repo, `printf '[alias]\n[user]\nname = a\\\n' >>.git/config`, "! grep -q alias .git/config", 1},
		"remote as a URL":   {repo, `printf '[branch "b"]\nremote = host:x\n' >>.git/config`, "! grep -q host .git/config", 1},
		"config as a link":  {repo, "mv .git/config c; ln -s ../c .git/config", "[ ! -L .git/config ]", 1},
		"new repository":    {"", `mkdir .git; printf '[core]\nbare = false\nfsmonitor = x\n' >.git/config`, "grep -q bare .git/config && ! grep -q fsmonitor .git/config", 1},
		"new pointer":       {"", "echo 'gitdir: x' >.git", "[ ! -e .git ]", 1},
		"link out":          {"mkdir .agents ../out; echo a >.agents/f", "rm -r .agents; ln -s ../out .agents", `[ -f .agents/f -a ! -L .agents -a ! -e ../out/f ]`, 1},
		"pipe":              {"mkdir .agents; echo a >.agents/f", "rm .agents/f; mkfifo .agents/f", "grep -q a .agents/f", 1},
		"locked in":         {"", "mkdir .agents ci; touch ci/RULES.md; chmod 0 ci .", "[ ! -e .agents -a ! -e ci/RULES.md ]", 2},
		"approved":          {"", "mkdir -p .agents/rules; echo a >.agents/rules/approved.md", "grep -q a .agents/rules/approved.md", 0},
		"beside approved":   {"", "mkdir -p .agents/rules; echo a | tee .agents/rules/approved.md >.agents/b", "grep -q a .agents/rules/approved.md && [ ! -e .agents/b ]", 1},
		"already there":     {"mkdir ci; touch ci/Rules.md", "true", "[ -e ci/Rules.md ]", 0},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir() + "/project"
			run := func(script string) {
				t.Helper()
				if out, err := exec.Command("sh", "-ec", `mkdir -p "$0"; cd "$0"; `+script, dir).CombinedOutput(); err != nil {
					t.Fatalf("%s: %a %s", script, err, out)
				}
			}
			run(c.before)
			for i := range items {
				items[i].Base = dir
			}
			first, err := Watch(items, nil)
			if err != nil {
				t.Fatal(err)
			}
			record := first.Record()
			first.Close()
			g, err := Resume(record, func(path string) bool { return path == dir+"/.agents/rules/approved.md" })
			if err != nil {
				t.Fatal(err)
			}
			g.timer.Stop()
			run(c.during)
			g.Sweep(func(string) bool { return false })
			if notes := g.Close(); len(notes) != c.notes || strings.Contains(strings.Join(notes, ""), "could not") {
				t.Errorf("notes: %q", notes)
			}
			run(c.after)
		})
	}
}

// Git must find nothing but harmless keys in what is kept of a new configuration.
func FuzzRepairConfig(f *testing.F) {
	for _, seed := range []string{
		"[core]\nbare = false\npager = x", "[core] pager = x", "[user]\nname = \"a\\\n[core]\npager=x", "[user]\nname = a\rpager = x",
		"\ufeff[core]\npager = x", "[user \"x]\nname = a", "[core.x]\nbare = 1", "[branch \"a\"]\nmerge = x\n[alias \"a\"]\nmerge = !x",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, config string) {
		kept := repairConfig(nil, tree{"config": {0o644, config}})["config"].text
		cmd := exec.Command("git", "config", "--file", "-", "--list", "--name-only", "-z")
		cmd.Stdin, cmd.Dir = strings.NewReader(kept), os.TempDir()
		keys, _ := cmd.Output() // What git refuses, it does not obey.
		for key := range strings.FieldsFuncSeq(string(keys), func(r rune) bool { return r == 0 }) {
			if !git.Key(key).Is(git.Routine) {
				t.Errorf("%q keeps %q", config, key)
			}
		}
	})
}
