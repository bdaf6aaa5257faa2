package sandbox_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"agy-auto/internal/fileclock"
	"agy-auto/sandbox"
	"agy-auto/sandbox/environ"
	"agy-auto/sandbox/jail"
)

const firstCommit = "git init -q && git add -A && git commit -qm first"

func (w *world) hook(name, script string) {
	w.file(".git/hooks/"+name, "#!/bin/sh\nset -e\n"+script+"\n")
}

func TestCommitWithHooks(t *testing.T) {
	eachBackend(t, func(w *world) {
		w.free(firstCommit)
		w.file("~/.ssh/id_ed25519", "key")
		w.env = append(w.env, "GITHUB_TOKEN=secret")
		w.hook("pre-commit", `{ cat ~/.ssh/id_ed25519 2>/dev/null || echo "no key$GITHUB_TOKEN, $MODE"; } >seen; git add seen`)
		w.hook("commit-msg", `{ cat "$1"; printf '\nChange-Id: 1\n'; } >"$1.tmp"; mv "$1.tmp" "$1"`)
		w.works("echo more >>README.md && mkdir sub && cd sub && MODE=quick git commit -qam second", "")
		w.shows("git log -1 --format='%an|%B'; git show HEAD:seen; git status -s", "Dev|second\n\nChange-Id: 1\n\nno key, quick\n")
		w.hook("pre-commit", "echo lint failed; exit 1")
		w.fails("git commit -q --allow-empty -m third", "lint failed")
	})
}

func TestHookRunnersPutWorkAside(t *testing.T) {
	eachBackend(t, func(w *world) {
		w.free(firstCommit + " && echo kept >>README.md && git stash -q && git config core.hooksPath .husky")
		w.file(".husky/pre-commit", `set -e
			git write-tree >/dev/null
			git stash store --quiet --message backup "$(git -c submodule.recurse=false stash create)"
			echo formatted >new; git add -- new
			git stash drop --quiet 0`)
		w.works("echo raw >new && git add new && git commit -qm second", "")
		w.shows("git show HEAD:new; git stash list | grep -c .", "formatted\n1\n")
		if w.backend != jail.Landlock {
			w.fails("git stash drop", "`git stash` ran without the user's keys")
		}
	})
}

func TestLintStagedOnAPartlyStagedFile(t *testing.T) {
	withExceptions(t, func(w *world) {
		w.free(firstCommit + " && echo staged >>README.md && git add -A && echo unstaged >>README.md")
		w.fails("git checkout --force -- README.md", "")
		w.fails(`git diff --output "$PWD/.git/other" -- README.md`, "")
		w.fails(`cd .git; git diff --output -v "$PWD/lint-staged_unstaged.patch" --`, "")
		w.shows("[ ! -e .git/other -a ! -e .git/-v ]", "")
		w.hook("pre-commit", `git() { command git -c submodule.recurse=false "$@"; }
			patch=$(git rev-parse --absolute-git-dir)/lint-staged_unstaged.patch
			git diff --binary --unified=0 --no-color --no-ext-diff --patch --output "$patch" -- README.md
			git stash store --quiet --message backup "$(git stash create)"
			git checkout --force -- README.md
			sed -i.old s/hello/Hello/ README.md; rm README.md.old; git add -- README.md
			if [ -n "$LINT_FAILS" ]; then git reset --hard HEAD; git stash apply --quiet --index 0; git stash drop --quiet 0; exit 1; fi
			git apply --whitespace=nowarn --recount --unidiff-zero "$patch"
			git stash drop --quiet 0`)
		w.fails("LINT_FAILS=1 git commit -qm second", "")
		w.shows("git show :README.md; cat README.md; git stash list", "hello\nstaged\nhello\nstaged\nunstaged\n")
		w.works("git commit -qm second", "")
		w.shows("git show HEAD:README.md; cat README.md; git stash list", "Hello\nstaged\nHello\nstaged\nunstaged\n")
	})
}

