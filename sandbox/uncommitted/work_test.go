package uncommitted

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"agy-auto/internal/agy"
	"agy-auto/internal/git"
	"agy-auto/sandbox/checkpoint"
)

// scene is a project with checkpoints, in which the user and the agent run shell commands.
type scene struct {
	*testing.T
	home    agy.Home
	project string
	tracker *checkpoint.Tracker
}

// committed makes a repository that holds f.
const committed = "git init -q; seq 20 > f; git add .; git commit -qm f; "

var settings = checkpoint.Settings{MaxBytes: 1 << 30, MaxFile: 1 << 20, Keep: 1 << 50}

func newScene(t *testing.T, usersWork string) *scene {
	t.Parallel()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err == nil {
		err = os.Mkdir(dir+"/p", 0o700)
	}
	if err != nil {
		t.Fatal(err)
	}
	s := &scene{t, agy.Home(dir), dir + "/p", checkpoint.NewTracker(agy.Home(dir), dir+"/p", false)}
	s.sh("git config --global user.name a; git config --global user.email a@b; " + usersWork)
	return s
}

func (s *scene) sh(script string) {
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = s.project, []string{"HOME=" + string(s.home), "PATH=" + os.Getenv("PATH")}
	if out, err := cmd.CombinedOutput(); err != nil {
		s.Fatalf("%s: %v: %s", script, err, out)
	}
}

func findGit() string {
	program, _ := exec.LookPath("git")
	return program
}

// agent runs each command between two checkpoints, and returns what is said of the last.
func (s *scene) agent(commands ...string) (said string) {
	for _, command := range commands {
		req := checkpoint.Request{Settings: settings, Conversation: "c"}
		err := s.tracker.Save(s.Context(), req, nil)
		s.sh(command)
		if req.Ended = true; err == nil {
			err = s.tracker.Save(s.Context(), req, func(store *checkpoint.Store, changes []checkpoint.Change) {
				said = strings.Join(AfterCommand(s.home, "c", findGit, store, changes), "\n")
			})
		}
		if err != nil {
			s.Fatal(err)
		}
	}
	return said
}

func TestWhatCountsAsRemoved(t *testing.T) {
	// The clean filter leaves a mark, so that the test sees if anything runs it.
	const filtered = `git init -q; git config filter.x.clean 'touch ../ran; rev'; echo 'f filter=x' > .gitattributes; `
	var numbers []byte
	for i := range 20 {
		numbers = fmt.Appendln(numbers, i+1)
	}
	lfs := fmt.Sprintf(`git init -q; printf "version https://git-lfs.github.com/spec/v1\noid sha256:%x\nsize %d\n" > f; `+
		`git add f; git commit -qm f; seq 20 > f`, sha256.Sum256(numbers), len(numbers))
	const dirty = committed + "echo mine >> f"
	many := fmt.Sprintf("git init -q; for n in $(seq %d); do seq $n > f$n; done; git add .; git commit -qm many; ", 2*fewFiles)
	for _, c := range []struct{ name, user, agent, want string }{
		{"no git", "echo mine > f", "rm f", "f (deleted)"},
		{"link", "ln -s a f", "rm f", "f (deleted)"},
		{"ignored", committed + "echo .env > .gitignore; echo A=1 > .env", "rm .env", ".env (deleted)"},
		{"staged", dirty + "; git add f", "git reset -q --hard", "f (reverted)"},
		{"edited first", dirty, "echo more >> f | git checkout -q f", "f (reverted)"},
		{"stashed and popped", dirty, "git stash -q | git stash pop -q | rm f", "f (deleted)"},
		{"moved first", "echo mine > f", "mv f g | rm g", "g (deleted)"},
		{"unignored build", committed + "mkdir build; echo mine > build/notes", "rm -r build", "build/notes (deleted)"},
		{"sha256", "git init -q --object-format=sha256; seq 9 > f; git add f; git commit -qm f; touch f", "rm f", ""},
		{"clean", committed, "git rm -q f; git commit -qm gone", ""},
		{"CRLF", committed + `printf '%s\r\n' $(seq 20) > f`, "rm f", ""},
		{"LFS", lfs, "rm f", ""},
		{"filtered", filtered + "seq 20 > f; git add .; git commit -qm f; rm ../ran", "rm f", ""},
		{"other branch", committed + "git checkout -qb b; echo b > f; git commit -qam b", "git checkout -q -", ""},
		{"stashed", dirty + "; echo mine > g", "git stash -qu", ""},
		{"edited and committed", dirty, "echo more >> f; git commit -qam both", ""},
		{"committed with edits", dirty, "echo more >> f; git commit -qam both | echo again >> f | rm f", ""},
		{"formatted", "echo 'a(b,c);d(e)' > f", `printf 'a(b, c)\r\nd(e)\r\n' > f`, ""},
		{"backup", "echo mine > f", "cp f f.bak | echo more >> f | rm f.bak", ""},
		{"one among many", many + "echo mine >> f7", "for f in f*; do echo other > $f; done", "f7 (replaced)"},
		{"one among many deleted", many + "echo mine > f99", "git rm -q 'f*'; rm f99", "f99 (deleted)"},
		{"many on another branch", many + "git checkout -qb b; sed -i s/^/b/ f*; git commit -qam b", "git checkout -q -", ""},
		{"the agent's own", "true", "echo a > f | rm f", ""},
		{"output", committed + "echo dist > .gitignore; mkdir dist; echo a > dist/a.js; echo b > b.o", "rm -r dist b.o", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newScene(t, c.user)
			said := s.agent(strings.Split(c.agent, " | ")...)
			if c.want == "" && said != "" || c.want != "" && !strings.Contains(said, ": "+c.want+". ") {
				t.Errorf("said %q, want %q", said, c.want)
			}
			if _, err := os.Stat(string(s.home) + "/ran"); err == nil {
				t.Error("the project's filter ran")
			}
		})
	}
}

