package git

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestIgnoredAgreesWithGit(t *testing.T) {
	patterns := []string{
		".env", "/.env", "!.env", ".env*", "*.env", "!.env.local", "web", "web/", "!web/", "web/*", "web/**", "**/api/.env", "web/.env",
		"!/web/.env", ".env/", "*", "!*/", "#.env", ".env  ", ".env\r", " .env", "[.]env", "api/**/.env", "\\.env",
	}
	files := []string{".env", ".env.local", "web/.env", "web/api/.env", "api/prod.env"}
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	git := func(args ...string) string {
		cmd := exec.Command("git", args...)
		cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "GIT_CONFIG_NOSYSTEM=1"}
		out, _ := cmd.Output() // check-ignore exits 1 when nothing is ignored
		return string(out)
	}
	write := func(name, text string) {
		_ = os.MkdirAll(filepath.Dir(dir+"/"+name), 0o700)
		if err := os.WriteFile(dir+"/"+name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	git("init", "-q")
	for _, file := range files {
		write(file, "")
	}
	random := rand.New(rand.NewPCG(3, 4))
	some := func(n int) (text string) {
		for range random.IntN(n) {
			text += patterns[random.IntN(len(patterns))] + "\n"
		}
		return text
	}
	for range 150 {
		top, nested := some(5), some(3)
		write(".gitignore", top)
		write("web/.gitignore", nested)
		ignored := strings.Fields(git(append([]string{"check-ignore"}, files...)...))
		for _, file := range files {
			if got := Ignored(dir, dir+"/"+file); got != slices.Contains(ignored, file) {
				t.Errorf("%s under %q and web's %q: got %v", file, top, nested, got)
			}
		}
	}
}
