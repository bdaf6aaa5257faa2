package git

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// world is a throw-away home in which the git on PATH runs. Put another first on PATH to hold the package to that one.
type world struct {
	*testing.T
	home string
}

func newWorld(t *testing.T) world {
	t.Helper()
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return world{t, home}
}

func (w world) try(dir string, args ...string) (string, error) {
	return Query{Program: "git", Dir: dir, Env: []string{
		"HOME=" + w.home, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CEILING_DIRECTORIES=" + filepath.Dir(w.home),
	}}.Output(w.Context(), "", args...)
}

// sh runs a script that sets the scene.
func (w world) sh(script string) {
	w.Helper()
	const who = `git() { command git -c user.name=A -c user.email=a@example.com -c protocol.file.allow=always "$@"; }; `
	cmd := exec.CommandContext(w.Context(), "sh", "-ec", who+script)
	cmd.Dir, cmd.Env = w.home, []string{"HOME=" + w.home, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	if out, err := cmd.CombinedOutput(); err != nil {
		w.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func (w world) write(name, text string) {
	w.Helper()
	name = filepath.Join(w.home, name)
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		w.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		w.Fatal(err)
	}
}

// rounds is how many cases a generator makes. GIT_TEST_LONG=1 asks for a thorough run.
func rounds(usual int) int {
	if os.Getenv("GIT_TEST_LONG") != "" {
		return 10 * usual
	}
	return usual
}

func pick(r *rand.Rand, choices ...string) string { return choices[r.IntN(len(choices))] }

// several joins up to most choices.
func several(r *rand.Rand, most int, choices ...string) string {
	var s strings.Builder
	for range r.IntN(most + 1) {
		s.WriteString(pick(r, choices...))
	}
	return s.String()
}
