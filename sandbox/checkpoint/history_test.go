package checkpoint

import (
	"os"
	"testing"
)

// withHistory returns a repository with a branch, a stash, a submodule and staged work, whose hooks and filters leave a mark.
func withHistory(t *testing.T) (f *fixture, first ID) {
	t.Parallel()
	f = newFixture(t, true)
	f.req.History = []string{f.project}
	f.sh(`git init -q -b main ../lib; git -C ../lib commit -q --allow-empty -m lib
		git init -q -b main; echo 1 > a; git add a; git -c protocol.file.allow=always submodule -q add ../lib; git commit -qm one
		git checkout -qb feature; git commit -q --allow-empty -m two; git checkout -q main
		echo 2 > a; git stash -q; echo 3 > a; git add a
		printf '#!/bin/sh\ntouch "%s/../ran"\ncat\n' "$PWD" > .git/hooks/reference-transaction`)
	return f, f.save()
}

const describeHistory = `git fsck 2>&1 | grep -v dangling || :; git stash list; git for-each-ref; git status --short; git -C lib log --oneline`

func TestLostHistoryComesBack(t *testing.T) {
	for _, harm := range []string{
		"find . -mindepth 1 -delete",
		"rm -rf .git; git init -q",
		"rm -rf .git/objects/*",
		"rm -rf .git/refs/heads/*",
		"rm -rf .git/modules",
		"echo junk > .git/index",
		"echo '[' >> .git/config",
		"git branch -qD feature; git stash clear",
		"git branch -qD feature; git stash clear; git reflog expire --expire=now --all; git gc -q --prune=now",
	} {
		t.Run(harm, func(t *testing.T) {
			f, first := withHistory(t)
			want := f.sh(describeHistory)
			f.sh(harm)
			f.restore(first)
			if got := f.sh(describeHistory); got != want {
				t.Errorf("got\n%s\nwant\n%s", got, want)
			}
		})
	}
}

func TestARepositoryThatHasMovedOnIsLeftAlone(t *testing.T) {
	f, first := withHistory(t)
	f.sh("git commit -qm three; git branch -m feature renamed; git gc -q")
	const describe = "git for-each-ref; git ls-files -s; git stash list"
	want := f.sh(describe)
	if _, p := f.restore(first); !p.Empty() || f.sh(describe) != want {
		t.Errorf("%+v", p)
	}
}

func TestAnOverwrittenBranchComesBackBesideTheNewOneAndRunsNoHook(t *testing.T) {
	f, first := withHistory(t)
	lost := f.sh("git rev-parse feature")
	f.sh(`git branch -f feature main; hook="$PWD/.git/hooks/reference-transaction"; chmod +x "$hook"
		git config core.fsmonitor "$hook"; git config filter.x.clean "$hook"; echo '* filter=x' > .git/info/attributes`)
	f.save()
	f.restore(first)
	if _, err := os.Stat(f.project + "/../ran"); err == nil {
		t.Error("code of the project's ran")
	}
	if got := f.sh("git rev-parse feature-was-" + lost[:7] + " feature"); got != lost+"\n"+f.sh("git rev-parse main") {
		t.Error(got)
	}
}

func TestHistoryIsSavedOnceACallCanWriteIt(t *testing.T) {
	f := newFixture(t, true)
	f.sh("git init -q; git commit -q --allow-empty -m one")
	first := f.save()
	f.req.History = []string{f.project}
	second := f.save()
	f.req.History = nil
	if _, p := f.restore(first); !p.Empty() {
		t.Errorf("a repository that has only become covered would be changed: %+v", p)
	}
	f.sh("rm -rf .git")
	if f.restore(second); f.sh("git log --format=%s") != "one" {
		t.Error("the history is gone")
	}
}

func TestAPoppedStashComesBackThoughHistoryIsNotSaved(t *testing.T) {
	for name, layout := range map[string]struct{ make, tree string }{
		"own":              {"git init -q", "."},
		"nested":           {"git init -q app", "app"},
		"linked work tree": {"git init -q ../m; cd ../m; git commit -q --allow-empty -m 0; git worktree add -q ../project", "."},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, true)
			inTree := func(script string) string { return f.sh("cd " + layout.tree + "; " + script) }
			f.sh(layout.make)
			inTree("echo 1 > a; git add a; git commit -qm one; echo 2 > a; git stash -q")
			f.save()
			inTree("echo 3 > a; git stash -qm mine; touch b")
			const describe = "git stash list --format='%H %gs'; cat a"
			to, want := f.save(), inTree(describe)
			inTree("git stash pop -q")
			popped := f.save()
			if _, p := f.restore(popped); !p.Empty() {
				t.Errorf("a stash that was gone by then would come back: %+v", p)
			}
			if f.restore(to); inTree(describe) != want {
				t.Errorf("got\n%s\nwant\n%s", inTree(describe), want)
			}
		})
	}
}

func TestASubmodulesLostFilesCostNoLaterCommit(t *testing.T) {
	f, first := withHistory(t)
	f.sh("git commit -qm later; rm -rf lib")
	want := f.sh("git rev-parse HEAD")
	if _, p := f.restore(first); len(p.Repositories) > 0 || f.sh("git -C lib status -s; git rev-parse HEAD") != want {
		t.Errorf("the history was rolled back: %q", p.Repositories)
	}
}

func TestWhatOnlyLooksLikeABuildsComesBack(t *testing.T) {
	f := newFixture(t, true)
	f.sh(`git init -q; git init -q vendor/fork; git -C vendor/fork commit -q --allow-empty -m unpushed
		mkdir -p test/node_modules/a node_modules/b; touch test/node_modules/a/index.js node_modules/b/index.js
		git add test; echo edited > test/node_modules/a/index.js`)
	first := f.save()
	f.sh("rm -rf vendor test node_modules")
	_, p := f.restore(first)
	if got := f.sh("git -C vendor/fork log --format=%s; cat test/node_modules/a/index.js"); got != "unpushed\nedited" {
		t.Error(got)
	}
	f.expectPaths("left", p.Left, "node_modules")
}

func TestLaterCommitsKeepANameWhenADamagedRepositoryComesBack(t *testing.T) {
	for _, harm := range []string{"echo junk > .git/index", "rm -rf .git; git init -qb main; git commit --allow-empty -m x"} {
		t.Run(harm, func(t *testing.T) {
			f, first := withHistory(t)
			want := f.sh(describeHistory)
			f.sh("git commit -qm later; " + harm)
			later := f.sh("git rev-parse main")
			f.restore(first)
			if got := f.sh("git rev-parse main-was-" + later[:7]); got != later {
				t.Errorf("got %s, want %s", got, later)
			}
			f.sh("git branch -qD main-was-" + later[:7])
			if got := f.sh(describeHistory); got != want {
				t.Errorf("got\n%s\nwant\n%s", got, want)
			}
		})
	}
}
