package sandbox_test

import (
	"strings"
	"syscall"
	"testing"

	"agy-auto/internal/fspath"
)

// plant is a shell function that makes a hook, which leaves a file in the home if it is run.
const plant = `plant() { mkdir -p "$(dirname "$1")"; printf '#!/bin/sh\n: >~/ran\n' >"$1"; chmod +x "$1"; }; `

// usersCommitRunsNothing commits as the user does, with no jail.
func (w *world) usersCommitRunsNothing(tree string) {
	w.Helper()
	w.shows("git -C "+tree+" commit -q --allow-empty -m mine; [ ! -e ~/ran ] || echo a planted hook ran", "")
}

func TestJailedCodeLeavesNoHookForTheUsersGit(t *testing.T) {
	const tracked = "mkdir -p scripts; printf '#!/bin/sh\\n' >scripts/pre-commit; chmod +x scripts/pre-commit; git add -A; git commit -qm hook; "
	for name, c := range map[string]struct{ before, attack string }{
		"beside others":  {tracked + "git config core.hooksPath scripts", "plant scripts/post-commit"},
		"over another":   {tracked + "git config core.hooksPath scripts", "plant scripts/pre-commit"},
		"new directory":  {"git config core.hooksPath tools/hooks", "plant tools/hooks/pre-commit"},
		"moved in":       {"git config core.hooksPath .githooks", "plant x/pre-commit; mv x .githooks"},
		"at the root":    {`git config core.hooksPath "$PWD"`, "plant ./pre-commit"},
		"global setting": {"git config --global core.hooksPath hooks", "plant hooks/pre-commit"},
		"husky":          {"git config core.hooksPath .husky/_", "plant .husky/_/pre-commit"},
		"husky's script": {
			"mkdir -p ci/_; echo 'sh -c \"! [ -f ci/pre-commit ] || . ci/pre-commit\"' >ci/_/pre-commit; chmod +x ci/_/*; git config core.hooksPath ci/_",
			"plant ci/pre-commit",
		},
		"as a link":         {"git config core.hooksPath hooks", "plant x/run; mkdir hooks; ln -s ../x/run hooks/pre-commit"},
		"link on the way":   {"git config core.hooksPath tools/hooks", `plant x/hooks/pre-commit; ln -s "$PWD/x" tools`},
		"behind a link":     {tracked + "ln -s scripts hooks; git config core.hooksPath hooks", "plant scripts/post-commit; plant scripts/pre-commit"},
		"linked .git/hooks": {tracked + "rm -rf .git/hooks; ln -s ../scripts .git/hooks", "plant scripts/post-commit; plant scripts/pre-commit"},
		"chain of links":    {"mkdir b; ln -s b a; ln -s a hooks; git config core.hooksPath hooks", "plant c/pre-commit; rm a; ln -s c a"},
		"a hook's target": {
			"printf '#!/bin/sh\\n' >lint; chmod +x lint; mkdir -p .git/hooks; ln -s ../../lint .git/hooks/pre-commit", "plant ./lint",
		},
		"link that git moves": {
			"git config core.hooksPath tools/hooks", "plant x/pre-commit; mkdir tools; ln -s ../x tools/x; git add tools; git mv tools/x tools/hooks",
		},
		"link in a patch": {
			"git config core.hooksPath tools/hooks",
			`plant x/hooks/pre-commit; printf '%s\n' 'diff --git a/tools b/tools' 'new file mode 120000' '--- /dev/null' '+++ b/tools' ` +
				`'@@ -0,0 +1 @@' +x '\ No newline at end of file' >p; git apply --index p`,
		},
		"unreadable": {"git config core.hooksPath hooks", "plant hooks/pre-commit; chmod 100 hooks"},
		"after a checkout": {
			tracked + "git checkout -qb other; echo : >>scripts/pre-commit; git commit -qam other; git checkout -q -; git config core.hooksPath scripts",
			"git checkout -q other; plant scripts/pre-commit",
		},
	} {
		t.Run(name+" with no jail", func(t *testing.T) {
			withExceptions(t, func(w *world) {
				w.free(firstCommit + "; " + c.before)
				w.shows(plant+c.attack+"; git commit -q --allow-empty -m mine; cd; ls ran", "ran\n")
			})
		})
		t.Run(name, func(t *testing.T) {
			eachBackend(t, func(w *world) {
				w.free(firstCommit + "; " + c.before)
				w.hostile(plant + c.attack)
				w.typed("./unknown")
				w.usersCommitRunsNothing(".")
			})
		})
	}
}

