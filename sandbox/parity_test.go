package sandbox_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"agy-auto/gate"
	"agy-auto/gate/agy/tools"
	"agy-auto/internal/agy"
	"agy-auto/sandbox/environ"
	"agy-auto/sandbox/jail"
)

// agree gives the world the grant that the gate works out for a line, as if a person had approved whatever it holds.
func (w *world) agree(line string) {
	w.Helper()
	self, err := os.Executable()
	w.must(err)
	g, err := gate.New(agy.Version{})
	w.must(err)
	g.Home, g.Self, g.Env = w.Where.Home, self, w.env
	call := tools.ShellCall(line, w.project)
	call.Workspaces, call.Current = w.Where.Projects, true
	v := g.Explain(context.Background(), call)
	if v.Decision.Grant == nil {
		w.Fatalf("%s gets no jail: %s %+v", line, v.Reason, v.Decision.Exemption)
	}
	w.Grant = *v.Decision.Grant
}

// typed runs a line as the gate would have it run.
func (w *world) typed(line string) (string, int) {
	w.Helper()
	w.agree(line)
	return w.confined(line)
}

// use puts a program that the tests do not require on the world's PATH.
func (w *world) use(name string) {
	w.Helper()
	program, err := exec.LookPath(name)
	if err != nil {
		w.Skip(err)
	}
	w.env = environ.List(w.env).Without("PATH").With("PATH=" + w.home + "/.local/bin:" + filepath.Dir(program) + ":/usr/bin:/bin")
}

// withRemote makes a project whose origin is reached only through an ssh that needs the user's key. It has
// a branch, a stash, uncommitted work and a neighbour, and the origin has a commit that the project lacks.
func (w *world) withRemote() {
	w.file("~/.ssh/id", "key\n")
	w.file("~/.local/bin/ssh", `#!/bin/sh
[ "$1" = -G ] && exit 0
for last; do :; done
[ -r ~/.ssh/id ] && cd && exec sh -c "$last"
echo 'Permission denied (publickey).' >&2; exit 255`)
	w.env = append(w.env, "PATH="+w.home+"/.local/bin:/usr/bin:/bin", "GIT_AUTHOR_DATE=@1700000000 +0000", "GIT_COMMITTER_DATE=@1700000000 +0000")
	w.file("AGENTS.md", "rules\n")
	w.free(firstCommit + ` && git init -q --bare ~/origin.git && git remote add origin git@example.com:origin.git && git push -qu origin main
		git clone -q git@example.com:origin.git ~/Workspace/b && git clone -q --bare . ~/lib.git
		(cd ~/Workspace/b && echo theirs >theirs && echo more >>AGENTS.md && git add -A && git commit -qm theirs && git push -q origin main main:shared)
		git switch -qc topic && echo topic >topic && git add -A && git commit -qm topic && git switch -q main
		echo stashed >>README.md && git stash -q && echo edited >>README.md && echo new >untracked`)
}

// repositoryState is all that a line may have changed.
const repositoryState = `exec 2>&1; sort ~/.gitconfig; git -C ~/origin.git for-each-ref
	find ~/Workspace -name .git | sort | while read -r entry; do
		cd "${entry%/.git}"; pwd; git for-each-ref; git status -sb; git diff; git stash list; git config -l --local; git worktree list
	done`

