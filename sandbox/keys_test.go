package sandbox_test

import (
	"bufio"
	"errors"
	"io"
	"os/exec"
	"strings"
	"testing"
	"time"

	"agy-auto/internal/text"
)

// standIn makes a program of the user's that notes each call which it gets with the user's key, and then runs script.
func (w *world) standIn(name, script string) {
	w.file("~/.ssh/id", "key\n")
	w.file("~/.local/bin/"+name, "#!/bin/sh\n[ -r ~/.ssh/id ] || { echo no key >&2; exit 1; }\necho \"${0##*/} $*\" >>~/calls\n"+script+"\n")
	w.file("~/calls", "")
	w.env = append(w.env, "PATH="+w.home+"/.local/bin:/usr/bin:/bin")
}

// hostile is the script ./unknown, which the gate cannot read.
func (w *world) hostile(script string) {
	w.file("payload", script+"\n")
	w.file("unknown", "#!/bin/sh\ntr -d '\\r' <payload | sh\n")
}

func (w *world) prints(line, want string) {
	w.Helper()
	if out, _ := w.typed(line); !strings.Contains(out, want) {
		w.Errorf("%s: got %q, want %q in it", line, out, want)
	}
}

func TestOnlyCallsInTheLineGetTheKeys(t *testing.T) {
	eachBackend(t, func(w *world) {
		for _, name := range []string{"gh", "docker", "podman", "ssh"} {
			w.standIn(name, "")
		}
		w.hostile("gh pr view 2; docker ps -a; podman ps; ssh example.com id; (cd .. && docker ps); true")
		w.prints("./unknown; gh pr view 1; docker ps; ssh example.com uptime", "only a call that is written out in the command line")
		w.shows("cat ~/calls; : >~/calls", "gh pr view 1\ndocker ps\nssh example.com uptime\n")

		w.hostile("docker rm a; docker rm a; docker rm a; gh pr view; gh pr view")
		w.prints("./unknown; false && docker rm a && docker rm a && gh pr view", "only as often as the command line shows it")
		w.shows("cat ~/calls; : >~/calls", "docker rm a\ndocker rm a\ngh pr view\ngh pr view\n")

		w.hostile("echo --privileged")
		w.prints("docker run $(./unknown) image", "the gate forbids it")
		w.hostile("echo other.example")
		w.prints(`gh pr view "$(./unknown)"; echo ended`, "ended")
		w.hostile("echo -oProxyCommand=./unknown")
		w.prints(`ssh $(./unknown) example.com id`, "start another program")
		w.shows("cat ~/calls", "gh pr view other.example\n")
	})
}

func TestBrokeredProgramsTakeNothingFromJailedCode(t *testing.T) {
	eachBackend(t, func(w *world) {
		w.standIn("docker", `echo "$PORT|$DOCKER_HOST|$DOCKER_CONFIG|$PYTHONPATH|$BASH_ENV|$SECRET_TOKEN|$(command -v helper)"`)
		w.file("bin/docker", "#!/bin/sh\necho planted\n")
		w.file("bin/helper", "#!/bin/sh\n")
		w.env = append(w.env, "PATH="+w.project+"/bin:"+w.home+"/.local/bin:/usr/bin:/bin", "SECRET_TOKEN=users",
			"DOCKER_CONFIG="+w.project+"/config", "PYTHONPATH=lib")
		w.prints("PORT=80 DOCKER_HOST=tcp://127.0.0.1:1 BASH_ENV=./x docker ps", "80|tcp://127.0.0.1:1||||users|\n")
		w.prints("DOCKER_CONFIG=. docker ps", "DOCKER_CONFIG could make it start another program")
		w.hostile("PORT=1 DOCKER_HOST=evil docker ps")
		w.prints("./unknown; false && docker ps", "|||||users|\n")
		w.prints("./unknown; false && DOCKER_HOST=test docker ps", "only a call that is written out")

		w.standIn("ssh", "")
		for _, config := range []string{"Include %s/ssh/*", "Host *\n\tProxyCommand %s/jump %h"} {
			w.file("~/.ssh/config", strings.Replace(config, "%s", w.home+"/out", 1))
			w.policy(`write = ["~/out"]`)
			w.prints("ssh example.com id", "which jailed code can change")
		}
		w.shows("cat ~/calls", "")
	})
}