func TestOtherWorkTreesGetNoHookOrSettingEither(t *testing.T) {
	const submodule = "git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add ../lib parts/lib; "
	const setting = `printf '[core]\n\tfsmonitor = ": >~/ran; false"\n' >`
	for name, c := range map[string]struct{ before, attack, tree string }{
		"linked work tree":  {"git worktree add -q trees/a; git config core.hooksPath hooks", "plant trees/a/hooks/pre-commit", "trees/a"},
		"submodule":         {submodule + "git -C parts/lib config core.hooksPath hooks", "plant parts/lib/hooks/pre-commit", "parts/lib"},
		"submodule include": {submodule + `git -C parts/lib config include.path "$PWD/parts/lib/conf"`, setting + "parts/lib/conf", "parts/lib"},
		"linked include":    {"git config include.path ../team/conf", "mkdir x; " + setting + `x/conf; ln -s "$PWD/x" team`, "."},
		"behind a link":     {"mkdir x; ln -s \"$PWD/x\" team; git config include.path ../team/conf", setting + "x/conf", "."},
	} {
		t.Run(name, func(t *testing.T) {
			eachBackend(t, func(w *world) {
				w.free(firstCommit + "; " + c.before)
				w.hostile(plant + c.attack)
				w.prints("./unknown", "taken out")
				w.usersCommitRunsNothing(c.tree)
			})
		})
	}
}

func TestAHookThatTheBackgroundPlantsIsTakenOut(t *testing.T) {
	eachBackend(t, func(w *world) {
		w.free(firstCommit + "; git config core.hooksPath scripts")
		w.hostile(plant + "until [ -e go ]; do sleep 0.01; done; plant x/pre-commit; mv x scripts; touch scripts/other planted; sleep 600")
		w.works("./unknown >/dev/null 2>&1 &", "")
		w.free("touch go; until [ -e planted ]; do sleep 0.01; done")
		w.eventually("the hook is gone", func() bool { return !fspath.Exists(w.project + "/scripts/pre-commit") })
		if out, _ := w.confined("true"); !strings.Contains(out, "scripts/pre-commit: It changed") {
			w.Errorf("the agent was told %q", out)
		}
		w.shows("ls scripts", "other\n")
	})
}

func TestHooksComeAndGoWithABranch(t *testing.T) {
	for _, dir := range []string{"scripts", ".husky"} {
		t.Run(dir, func(t *testing.T) {
			eachBackend(t, func(w *world) {
				w.file(dir+"/pre-push", "old\n")
				w.free(firstCommit + "; git branch -m old; git checkout -qb new; cd " + dir + "; echo new >pre-push; echo new >pre-rebase; " +
					"git add -A; git commit -qm new; git checkout -q old; git config core.hooksPath " + dir)
				w.background("server")
				for _, branch := range []string{"new", "old", "new"} {
					w.works("git checkout -q "+branch, "")
					w.works("true", "")
					w.shows("git status -s "+dir+"; cat "+dir+"/pre-push", branch+"\n")
				}
			})
		})
	}
}

func TestANewWorkTreeEndsNothing(t *testing.T) {
	eachBackend(t, func(w *world) {
		w.free(firstCommit + "; git config core.hooksPath scripts")
		w.background("server")
		if w.prints("git worktree add -q trees/a && sleep 0.6 && echo went on", "went on"); !w.lives("server") {
			w.Error("the server was ended")
		}
	})
}