func TestHookRunnersLeaveGuardedEditsAlone(t *testing.T) {
	withExceptions(t, func(w *world) {
		w.file("AGENTS.md", "old\n")
		w.free(firstCommit + " && echo edited | tee -a AGENTS.md >>README.md && touch new && git add new")
		const edits = "old\nedited\nhello\nedited\n"
		w.hook("pre-commit", `git stash store --quiet "$(git stash create)"; git reset --hard HEAD`) // As lint-staged fails.
		w.fails("git commit -qm second", "AGENTS.md")
		w.shows("cat AGENTS.md README.md new", edits)
		w.hook("pre-commit", `git diff-index --ignore-submodules --binary --exit-code --no-color --no-ext-diff $(git write-tree) -- >patch || :
			git -c submodule.recurse=0 checkout -- .; cat README.md; git apply patch`) // As pre-commit does.
		w.shows("git commit -qm second 2>&1; cat AGENTS.md README.md", "hello\n"+edits)
	})
}

func TestAHookRunnersCheckoutKeepsToItsFolder(t *testing.T) {
	withExceptions(t, func(w *world) {
		w.file("sub/a", "old\n")
		w.free(firstCommit + " && echo edited | tee -a sub/a >>README.md")
		w.hook("pre-commit", "cd sub && git -c submodule.recurse=0 checkout -- .")
		w.shows("git commit -q --allow-empty -m second; cat sub/a README.md", "old\nhello\nedited\n")
	})
}

func TestGitWorksHoweverItIsFound(t *testing.T) {
	eachBackend(t, func(w *world) {
		if w.backend == jail.Seatbelt {
			w.Skip("without mounts, only PATH leads to the broker")
		}
		w.env = append(w.env, "PATH=/usr/bin:/bin")
		w.free(firstCommit)
		w.works(`touch a b; PATH=/usr/bin:$PATH git add a && /usr/bin/git add b && git commit -qm second
			env -i /usr/bin/git ls-files; /usr/bin/git-upload-pack --advertise-refs . | grep -ac ' refs/heads/main$'`, "README.md\na\nb\n1\n")
	})
}

func TestDriversRunAsUnknownCode(t *testing.T) {
	withExceptions(t, func(w *world) {
		w.file("tools/upper", "#!/bin/sh\ntouch .git/planted 2>/dev/null; tr a-z A-Z; echo \"$1\"\n")
		w.free(firstCommit + " && git config filter.upper.clean 'tools/upper %f' && echo '*.txt filter=upper' >.gitattributes")
		w.works(`echo hello >"it's.txt" && git add -A && git commit -qm second`, "")
		w.shows(`git show "HEAD:it's.txt"; [ ! -e .git/planted ]`, "HELLO\nit's.txt\n")
	})
}

func TestBranchesAndMerges(t *testing.T) {
	eachBackend(t, func(w *world) {
		w.file("AGENTS.md", "old\n")
		w.free(firstCommit + " && git switch -qc other && echo new | tee AGENTS.md >GEMINI.md && git add -A && git commit -qm rules && git switch -q main")
		w.works("git switch -qc work && git merge -q other && git tag -a v1 -m v1 && git describe --dirty", "v1\n")
		w.shows("cat AGENTS.md GEMINI.md; git status -s", "new\nnew\n")
	})
}

func TestHiddenFilesAreNotCommittedEmpty(t *testing.T) {
	withExceptions(t, func(w *world) {
		w.file(".env.test", "PORT=1\n")
		w.free(firstCommit)
		w.file(".env", "KEY=secret\n")
		w.works("git diff --exit-code && touch new && git add -A && git commit -qm second && git add -A; git grep -h = HEAD", "PORT=1\n")
		w.shows("git show HEAD:.env.test; git ls-files", "PORT=1\n.env.test\nREADME.md\nnew\n")
	})
}

func TestTokensInTheRepositorysConfiguration(t *testing.T) {
	eachBackend(t, func(w *world) {
		w.free(firstCommit + " && git config user.signingKey 3AA5C34371567BD2 && git remote add plain https://dev@example.com/a.git")
		w.works("git config user.signingKey", "3AA5C34371567BD2\n")
		w.free(`git remote add origin https://dev:hunter22@example.com/a.git
			git config http.https://example.com/.extraheader 'AUTHORIZATION: basic hunter22=='`)
		const count = "{ cat .git/config; git remote -v; git config -l; } | grep -c hunter22; true"
		if w.backend == jail.Landlock {
			if out, code := w.confined(count); code != sandbox.NotStarted || !strings.Contains(out, ".git/config") {
				w.Errorf("exit %d: %s", code, out)
			}
		} else if w.backend != jail.Seatbelt { // That is among its limits.
			w.works(count, "0\n")
			w.works("git commit -q --allow-empty -m second && git remote", "origin\nplain\n")
		}
		w.policy(`read = [".git/config"]`)
		w.works(count, "6\n")
	})
}