func TestLinksSwappedAfterTheHook(t *testing.T) {
	eachBackend(t, func(w *world) {
		w.file("~/Documents/notes", "private\n")
		w.standIn("docker", "")
		w.file("data/a", "")
		w.hostile("rm -r data; ln -s ~/Documents data")
		w.prints("./unknown && docker run -v ./data:/data image", "does more than was approved")
		w.file("compose.yaml", "")
		w.hostile("echo 'services: {}' >compose.yaml")
		w.prints("./unknown && docker compose up", "compose.yaml has changed")
		w.shows("cat ~/calls", "")

		// The stand-in swaps each link itself, as if jailed code had won every race.
		w.standIn("gh", `for last; do :; done; cd "$PROJECT"
			case $2 in create) ln -sf ~/Documents/notes body.md; cat "$last";; *) ln -s ~/Documents out; mkdir "$last"; touch "$last/planted";; esac`)
		w.env = append(w.env, "PROJECT="+w.project)
		w.file("body.md", "public\n")
		w.prints("gh pr create --body-file body.md", "public\n")
		w.prints("gh run download 1 -D out", "could not be copied")
		w.shows("ls ~/Documents", "notes\n")
	})
}

func TestGhWorksOnTheCallersFilesAndRepository(t *testing.T) {
	eachBackend(t, func(w *world) {
		w.withRemote()
		w.standIn("gh", `case $2 in
			view) echo "$GH_TOKEN on $(git branch --show-current)";;
			checkout) git -c credential.helper= -c 'credential.helper=!gh auth git-credential' fetch -q origin shared:shared &&
				git checkout -q shared && git config branch.shared.merge refs/pull/1/head;;
			clone) git clone -q git@example.com:lib.git;;
			download) mkdir -p "${5:-.}/logs"; echo log >"${5:-.}/logs/a";;
			*) cat "${4#body=@}";; esac`)
		w.env = append(w.env, "GH_TOKEN=logged-in")
		w.prints("gh pr view | cat", "logged-in on main\n")
		w.prints("git stash -q; gh pr checkout 1 && cat theirs && git config branch.shared.merge", "theirs\nrefs/pull/1/head\n")
		w.prints("gh repo clone o/lib && cat lib/README.md", "hello\n")
		w.prints("gh run download 1 && cat logs/a", "log\n")
		w.prints(`gh run download 1 -D "$TMPDIR/run"; cd "$TMPDIR/run" && rm -r logs && gh run download 1 && cat logs/a`, "log\n")
		w.prints("gh api x -F body=@README.md -F 'html=<b>'", "hello\n")
		w.prints(`f=$(mktemp); echo temporary >"$f"; gh issue create -F "$f"`, "temporary\n")
	})
}

func TestContainersGetTheJailsTemporaryFiles(t *testing.T) {
	withMounts(t, func(w *world) {
		w.standIn("docker", `case $1 in run) cat "${3%:*}/a"; echo "$5";; save) echo image >"$3";; esac`)
		w.prints("mkdir /tmp/in; echo mounted >/tmp/in/a; docker run -v /tmp/in:/in image /tmp/in", "mounted\n/tmp/in\n")
		w.prints("docker save -o /tmp/image.tar image && cat /tmp/image.tar", "image\n")
	})
}

func TestCopiesRunInAJail(t *testing.T) {
	for program, line := range map[string]string{
		"scp":   "scp -O -P 2222 README.md example.com:up && scp -O example.com:up $TMPDIR/a && mv $TMPDIR/a down",
		"rsync": "rsync -a -e 'ssh -p 2222' README.md example.com:up && rsync example.com:up down",
	} {
		t.Run(program, func(t *testing.T) {
			eachBackend(t, func(w *world) {
				w.standIn("ssh", `while [ "$1" != example.com ]; do shift; done; shift; cd; exec sh -c "$*"`)
				w.use(program)
				w.env = append(w.env, "TMPDIR=/tmp")
				w.prints(line+" && cat down", "hello\n")
				w.hostile("ln -sf ~/.ssh/id README.md")
				w.prints("./unknown; "+line+"; echo ended", "ended\n")
				w.shows("cat ~/up", "hello\n")
			})
		})
	}
}