// atStake prints the two lists of AtStake, for a discard in the whole project.
func (s *scene) atStake(discard git.Discard) (string, error) {
	store, err := checkpoint.Open(s.home, s.project)
	if err != nil {
		s.Fatal(err)
	}
	defer store.Close()
	w, err := Open(store, "c", findGit)
	if err != nil {
		s.Fatal(err)
	}
	discard.Repository, _ = git.Open(git.Disk{}, s.project)
	discard.Roots = []string{s.project}
	users, uncovered, err := w.AtStake(&discard)
	return fmt.Sprint(users, " ", uncovered), err
}

func TestWhatADiscardPutsAtStake(t *testing.T) {
	reset, clean := git.Discard{Source: "HEAD", MovesHead: true}, git.Discard{Untracked: true}
	const commits = "echo a >> f; git commit -qam a | echo b >> f; git commit -qam b | echo c >> f"
	for _, c := range []struct {
		name, user, agent string
		discard           git.Discard
		want              string
	}{
		{"own edits", committed, commits, reset, "[] []"},
		{"the user's edit under the agent's", committed + "echo mine >> f", "echo a >> f", reset, "[f] []"},
		{"the user's deleted line", committed + "seq 19 > f", "echo a >> f", reset, "[f] []"},
		{"the user's moved line", committed + "(seq 2 20; echo 1) > f", "echo a >> f", reset, "[f] []"},
		{"the user's edit, since committed", committed + "echo mine >> f", commits, reset, "[] []"},
		{"the user's deletion", committed + "rm f", "true", reset, "[f] []"},
		{"the user's empty file", committed + "touch g", "echo a > h", clean, "[g] []"},
		{"a large file", committed, "head -c 2000000 /dev/zero > big", clean, "[] [big]"},
		{"a repository", committed, "git init -q sub", clean, "[] [sub]"},
		{"ignored", committed + "echo g > .git/info/exclude; echo mine > g", "echo a > h", clean, "[] []"},
		{"ignored too", committed + "echo g > .git/info/exclude; echo mine > g", "true", git.Discard{Ignored: true}, "[g] []"},
		{
			"untracked, but in the source", committed + "echo a > g; git add g; git commit -qm g; git tag t; git reset -q HEAD~; echo mine > g",
			"true",
			git.Discard{Source: "t"},
			"[g] []",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newScene(t, c.user)
			s.agent(strings.Split(c.agent, " | ")...)
			if got, err := s.atStake(c.discard); got != c.want || err != nil {
				t.Errorf("got %s, %v; want %s", got, err, c.want)
			}
		})
	}
}

func TestAFileThatWasJustMovedOutsideTheJailStaysAtStake(t *testing.T) {
	s := newScene(t, committed+"echo mine > a")
	s.agent("mv a b")
	req := checkpoint.Request{Settings: settings, Conversation: "c", Writes: []string{s.project + "/b", s.project + "/c"}, Deletes: true}
	if err := s.tracker.Save(s.Context(), req, nil); err != nil {
		t.Fatal(err)
	}
	s.sh("mv b c")
	if got, err := s.atStake(git.Discard{Untracked: true}); got != "[c] []" || err != nil {
		t.Errorf("got %s, %v; want c as the user's", got, err)
	}
}