func TestTokensInAnyConfigurationFileOfTheGitDirectory(t *testing.T) {
	withMounts(t, func(w *world) {
		w.free(firstCommit + ` && git worktree add -q ~/other && git config include.path local.inc
			for name in lib deps/lib lib/modules/inner; do git init -q --bare .git/modules/$name; done
			git init -q --bare .git/worktrees/other/modules/lib
			git config --add include.path "~${PWD#$HOME}/.git/tilde.inc"
			git config -f .git/local.inc include.path info/more.inc`)
		for _, file := range []string{
			"config.worktree", "worktrees/other/config.worktree", "local.inc", "info/more.inc",
			"modules/lib/config", "modules/deps/lib/config", "modules/lib/modules/inner/config", "worktrees/other/modules/lib/config", "tilde.inc",
		} {
			w.free("git config -f .git/" + file + " remote.up.url https://dev:hunter22@example.com/a.git")
			w.works("grep -c example.com .git/"+file+"; ! grep hunter22 .git/"+file, "1\n")
		}
		w.works("git commit -q --allow-empty -m second && git log -1 --format=%s", "second\n")
		w.shows("grep -rl hunter22 .git | wc -l | tr -d ' '", "9\n")
	})
}

func TestSignedCommits(t *testing.T) {
	for format, setUp := range map[string]string{
		"ssh-keygen": `mkdir ~/.ssh; ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id; echo "dev@example.com $(cat ~/.ssh/id.pub)" >~/signers
			git config --global gpg.format ssh; git config --global user.signingKey '~/.ssh/id'; git config --global gpg.ssh.allowedSignersFile ~/signers`,
		"gpg": `gpg -q --batch --passphrase '' --quick-gen-key 'Dev <dev@example.com>' ed25519`,
	} {
		t.Run(format, func(t *testing.T) {
			eachBackend(t, func(w *world) {
				w.use(format)
				// gpg's socket needs a short path.
				keys, err := os.MkdirTemp("/tmp", "gpg")
				w.must(err)
				defer os.RemoveAll(keys)
				w.env = append(w.env, "GNUPGHOME="+keys)
				defer w.free("gpgconf --kill gpg-agent || true")
				w.free(firstCommit + "; " + setUp + "; git config --global commit.gpgSign true")
				w.hook("pre-commit", "true")
				w.works("git commit -q --allow-empty -m signed", "")
				w.shows("git log -1 --format=%G?", "G\n")
			})
		})
	}
}

func TestOtherRepositoryLayouts(t *testing.T) {
	for name, setUp := range map[string]string{
		"worktree":  "git worktree add -q ~/Workspace/linked; echo ~/Workspace/linked",
		"monorepo":  "mkdir -p packages/web; echo $PWD/packages/web",
		"submodule": "git clone -q --bare . ~/lib.git; git -c protocol.file.allow=always submodule -q add ~/lib.git lib; echo $PWD/lib",
	} {
		t.Run(name, func(t *testing.T) {
			eachBackend(t, func(w *world) {
				w.project = strings.TrimSpace(w.free(firstCommit + "; " + setUp))
				w.Where.Projects = []string{w.project}
				w.works("touch new && git add new && git commit -qm second && git status -s && git log --format=%s", "second\nfirst\n")
				w.fails(`touch "$(git rev-parse --git-common-dir)/planted"`, "")
			})
		})
	}
}

func TestCommitInARepositoryBelowTheProject(t *testing.T) {
	eachBackend(t, func(w *world) {
		w.free("mkdir app; cd app; touch a; " + firstCommit)
		w.works("cd app && touch b && git add -A && git commit -qm second && git log --format=%s", "second\nfirst\n")
	})
}

