package plan_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agy-auto/gate/policy"
	"agy-auto/internal/agy"
	"agy-auto/internal/fspath"
	"agy-auto/sandbox/environ"
	"agy-auto/sandbox/plan"
)

func TestOnlyToolDirectoriesAreOpened(t *testing.T) {
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	var dirs []string
	for _, name := range []string{"tools/node/bin", ".cargo/bin", "Workspace/a/bin", "Workspace/b/bin", "Workspace", ""} {
		dirs = append(dirs, home+"/"+name)
		if err := os.MkdirAll(home+"/"+name, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	env := environ.List{"PATH=/usr/bin:/:.:" + home + "/absent:" + strings.Join(dirs, ":")}
	scope := policy.Default().Scope(policy.Where{Home: agy.Home(home), Projects: []string{home + "/Workspace/a"}})
	if got := plan.Tools(scope.Sandbox(), scope.Where, env.Get); !slices.Equal(got, dirs[:1]) {
		t.Errorf("got %q", got)
	}
}

func TestCondaOpensNoDataOfTheUsers(t *testing.T) {
	home := t.TempDir()
	for _, prefix := range []string{"/conda", "/.local"} {
		if err := os.MkdirAll(home+prefix+"/conda-meta", 0o755); err != nil {
			t.Fatal(err)
		}
	}
	parts := plan.ToolParts([]string{home + "/conda/bin", home + "/.local/bin"}, policy.Where{Home: agy.Home(home)})
	for file, want := range map[string]bool{
		"/conda/share/gradle": true, "/conda/ssl/cacert.pem": true, "/conda/ssl/private/server.key": false, "/.local/share/notes": false,
	} {
		if got := fspath.WithinAny(home+file, parts); got != want {
			t.Errorf("%s: opened is %v", file, got)
		}
	}
}
