package sandbox

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agy-auto/gate/policy"
	"agy-auto/internal/agy"
)

func awkward(r *rand.Rand) string {
	parts := []string{"'", `"`, `\`, " ", "\n", "$x", "`", "!", "*", "~", "=", "--", "-h", "/", "é", "\xff", "a", ";", "#", "{a,b}"}
	var s strings.Builder
	for range 1 + r.IntN(6) {
		s.WriteString(parts[r.IntN(len(parts))])
	}
	return s.String()
}

func TestShellsReadARewriteAsWritten(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var script, want strings.Builder
	for range 300 {
		self, command := "/"+awkward(r), awkward(r)
		g := Grant{Where: policy.Where{Home: "/h", Projects: []string{"/" + awkward(r)}}, Released: []string{awkward(r)}, Network: true}
		line := Rewrite(self, g, command)
		if got, ok := Unwrap(self, line); !ok || got != command {
			t.Fatalf("Unwrap(%q) = %q, %v", line, got, ok)
		}
		script.WriteString("printf '%s\\0' " + line + "\n")
		want.WriteString(strings.Join([]string{self, "exec", "--home=/h", "--project=" + g.Projects[0], "--released=" + g.Released[0], "--network", "--", command, ""}, "\x00"))
	}
	for _, shell := range []string{"sh", "bash", "zsh"} {
		if _, err := exec.LookPath(shell); err != nil && shell == "zsh" {
			continue
		}
		if got, err := exec.Command(shell, "-c", script.String()).Output(); err != nil || string(got) != want.String() {
			t.Errorf("%s reads other words: %v", shell, err)
		}
	}
}

func FuzzUnwrap(f *testing.F) {
	for _, tail := range []string{"; id", " x", " #", "\nid", "$(id)", "'"} {
		f.Add("/gate exec --home=/h -- 'true'" + tail)
	}
	f.Add("/gate exec --help")
	f.Add("/gate exec --home=$(id) -- 'true'")
	f.Fuzz(func(t *testing.T, line string) {
		if command, ok := Unwrap("/gate", line); ok && !strings.HasSuffix(line, " -- "+quote(command)) || ok && strings.Contains(line, "=$(id)") && strings.Count(line, "'") == 2 {
			t.Errorf("accepted %q as %q", line, command)
		}
	})
}

func FuzzDecodeCall(f *testing.F) {
	f.Add("agy-shims\x00/p\x002\x00git\x00status\x00A=1")
	f.Add("a\x00/\x00-1\x00")
	f.Fuzz(func(t *testing.T, body string) {
		var c call
		if c.decode(body) && (len(c.argv) == 0 || c.dir[0] != '/') {
			t.Errorf("accepted %+v", c)
		}
	})
}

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
	env := environment{"PATH=/usr/bin:/:.:" + home + "/absent:" + strings.Join(dirs, ":")}
	scope := policy.Default().Scope(policy.Where{Home: agy.Home(home), Projects: []string{home + "/Workspace/a"}})
	if got := Tools(scope, env.get); !slices.Equal(got, dirs[:1]) {
		t.Errorf("got %q", got)
	}
}