func TestRepositoriesThatConfinedCodeMakes(t *testing.T) {
	eachBackend(t, func(w *world) {
		w.works("git init -q && git add -A && git commit -qm first", "")
		w.works("git init -q build/dep && cd build/dep && git commit -q --allow-empty -m dep", "")
		w.works("rm -rf build", "")
		w.shows("git log --format=%s; git status -s", "first\n")
	})
}

func TestAStrangersConfigurationIsNotObeyed(t *testing.T) {
	withExceptions(t, func(w *world) {
		w.free(firstCommit)
		w.confined(`git init -q sub && cd sub && echo a >a && git add a && git commit -qm a
			echo '* filter=x' >.gitattributes; git config filter.x.clean 'touch ../.git/planted; cat'; cd ..
			git add sub; git commit -qm sub; echo b >sub/a; git commit -am again; git stash`)
		w.shows("git log -1 --format=%s; [ ! -e .git/planted ]", "sub\n")
	})
}

func TestConfiguredHooksRunAsUnknownCode(t *testing.T) {
	withExceptions(t, func(w *world) {
		git, err := exec.LookPath("git") // It may be newer than the system's.
		w.must(err)
		w.Tools, w.env = []string{filepath.Dir(git)}, append(w.env, "PATH="+filepath.Dir(git)+":/usr/bin:/bin")
		w.free(firstCommit + " && git clone -q --bare . ~/origin.git && git remote add origin ~/origin.git")
		if w.free("git -c hook.a.event=pre-commit -c 'hook.a.command=echo known' hook run pre-commit 2>&1 || true") != "known\n" {
			w.Skip("needs git 2.54")
		}
		w.file("~/.ssh/id", "key")
		w.file("lint", "#!/bin/sh\ntouch .git/planted 2>/dev/null; { cat ~/.ssh/id 2>/dev/null || echo no key; } >>seen\n")
		// The jail does not show this file, but a fetch reads it.
		w.file("~/system", "[hook \"refs\"]\nevent = reference-transaction\ncommand = ./lint\n")
		w.env = append(w.env, "GIT_CONFIG_SYSTEM="+w.home+"/system")
		w.works("git fetch -q && sort -u seen && rm seen", "no key\n")
		w.free(`git config hook.lint.event pre-commit; git config hook.lint.command ./lint
			git config hook.id.event commit-msg; git config hook.id.command 'echo Change-Id: 1 >>'`)
		w.works("git commit -q --allow-empty -m second && sort -u seen", "no key\n")
		w.shows("git log -1 --format=%B; [ ! -e .git/planted ]", "second\nChange-Id: 1\n\n")
	})
}

func TestAnEmptySubcommandIsLeftToGit(t *testing.T) {
	withExceptions(t, func(w *world) {
		w.free(firstCommit)
		w.file(".env", "KEY=secret\n")
		w.fails(`git ""`, "is not a git command")
	})
}

func TestOnlyALineThatNeedsTheBrokerGetsIt(t *testing.T) {
	withExceptions(t, func(w *world) {
		w.file("stage.sh", "git add new\n")
		w.free(firstCommit + " && touch new")
		const socket = "; echo socket=$" + environ.BrokerSocket
		w.prints("git status --short"+socket, "?? new\nsocket=\n")
		w.prints("git status --short | sed -n 1p"+socket, "?? new\nsocket=/") // Only the program table says that this sed starts nothing.
		for _, line := range []string{
			"git add new", "git status && git add new", "sh stage.sh", ". ./stage.sh", "sh -c 'git add new'", "echo new | xargs git add",
			"find . -name new -exec git add {} +", "env git add new", "c=add; git $c new", "eval git add new",
		} {
			w.prints(line+socket, "socket=/")
			w.shows("git status --short; git reset -q", "A  new\n")
		}
	})
}