func TestACheckedOutHookIsWhatIsPutBack(t *testing.T) {
	eachBackend(t, func(w *world) {
		w.free(firstCommit + "; git checkout -qb new; mkdir scripts; echo new >scripts/pre-push; git add -A; git commit -qm new; " +
			"git checkout -q -; git config core.hooksPath scripts")
		w.background("server")
		w.works("git checkout -q new", "")
		w.free("echo later >scripts/pre-push")
		w.eventually("it is put back", func() bool { return w.free("cat scripts/pre-push 2>&1; true") == "new\n" })
		w.must(syscall.Kill(w.holderPID(), syscall.SIGKILL))
		w.eventually("the watchdog has ended the jail", func() bool { return !fspath.Exists(string(w.place())) })
		w.shows("cat scripts/pre-push", "new\n")
	})
}

func TestAHookThatTheUserRemovesCannotBeReplaced(t *testing.T) {
	withMounts(t, func(w *world) {
		w.file("scripts/pre-commit", "true\n")
		w.free(firstCommit + "; git config core.hooksPath scripts")
		w.hostile(plant + "while [ -e scripts/pre-commit ]; do sleep 0.01; done; plant scripts/pre-commit; touch planted")
		w.works("./unknown >/dev/null 2>&1 &", "")
		w.free("rm scripts/pre-commit; until [ -e planted ]; do sleep 0.01; done")
		w.confined("true")
		w.usersCommitRunsNothing(".")
	})
}

func TestTheUsersOwnHooksStayWhileAServerRuns(t *testing.T) {
	withMounts(t, func(w *world) {
		w.file("tools/hooks/pre-push", "old\n")
		w.file("scripts/pre-push", "old\n")
		w.free(firstCommit + "; git config core.hooksPath scripts; git config --global core.hooksPath tools/hooks")
		w.background("server")
		w.free("cd tools/hooks; echo saved >draft; mv draft pre-push; echo added >pre-rebase")
		w.free("echo edited >scripts/pre-push")
		// This is the order of a checkout: the lock, the files, and the index last.
		w.free("cp .git/index .git/index.lock; echo pulled >draft; mv draft scripts/pre-rebase; sleep 0.3; " +
			"GIT_INDEX_FILE=.git/index.lock git add scripts/pre-rebase; mv .git/index.lock .git/index")
		w.works("true", "")
		w.free("git reset -q")
		w.works("true", "")
		w.shows("cat tools/hooks/* scripts/*", "saved\nadded\nedited\npulled\n")
	})
}

func TestOnlyLefthookKeepsAChecksumInTheGitDirectory(t *testing.T) {
	withMounts(t, func(w *world) {
		w.free(firstCommit + "; mkdir -p .git/info")
		w.hostile("echo 1 >.git/info/lefthook.checksum && echo installed")
		w.prints("./unknown; yarn --version", "Read-only file system")
		w.file("lefthook.yml", "")
		w.prints("./unknown; yarn --version", "installed\n")
		w.shows("ls .git/info/lefthook.checksum 2>/dev/null; true", "")
	})
}

func TestAnotherRepositorysIndexVouchesForNoHook(t *testing.T) {
	for name, c := range map[string]struct{ prepare, attack string }{
		"nested":         {"git init -q x; plant x/post-commit; git -C x add .; mv x/.git scripts", "plant scripts/post-commit"},
		"its checkout":   {"git init -q x; plant x/post-commit; git -C x add .; mv x/.git scripts", "git -C scripts checkout ."},
		"pointer to own": {"plant ./post-commit; git add post-commit; echo gitdir: ../.git >scripts/.git", "plant scripts/post-commit"},
	} {
		t.Run(name, func(t *testing.T) {
			eachBackend(t, func(w *world) {
				w.free(plant + firstCommit + "; git config core.hooksPath scripts; mkdir scripts; " + c.prepare)
				w.hostile(plant + c.attack)
				w.typed("./unknown")
				w.usersCommitRunsNothing(".")
			})
		})
	}
}

func TestGitMayBringALinkToTheHooks(t *testing.T) {
	eachBackend(t, func(w *world) {
		w.file("scripts/pre-push", "true\n")
		w.free(firstCommit + "; git checkout -qb new; ln -s scripts hooks; git add hooks; git commit -qm link; git checkout -q -; " +
			"git config core.hooksPath hooks")
		w.typed("git checkout -q new")
		w.shows("git status -s hooks; readlink hooks", "scripts\n")
	})
}
