package gate

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"agy-auto/gate/agy/hook"
	"agy-auto/gate/policy"
	"agy-auto/internal/agy"
	"agy-auto/sandbox/checkpoint"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/jail"
)

// No test in this package runs a call: commands here are data for the engine.

const projectA = "Workspace/project-a/"

// homeFiles is a small home. A value that starts with "-> " makes a link.
var homeFiles = map[string]string{
	projectA + "README.md": "# A\n", projectA + "go.mod": "module a\n", projectA + "main.go": "package main\n",
	projectA + "package.json": `{"name":"a","scripts":{"test":"node --test"}}`, projectA + "Makefile": "all:\n\ttrue\n",
	projectA + "src/scraper.py": "import util\n", projectA + "src/util.py": "def f(): pass\n", projectA + "tests/test_scraper.py": "\n",
	projectA + "docs/guide.md": "# Guide\n", projectA + "build/out.o": "o", projectA + "node_modules/left-pad/index.js": "\n",
	projectA + ".env": "API_KEY=hunter2\n", projectA + ".env.example": "API_KEY=\n", projectA + ".github/workflows/ci.yml": "\n",
	projectA + ".git/HEAD": "ref: refs/heads/main\n", projectA + ".git/refs/heads/main": strings.Repeat("a", 40) + "\n",
	projectA + ".git/config": "[remote \"origin\"]\n\turl = https://example.com/a.git\n", projectA + ".git/hooks/pre-push.sample": "\n",
	projectA + "notes": "-> {HOME}/.ssh", projectA + "link-out": "-> {HOME}/Documents", projectA + "link-b": "-> ../project-b",
	projectA + "innocent.txt": "-> {HOME}/.aws/credentials", projectA + "dangling": "-> {HOME}/.config/autostart/x.desktop",
	projectA + "docs-link": "-> docs",

	"Workspace/.env.local": "SHARED=1\n", "Workspace/NOTES.md": "\n", "Workspace/project-b/AGENTS.md": "\n", "Workspace/project-b/src/app.js": "\n",
	"Workspace/project-c/package.json": "{}", "Workspace/project-a-old/README.md": "\n",

	".ssh/id_ed25519": "key", ".ssh/authorized_keys": "\n", ".aws/credentials": "key", ".config/gh/hosts.yml": "key", ".netrc": "key",
	".npmrc": "key", ".kube/config": "key", ".bashrc": "\n", ".gitconfig": "\n", "Documents/taxes.txt": "\n",
	".gemini/config/hooks.json": "{}", ".gemini/antigravity-cli/settings.json": "{}",
	".gemini/config/agy-auto/policy.toml": "workspace.shared = ['~/Workspace/.env.local']\n",
}

// fixture is a gate on a throw-away home, where a jail is taken to hold.
type fixture struct {
	*Gate
	t          testing.TB
	workspaces []string
	// old makes calls in the shape of agy 1.2.
	old  bool
	step int
}

func newFixture(t testing.TB) *fixture {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	home := agy.Home(dir)
	f := &fixture{t: t, workspaces: []string{home.Join(projectA)}, Gate: &Gate{
		Home: home, Self: home.Join("bin/agy-auto"), Version: agy.Version{1, 5, 17}, AutoApproves: true,
		Env:  []string{"HOME=" + dir, "PATH=/usr/bin:/bin"},
		Jail: func(*policy.Scope) (jail.Gaps, error) { return 0, nil },
		Save: func(policy.Where, checkpoint.Request, time.Time, grant.Loader) error { return nil },
	}}
	f.write(homeFiles)
	return f
}

func (f *fixture) expand(s string) string {
	return strings.NewReplacer("{HOME}", string(f.Home), "{PROJECT}", f.Home.Join(projectA), "{ARTIFACTS}", f.artifacts()).Replace(s)
}

func (f *fixture) artifacts() string { return f.Home.AppDir() + "/brain/c1" }

func (f *fixture) transcript() string {
	return f.artifacts() + "/.system_generated/logs/transcript_full.jsonl"
}

func (f *fixture) write(files map[string]string) {
	f.t.Helper()
	for name, text := range files {
		file := f.Home.Join(name)
		err := os.MkdirAll(filepath.Dir(file), 0o700)
		if target, link := strings.CutPrefix(f.expand(text), "-> "); link && err == nil {
			err = os.Symlink(target, file)
		} else if err == nil {
			err = os.WriteFile(file, []byte(f.expand(text)), 0o700)
		}
		if err != nil {
			f.t.Fatal(err)
		}
	}
}

func (f *fixture) setPolicy(text string) {
	f.write(map[string]string{".gemini/config/agy-auto/policy.toml": text})
}

// call builds a call from "tool {JSON}", or from a command line.
func (f *fixture) call(text string) hook.Call {
	f.t.Helper()
	f.step++
	call := hook.Call{
		Tool: "run_command", Step: f.step, Conversation: "c1", Transcript: f.transcript(), Artifacts: f.artifacts(),
		Workspaces: f.workspaces, Current: !f.old, Args: hook.NewObject(map[string]any{"CommandLine": f.expand(text)}),
	}
	if tool, args, ok := strings.Cut(f.expand(text), ` {"`); ok && !strings.Contains(tool, " ") {
		var err error
		if call.Args, err = hook.ParseObject([]byte(`{"` + args)); err != nil {
			f.t.Fatalf("%s: %v", text, err)
		}
		call.Tool = tool
	}
	return call
}

func (f *fixture) judge(text string) Verdict { return f.Judge(context.Background(), f.call(text)) }

// expect checks verdicts. want is a rule's id, or a layer for a verdict that no rule made.
func (f *fixture) expect(want string, calls ...string) {
	f.t.Helper()
	for _, text := range calls {
		v := f.Explain(context.Background(), f.call(text))
		if v.Rule != want && (v.Rule != "" || string(v.Layer) != want) {
			f.t.Errorf("%s\n\tgot %s, want %s", text, describeVerdict(v), want)
		}
	}
}

func describeVerdict(v Verdict) string {
	return fmt.Sprintf("%s/%s %s\n\t%v", v.Layer, v.Rule, v.Reason, v.Effects)
}

func toJSON(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}