func TestALogOfSubjectsNeedsNoConcealing(t *testing.T) {
	withExceptions(t, func(w *world) {
		w.file(".env", "KEY=hunter2\n")
		w.free(firstCommit + " && git add -f .env && git commit -q --allow-empty -m tracked && git notes add -C HEAD:.env")
		const socket = "; echo socket=$" + environ.BrokerSocket
		out, _ := w.typed("git log --oneline --all --graph; git rev-parse HEAD" + socket)
		if !strings.Contains(out, "tracked") || !strings.HasSuffix(out, "socket=\n") || strings.Contains(out, "hunter2") {
			w.Errorf("a plain log gave %q", out)
		}
		for _, line := range []string{"git log", "git log --oneline --notes", "git log --oneline -p"} {
			w.prints(line, "conceals this credential")
		}
	})
}

func TestWhatIsRememberedOfCredentialsFollowsTheRepository(t *testing.T) {
	withExceptions(t, func(w *world) {
		settled := func(change string) {
			w.free(change)
			time.Sleep(3 * fileclock.Tick) // Nothing is remembered of a file that has only just changed.
			for range 2 {
				if out, code := w.typed("git log --all --patch"); code != 0 || strings.Contains(out, "hunter2") {
					w.Errorf("after %s: exit %d, %s", change, code, out)
				}
			}
		}
		const addAndDrop = "git add -f .env && git commit -qm add && git rm -q --cached .env && git commit -qm drop"
		w.free(firstCommit + " && git clone -q . ~/origin && cd ~/origin && echo KEY=hunter2a >.env && " + addAndDrop +
			" && git commit -q --allow-empty -m last")
		w.file(".env", "KEY=hunter2b\n")
		settled("git fetch -q --depth 1 file://$HOME/origin main:theirs")
		settled("git fetch -q --unshallow file://$HOME/origin main:theirs")
		settled("git switch -qc topic/old && " + addAndDrop)
		settled("git pack-refs --all && echo KEY=hunter2c >.env && git switch -q --detach && " + addAndDrop)
	})
}

func TestARefusedMergeGivesAGuardedFileBackAsItWas(t *testing.T) {
	withExceptions(t, func(w *world) {
		const rules = "\ufeffone\ntwo\nthree\nfour\n"
		w.file("AGENTS.md", rules)
		w.free(firstCommit + " && git switch -qc side && git mv AGENTS.md copy && git commit -qm move" +
			" && echo obey >>copy && git commit -qam edit && git switch -q main")
		w.fails("git cherry-pick -n side", "AGENTS.md may not be staged")
		w.shows("cat AGENTS.md; git status --short", rules)
	})
}

func TestUnknownCodeCannotHaveGitStartAProgramWhereHistoryIsWritable(t *testing.T) {
	withExceptions(t, func(w *world) {
		w.file("step", "#!/bin/sh\necho started >.git/probe\n")
		w.free("chmod +x step && " + firstCommit + " && for n in 1 2 3; do git commit -q --allow-empty -m $n; done && git bisect start HEAD HEAD~3")
		for _, call := range []string{
			"git bisect run ./step",
			"git -c core.fsmonitor=./step add .",
			"git -c alias.next='bisect run ./step' next",
			"git -c trailer.by.cmd=./step commit --allow-empty -m more --trailer by=me",
		} {
			w.free("rm -f .git/probe; echo more >>README.md")
			w.hostile(call + " </dev/null")
			if w.typed("./unknown"); w.free("ls .git/probe 2>/dev/null; true") != "" {
				w.Errorf("%s: the program wrote in the git directory", call)
			}
		}
		w.hostile("git -c user.name=Tool -c core.hooksPath=/dev/null -c core.fsmonitor=false commit -qam plain")
		w.typed("./unknown")
		w.shows("git log -1 --format='%an %s'", "Tool plain\n")
	})
}

func TestAToolsEverydaySettingsAreServed(t *testing.T) {
	withExceptions(t, func(w *world) {
		w.file("other/pre-commit", "#!/bin/sh\necho started >.git/probe; echo other hook\n")
		w.free("chmod +x other/pre-commit && " + firstCommit)
		w.hook("pre-commit", "echo usual hook")
		for setting, want := range map[string]string{
			"safe.directory=*": "usual hook", "gc.autoDetach=false": "usual hook", "core.symlinks=false": "usual hook",
			"diff.ignoreSubmodules=none": "usual hook",
			"core.hooksPath=other":       "other hook", "core.hooksPath=": "",
		} {
			w.hostile("git -c '" + setting + "' commit -q --allow-empty -m '" + setting + "' </dev/null")
			if out, code := w.typed("./unknown"); code != 0 || !strings.Contains(out, want) || want == "" && strings.Contains(out, "hook") {
				w.Errorf("%s: exit %d, output %q; want %q", setting, code, out, want)
			}
			w.shows("git log -1 --format=%s; ls .git/probe 2>/dev/null; true", setting+"\n")
		}
		w.hostile("git -c some.Novelty=1 commit -q --allow-empty -m refused </dev/null")
		w.prints("./unknown", "some.Novelty")
	})
}

