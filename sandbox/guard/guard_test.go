package guard

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"agy-auto/internal/git"
)

func shell(t *testing.T, dir, script string) {
	t.Helper()
	if out, err := exec.Command("sh", "-ec", `mkdir -p "$0"; cd "$0"; `+script, dir).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v %s", script, err, out)
	}
}

func never(string) bool { return false }

func TestGuard(t *testing.T) {
	const repo = `mkdir -p .git/hooks .git/modules/lib/x; echo ok >.git/hooks/pre-push; touch .git/HEAD .git/modules/lib/x/HEAD
		printf '[core]\n\tpager = less\n[remote "origin"]\n\turl = h:a\n' >.git/config`
	const hooks, policy = "mkdir .agents ../out; echo a >.agents/hooks.json", "mkdir .agents; echo a >.agents/agy-auto.toml"
	set := func(settings ...string) string {
		return "git config -f .git/config " + strings.Join(settings, "; git config -f .git/config ")
	}
	for name, c := range map[string]struct {
		before, during, after string
		changes               int
	}{
		"harmless settings": {repo, set("branch.b.remote origin", "pull.rebase true", "alias.st status", "remote.b.url h:b"), "grep -q h:b .git/config", 0},
		"beside a harmful":  {repo, set("pull.rebase true", "core.pager x"), "grep -q rebase .git/config; grep -q less .git/config", 1},
		"changed remote":    {repo, set("remote.origin.url h:b"), "grep -q h:a .git/config; grep -qr h:b ../store", 1},
		"tracks new remote": {repo, set("remote.b.url h:b", "branch.main.remote b"), "! grep -q main .git/config", 1},
		"remote helper":     {repo, set("remote.b.url ext::x", "remote.c.url x://y", "remote.d.url ./d"), "[ $(grep -c url .git/config) = 1 ]", 1},
		"shell alias":       {repo, set("alias.st '!x'", "alias.r 'rebase -x y'"), "! grep -q alias .git/config", 1},
		"sample":            {repo, "touch .git/hooks/a.sample", "[ -e .git/hooks/a.sample ]", 0},
		"changed hook":      {repo, "echo evil >.git/hooks/pre-push", "grep -q ok .git/hooks/pre-push; grep -q evil ../store/*/.git/hooks/pre-push", 1},
		"hooks as a link":   {repo, "mv .git/hooks h; ln -s ../h .git/hooks", "[ ! -L .git/hooks -a -f .git/hooks/pre-push ]", 1},
		"submodule":         {repo, "printf '[core]\nfsmonitor=x' >.git/modules/lib/x/config", "! grep -q fsmonitor .git/modules/lib/x/config", 1},
		"key after header":  {repo, "echo '[core] fsmonitor = x' >>.git/config", "! grep -q fsmonitor .git/config && grep -q pager .git/config", 1},
		"continued line":    {repo, `printf '[alias]\n[user]\nname = a\\\n' >>.git/config`, "! grep -q alias .git/config", 1},
		"remote as a URL":   {repo, `printf '[branch "b"]\nremote = host:x\n' >>.git/config`, "! grep -q host .git/config", 1},
		"config as a link":  {repo, "mv .git/config c; ln -s ../c .git/config", "[ ! -L .git/config ]", 1},
		"new repository":    {"", `mkdir .git; printf '[core]\nbare = false\nfsmonitor = x\n' >.git/config`, "grep -q bare .git/config && ! grep -q fsmonitor .git/config", 1},
		"new pointer":       {"", "echo 'gitdir: x' >.git", "[ ! -e .git ]", 1},
		"link out":          {hooks, "rm -r .agents; ln -s ../out .agents", `[ -f .agents/hooks.json -a ! -L .agents -a ! -e ../out/hooks.json ]`, 1},
		"new link":          {"", "mkdir x; ln -s x .agents", "[ ! -L .agents ]", 1},
		"pipe":              {hooks, "rm .agents/hooks.json; mkfifo .agents/hooks.json", "grep -q a .agents/hooks.json", 1},
		"removed hooks":     {hooks, "rm -r .agents", "grep -q a .agents/hooks.json", 1},
		"locked in":         {"", "mkdir .agents; touch .agents/Hooks.json; chmod 0 .agents .", "[ ! -e .agents/Hooks.json ]", 1},
		"rules":             {"", "mkdir -p .agents/rules .agents/plugins; touch .agents/rules/a .agents/plugins/b", "[ -e .agents/rules/a -a ! -e .agents/plugins ]", 1},
		"new policy":        {"", policy, "grep -q a .agents/agy-auto.toml", 0},
		"longer policy":     {policy, "echo b >>.agents/agy-auto.toml", "grep -q b .agents/agy-auto.toml", 0},
		"other policy":      {policy, "echo b >.agents/agy-auto.toml", "grep -q a .agents/agy-auto.toml; grep -qr b ../store", 1},
	} {
		t.Run(name, func(t *testing.T) {
			top := t.TempDir()
			g, dir := Guard{Store: top + "/store"}, top+"/project"
			shell(t, dir, c.before)
			g.Keep(Watch{Base: dir, Name: ".git", Kind: Repository})
			g.Keep(Watch{Base: dir, Name: ".agents", Kind: AgyDir})
			shell(t, dir, c.during)
			changes := g.Check(never, false)
			if len(changes) != c.changes || slices.ContainsFunc(changes, func(c Change) bool { return c.Err != nil }) {
				t.Errorf("changes: %+v", changes)
			}
			if again := g.Check(never, false); len(again) > 0 {
				t.Errorf("a second check changes %+v", again)
			}
			shell(t, dir, c.after)
		})
	}
}