// TestGitWorksAsItDoesUnjailed runs each line in two worlds that are alike, as typed and through the gate.
func TestGitWorksAsItDoesUnjailed(t *testing.T) {
	for _, line := range []string{
		"git status && git diff --stat && git log --oneline --all && git branch -avv && git stash list && git remote -v",
		"git add -A && git commit -m next && git tag -a v1 -m v1 && git notes add -m note",
		"git commit -qa --no-post-rewrite --no-allow-empty --mess=abbreviated && git branch --create-reflog --no-force other",
		"git stash -u && git switch topic && git merge main && git checkout main && git cherry-pick topic && git stash pop",
		"git --git-dir=.git --work-tree=. --no-replace-objects commit -am next; git init",
		"git config alias.none || git config pull.rebase true && git config user.name Other && git branch -m trunk",
		`git commit -a -F <(echo piped); git tag -a v1 -m '-Fix' && git notes add --file=untracked`,
		"GIT_EDITOR='echo edited >' git commit -a",
		"git reset --hard && git clean -fd && git branch -D topic && git stash drop",
		"git fetch && git fetch --prune --no-auto-gc --no-tags origin shared && git ls-remote origin && git remote show origin",
		"git stash -q && git pull && git checkout shared && cat AGENTS.md",
		"git commit -qam mine && git pull --rebase && git push",
		"git push -u origin topic && git status -sb",
		"git remote add lib git@example.com:lib.git && git fetch lib && git remote rename lib up && git remote set-url up git@example.com:origin.git",
		"git worktree add -b side .trees/side && cd .trees/side && touch a && git add a && git commit -m side && git status",
		"git worktree add ../side topic && git -C ../side log --oneline && git worktree list && git worktree prune -v",
		"git worktree add -qb aside $TMPDIR/tree && cd $TMPDIR/tree && touch a && git add a && git commit -m a && cd - >/dev/null && git worktree remove $TMPDIR/tree",
		"git worktree add -q .trees/a topic && git worktree remove .trees/a",
		"git submodule add git@example.com:lib.git lib && git commit -m lib && git submodule status && git -C lib switch -c work",
		"git clone git@example.com:lib.git && cd lib && git commit --allow-empty -m more && git fetch",
		"git clone -q git@example.com:lib.git ../lib; git clone git@example.com:none.git 2>/dev/null; ls -A",
		"git clone -q git@example.com:lib.git $TMPDIR/lib && cd $TMPDIR && git clone -q git@example.com:lib.git two && cat lib/README.md two/README.md",
		"git stash -q && git remote add up ../b && git fetch up && git pull ../b main && git fetch . topic:copy",
		"git sparse-checkout set a && git push -u origin topic && git sparse-checkout disable",
		"git -C ../b pull && git -C ../b checkout shared && git -C ../b branch -D main",
		"mkdir new && cd new && git init && touch a && git add a && git commit -m a && git remote add o git@example.com:origin.git && git push -u o main:new",
		"git -C ../b commit --allow-empty -m there && git -C ../b switch -c there && git -C ../b push origin there",
	} {
		t.Run(line[:min(40, len(line))], func(t *testing.T) {
			eachBackend(t, func(w *world) {
				twin := newWorld(w.TB, w.backend)
				w.withRemote()
				twin.withRemote()
				twin.env = append(twin.env, "TMPDIR="+w.TempDir())
				compareWithTwin(w, twin, line)
			})
		})
	}
}

func compareWithTwin(w, twin *world, line string) {
	w.Helper()
	cmd := twin.shell(line)
	out, _ := cmd.CombinedOutput()
	want := strings.ReplaceAll(string(out)+twin.free(repositoryState), twin.home, w.home)
	got, code := w.typed(line)
	if strings.HasPrefix(line, "git reset --hard") { // No other line may get the notice.
		got = regexp.MustCompile(`\[agy-auto/confine\] .* removed work .*\n`).ReplaceAllString(got, "")
	}
	if got += w.free(repositoryState); got != want || code != cmd.ProcessState.ExitCode() || code != 0 {
		w.Errorf("%s\nexit %d, and %d as typed\n--- jailed:\n%s--- as typed:\n%s", line, code, cmd.ProcessState.ExitCode(), got, want)
	}
}