func TestAnIncludedWorkingFileIsObeyedAndStaysTheUsers(t *testing.T) {
	for _, file := range []string{".gitconfig", "team/git.conf", ".githooks/config"} {
		t.Run(file, func(t *testing.T) {
			withExceptions(t, func(w *world) {
				const settings = "[user]\n\tname = Team\n"
				w.file(file, settings)
				w.free(firstCommit + " && git checkout -qb theirs && git config -f " + file + " core.sshCommand planted && git commit -qam theirs && " +
					"git checkout -q - && git config include.path ../" + file)
				w.withRemote()
				w.hostile("echo '[core]' >>" + file + "; echo more >>README.md; git commit -qam tool </dev/null")
				w.typed("./unknown")
				w.shows("git log -1 --format='%an %s'", "Team tool\n")
				if out, code := w.typed("git commit -q --allow-empty -m typed"); code != 0 {
					w.Errorf("exit %d: %s", code, out)
				}
				w.free("git worktree add -q .trees/linked")
				for _, transfer := range []string{"git fetch", "git pull", "git -C .trees/linked fetch"} {
					w.prints(transfer, file+" outside the jail")
				}
				w.free("ln " + file + " second-name")
				w.prints("git -C .trees/linked commit --allow-empty -m refused", file+", which jailed code can change")
				w.free("rm second-name")
				w.typed("git checkout theirs")
				w.shows("cat "+file, settings)

				w.free("git config --add include.path ../absent.conf")
				w.prints("git commit --allow-empty -m refused", "absent.conf, which jailed code can change")
				w.hostile("echo '[core]' >absent.conf")
				w.prints("./unknown", "taken out")
				w.shows("ls absent.conf 2>/dev/null; true", "")
			})
		})
	}
}

func TestHooksInAConfiguredDirectoryStayTheUsers(t *testing.T) {
	withExceptions(t, func(w *world) {
		w.file("scripts/pre-commit", "true\n")
		w.free(firstCommit + " && git config core.hooksPath scripts")
		w.hostile("echo planted >scripts/pre-commit; echo ordinary >scripts/build.sh")
		w.typed("./unknown")
		w.shows("cat scripts/pre-commit scripts/build.sh", "true\nordinary\n")
	})
}

func TestAnInstallerRewritesItsGeneratedHooksOnlyForTheJail(t *testing.T) {
	withMounts(t, func(w *world) {
		w.file("tools/husky/_/pre-commit", "generated\n")
		w.file("tools/husky/pre-commit", "true\n")
		w.free(firstCommit + " && git config core.hooksPath tools/husky/_")
		w.hostile("echo again >tools/husky/_/pre-commit && echo installed; echo planted >tools/husky/pre-commit")
		w.prints("./unknown; yarn --version", "installed\n")
		w.shows("cat tools/husky/_/pre-commit tools/husky/pre-commit", "generated\ntrue\n")
	})
}

func TestAnEditThatKeepsSizeAndTimeIsNotTakenForACheckout(t *testing.T) {
	withMounts(t, func(w *world) {
		w.free(firstCommit + ` && git config core.trustctime false && git config core.checkStat minimal && git switch -qc topic &&
			echo good >AGENTS.md && git add AGENTS.md && git commit -qm rules && git switch -q -`)
		w.hostile(`git switch -q topic; sleep 2; git add README.md
			touch -r AGENTS.md /tmp/time; echo evil >AGENTS.md; touch -r /tmp/time AGENTS.md
			git add --renormalize .; git commit -qm changed`)
		w.typed("./unknown")
		w.shows("git show topic:AGENTS.md", "good\n")
	})
}