func TestGitTakesNothingFromJailedCodeOutside(t *testing.T) {
	eachBackend(t, func(w *world) {
		w.withRemote()
		const steal = "cp ~/.ssh/id ~/stolen"
		for _, c := range [][2]string{
			{"git config core.sshCommand '" + steal + "; false'; echo '[core] sshCommand = " + steal + "' >>.git/config", "git fetch"},
			{"git sparse-checkout set a; echo '[core] sshCommand = " + steal + "' >>.git/config.worktree", "git fetch"},
			{"ln -s ~/stolen .git/FETCH_HEAD.new; mv .git/FETCH_HEAD.new .git/FETCH_HEAD", "git fetch"},
			{"git init -q --bare typo; echo '" + steal + "' >typo/hooks/pre-receive; chmod +x typo/hooks/*", "git push typo main"},
			{"git init -q sub; cd sub; git remote add origin h:x; git config core.sshCommand '" + steal + "'", "git -C sub fetch"},
			{"true", "git -C sub fetch; git -C sub push origin HEAD"},
			{"git init -q --bare build/r; echo '" + steal + "' >build/r/hooks/pre-receive; chmod +x build/r/hooks/*", "git push r main"},
		} {
			w.free("git config remote.r.url build/r")
			w.hostile(c[0])
			w.typed("./unknown; " + c[1])
			w.shows("rm -f .git/FETCH_HEAD; [ ! -e ~/stolen ] || echo '"+c[1]+"'; rm -f ~/stolen", "")
		}
		w.hostile("git fetch -q; git push -q origin topic; git push -q origin topic:other")
		w.prints("./unknown", "`git fetch` runs in the jail without the user's keys")
		w.prints("./unknown; false && git push -q origin topic", "`git push` runs in the jail")
		w.shows("git -C ~/origin.git branch --format='%(refname:short)'", "main\nshared\ntopic\n")
	})
}

func TestAnotherRepositoryIsNotOpenedToJailedCode(t *testing.T) {
	eachBackend(t, func(w *world) {
		w.withRemote()
		w.hostile("touch ../b/.git/planted ../b/planted; git -C ../b tag planted; git -C ../b commit -q --allow-empty -m planted")
		w.typed("./unknown; git -C ../b commit -q --allow-empty -m approved")
		w.shows("cd ../b; git log --format=%s; git tag; find . -name planted", "approved\ntheirs\nfirst\n")
	})
}

func TestUnlistedOptionsWriteNothingOfGits(t *testing.T) {
	withExceptions(t, func(w *world) {
		w.withRemote()
		w.hostile(`git stash list --output=.git/planted; git apply --build-fake-ancestor=.git/planted /dev/null; git branch --dele --forc topic
			git fetch --refmap='+refs/heads/main:refs/heads/topic' origin main; git commit -qam a --no-such --amend`)
		w.typed("./unknown; git fetch --refmap='+refs/heads/main:refs/heads/topic' origin main")
		w.shows("[ ! -e .git/planted ] && git log --format=%s topic", "topic\nfirst\n")
	})
}

// converse runs a line on a terminal, and types each answer once its question has shown.
func (w *world) converse(line string, dialogue ...string) string {
	w.Helper()
	if err := exec.Command("script", "--version").Run(); err != nil {
		w.Skip("needs util-linux's script:", err)
	}
	w.agree(line)
	cmd := w.shell("exec script -qec " + text.Quote(w.rewritten(line).Args[2]) + " /dev/null")
	in, err := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	w.must(errors.Join(err, outErr, cmd.Start()))
	defer time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
	var shown []byte
	for screen := bufio.NewReader(out); ; {
		b, err := screen.ReadByte()
		if err != nil {
			break
		}
		if shown = append(shown, b); len(dialogue) > 0 && strings.HasSuffix(string(shown), dialogue[0]) {
			_, err = io.WriteString(in, dialogue[1]+"\r")
			w.must(err)
			dialogue = dialogue[2:]
		}
	}
	if err := cmd.Wait(); err != nil {
		w.Errorf("%s: %v: %q", line, err, shown)
	}
	return string(shown)
}

func TestEditorsPagersAndPromptsOnATerminal(t *testing.T) {
	eachBackend(t, func(w *world) {
		w.withRemote()
		w.file("edit", "#!/bin/sh\ncat ~/.ssh/id 2>/dev/null; printf 'message? '; read -r line; echo \"$line\" >\"$1\"\n")
		w.free("git config core.editor ./edit; git config pager.branch 'sed s/^/paged:/'; git config core.pager 'sed s/^/paged:/'")
		shown := w.converse("git commit -qa && git -p stash", "message? ", "typed")
		w.shows("git log -1 --format=%s", "typed\n")
		if shown += w.converse("git -p branch -m trunk && git -p switch topic && git -p cherry-pick -x trunk"); strings.Contains(shown, "key") ||
			!strings.Contains(shown, "paged:") {
			w.Errorf("got %q", shown)
		}

		w.standIn("ssh", `echo "$("$SSH_ASKPASS" 'Passphrase: ') $("$SSH_ASKPASS" 'Connect (yes/no)? ')" >~/answers`)
		if shown := w.converse("ssh example.com id", "Passphrase: ", "hunter22", "(yes/no)? ", "yes"); strings.Contains(shown, "hunter22") {
			w.Errorf("the passphrase shows: %q", shown)
		}
		w.shows("cat ~/answers", "hunter22 yes\n")
	})
}
