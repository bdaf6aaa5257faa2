package shell

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agy-auto/gate/effect"
	"agy-auto/sandbox/jail"
)

func TestMain(m *testing.M) {
	jail.Main()
	os.Exit(m.Run())
}

// A world is a throw-away home with a project in it.
type world struct{ home, project string }

func newWorld(t testing.TB) world {
	t.Helper()
	home, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	w := world{home, home + "/work/app"}
	for name, text := range map[string]string{
		".ssh/key": "secret\n", "docs/taxes": "1\n", "work/other/file": "2\n",
		"work/app/README.md": "one\ntwo\n", "work/app/.env": "KEY=secret\n", "work/app/list": "src/a.go\nsrc/b.go\n",
		"work/app/src/a.go": "", "work/app/src/b.go": "", "work/app/build/out.o": "",
		"work/other/split": `#!/usr/bin/env -S rm "a"\_b # c`,
		"work/app/wipe.sh": "#!/bin/sh\nrm -rf ../other\n",
		"work/app/tasks.sh": `#!/usr/bin/env bash
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")"
case "${1:-}" in
clean) rm -rf ~/docs ;;
build) cat README.md ;;
esac
`,
	} {
		w.write(t, home+"/"+name, text)
	}
	for link, target := range map[string]string{"keys": home + "/.ssh", "out": "../../docs", "innocent": "keys/key", "code": "src", "loop": "loop"} {
		check(t, os.Symlink(target, w.project+"/"+link))
	}
	return w
}

func (w world) write(t testing.TB, file, text string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(file), 0o755))
	check(t, os.WriteFile(file, []byte(text), 0o755))
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (w world) input(command string) Input {
	return Input{
		Command: command, Dir: w.project, Untrusted: []string{w.project},
		Env: []string{"HOME=" + w.home, "PATH=/usr/bin:/bin", "USER=dev", "TOKEN=hunter2", "DATA=" + w.home + "/docs"},
		Conceal: func(e effect.Effect) bool {
			return e.Name == "TOKEN" || strings.HasSuffix(e.Path, "/.env") || strings.HasSuffix(e.Path, "/key")
		},
	}
}

func (w world) short(s string) string {
	return strings.NewReplacer(w.project+"/", "", w.project, ".", w.home, "~").Replace(s)
}

// describe spells an effect as the tables do: kind:subject, with ? for an
// unresolved path, /** for a tree, /* for some of one, ! after a scripted effect, and !! after a conditional one.
func (w world) describe(e effect.Effect) string {
	s := e.Kind.String()
	switch {
	case e.Kind.OnPath() && e.Path == "":
		s += ":?"
	case e.Kind.OnPath():
		s += ":" + w.short(e.Path) + [...]string{effect.Tree: "/**", effect.Some: "/*"}[e.Extent]
	case e.Host+e.Name != "":
		s += ":" + e.Host + e.Name
	}
	if e.Scripted {
		s += "!"
	}
	if e.Conditional {
		s += "!"
	}
	return s
}