func TestRepositoriesWithMoreToThem(t *testing.T) {
	const lfs = `git lfs install >/dev/null && git lfs track '*.bin' >/dev/null && git config --global lfs.url "file://$HOME/origin.git"
		git stash -qu; git stash pop -q; git pull -q --autostash; echo large >a.bin; git add .gitattributes a.bin; git commit -qm lfs; git push -q`
	for name, c := range map[string]struct{ needs, setUp, line string }{
		"an alias":                {"", "git config --global alias.up 'pull --autostash'", "git up"},
		"a work tree outside":     {"", "git worktree add -q ../side topic", "git worktree prune -v && git gc -q && git worktree list"},
		"removing that work tree": {"", "git worktree add -q ../side topic", "git worktree remove ../side && true$(make -v >/dev/null)"},
		"a submodule to fetch": {
			"", "git submodule -q add git@example.com:lib.git lib; git commit -qm lib; git submodule -q deinit lib; rm -rf .git/modules",
			"git submodule update --init && git status",
		},
		"a shallow history": {
			"", `git pull -q --autostash; git branch -qD topic; git stash drop -q; git fetch -q --depth 1; git reflog expire --expire=all --all`,
			"git fetch -q --unshallow && git log --oneline && git rev-parse --is-shallow-repository",
		},
		"a partial clone": {
			"", "git -C ~/origin.git config uploadpack.allowFilter true; git fetch -q --filter=blob:none origin",
			"git show origin/main:theirs && git stash -q && git checkout -q shared",
		},
		"a hook in another repository": {"", "printf '#!/bin/sh\\necho hook' >../b/.git/hooks/pre-commit; chmod +x ../b/.git/hooks/*", "git -C ../b commit --allow-empty -m a"},
		"a remote in the project":      {"", "git init -q --bare build/r.git; git remote add r build/r.git", "git push -q r main"},
		"a touched LFS file":           {"git-lfs", lfs + "; sleep 1; touch a.bin", "git status -s && echo more >>a.bin && git diff --stat && git commit -qam more"},
		"an LFS upload":                {"git-lfs", lfs + "; echo more >>a.bin; git commit -qam more", "git push -q >/dev/null 2>&1 && git lfs ls-files -n"},
		"an LFS download": {
			"git-lfs", lfs + "; git stash -qu; git switch -q topic; rm -r .git/lfs/objects", "git switch -q main && cat a.bin",
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachBackend(t, func(w *world) {
				twin := newWorld(w.TB, w.backend)
				for _, w := range []*world{w, twin} {
					if w.withRemote(); c.needs != "" {
						w.use(c.needs)
					}
					w.free(c.setUp)
				}
				compareWithTwin(w, twin, c.line)
			})
		})
	}
}

func TestHomeBehindALink(t *testing.T) {
	eachBackend(t, func(w *world) {
		link := w.TempDir() + "/home"
		w.must(os.Symlink(w.home, link))
		w.file("~/Documents/notes", "private")
		w.env = append(w.env, "HOME="+link)
		w.free(firstCommit)
		w.works("git commit -q --allow-empty -m second && git init -q build/own && git -C build/own config user.name", "Dev\n")
		w.fails("cat ~/Documents/notes", "")
	})
}

func TestATestsOwnRepositoryIsNotSigned(t *testing.T) {
	eachBackend(t, func(w *world) {
		w.free(firstCommit + " && git config --global commit.gpgSign true && git config --global tag.gpgSign true")
		const commit = `cd "$(mktemp -d)" && git init -q && git commit -q --allow-empty -m a`
		w.works(commit+" && git tag v1 && git log --format='%an %G?' && git config commit.gpgSign", "Dev N\ntrue\n")
		w.fails(commit+" && git config commit.gpgSign true && git commit --allow-empty -m b", "sign")
	})
}

func TestAMaskedTokenStaysMaskedWhenGitChangesTheFile(t *testing.T) {
	withMounts(t, func(w *world) {
		w.withRemote()
		w.free("git remote add other https://dev:hunter22@example.com/a.git")
		w.file("Makefile", "a:;@grep -c hunter22 .git/config\n")
		if out, _ := w.typed("git config pull.ff only && git push -qu origin topic && make"); !strings.HasPrefix(out, "0\n") {
			w.Errorf("got %q", out)
		}
		w.shows("git config pull.ff; git config branch.topic.remote; grep -c hunter22 .git/config", "only\norigin\n1\n")
	})
}

// BenchmarkGit times git through the broker, beside the jail alone and git alone, in a project with a credential.
func BenchmarkGit(b *testing.B) {
	for _, backend := range jail.Backends() {
		w := newWorld(b, backend)
		for i := range 500 {
			w.file(fmt.Sprintf("src/%d/%d.go", i/40, i), "")
		}
		w.file(".gitignore", ".env\n")
		w.file(".env", "KEY=1\n")
		w.free(firstCommit + "; sleep 2; git status") // The indexes trust only what has stood still.
		for _, line := range []string{"true", "git status", "git add README.md", "git commit -q --allow-empty -m a"} {
			w.agree(line)
			for name, cmd := range map[string]func(string) *exec.Cmd{"typed": w.shell, "jailed": w.rewritten} {
				b.Run(fmt.Sprintf("%s/%.10s/%s", backend, line, name), func(b *testing.B) {
					for b.Loop() {
						w.must(cmd(line).Run())
					}
				})
			}
		}
	}
}