func TestNothingIsLostWhereARenameCannotReachTheStore(t *testing.T) {
	elsewhere, err := os.MkdirTemp("/dev/shm", "store") //nolint:usetesting // It must be on another file system.
	if err != nil {
		t.Skip(err)
	}
	defer os.RemoveAll(elsewhere)
	for store, keptIn := range map[string]string{elsewhere: elsewhere, os.DevNull + "/no-room": "/.git/"} {
		g, dir := Guard{Store: store}, t.TempDir()
		shell(t, dir, "mkdir .git")
		g.Keep(Watch{Base: dir, Name: ".agents", Kind: AgyDir})
		shell(t, dir, "mkdir -p .agents/plugins/a; echo mine >.agents/plugins/a/hooks.json")
		changes := g.Check(never, false)
		if len(changes) != 1 || changes[0].Err != nil || !strings.Contains(changes[0].Kept, keptIn) {
			t.Fatalf("changes: %+v", changes)
		}
		shell(t, dir, `grep -q mine "`+changes[0].Kept+`/a/hooks.json"; [ "$(find . -path ./.git -prune -o -type f -print)" = "" ]`)
	}
}

// A limit on the size of files stands in for a full disk: nothing can grow.
func TestOverwriteLeavesAConfigurationWhole(t *testing.T) {
	const old = "[core]\n\tbare = false\n\tpager = x\n"
	name := t.TempDir() + "/config"
	var limit syscall.Rlimit
	if err := errors.Join(os.WriteFile(name, []byte(old), 0o600), syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit)); err != nil {
		t.Fatal(err)
	}
	for _, step := range [][2]string{{old + "[pull]\n\trebase = true\n", old}, {"[core]\n", "[core]\n"}} {
		config, err := os.OpenFile(name, os.O_WRONLY, 0)
		if err := errors.Join(err, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: uint64(len(old)) + 4, Max: limit.Max})); err != nil {
			t.Fatal(err)
		}
		failed := Overwrite(config, step[0]) != nil
		err = errors.Join(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit), config.Close())
		if now, _ := os.ReadFile(name); err != nil || string(now) != step[1] || failed != (step[0] != step[1]) {
			t.Errorf("writing %q leaves %q (failed: %v, %v)", step[0], now, failed, err)
		}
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
		kept := (&Watch{Name: "config"}).config(Tree{"config": {0o644, config}})["config"].Text
		cmd := exec.Command("git", "config", "--file", "-", "--list", "--name-only", "-z")
		cmd.Stdin, cmd.Dir = strings.NewReader(kept), os.TempDir()
		keys, _ := cmd.Output() // What git refuses, it does not obey.
		for key := range strings.FieldsFuncSeq(string(keys), func(r rune) bool { return r == 0 }) {
			if k := git.Key(key); !k.Is(git.Routine|git.Plain) && !k.Matches(preferences+" remote.*.url remote.*.fetch alias.*") {
				t.Errorf("%q keeps %q", config, key)
			}
		}
	})
}

func TestAPreferenceThatIsSetDuringACheckStays(t *testing.T) {
	top := t.TempDir()
	g, w := Guard{Store: top + "/store"}, Watch{Base: top, Name: "config", Kind: gitConfig}
	shell(t, top, "git config -f config core.pager x")
	w.withRoot(func(root *os.Root) {
		is := w.read(root)
		shell(t, top, "git config -f config pull.rebase true; git config -f config core.editor y")
		g.replace(root, &w, is, w.config(is))
	})
	shell(t, top, "grep -q rebase config; grep -qr editor store; ! grep -q 'pager\\|editor' config")
}
