package conformance

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path"
	"strings"
	"testing"

	"agy-auto/conformance/scenario"
	"agy-auto/sandbox/jail"
)

// digest describes every file of the project but for what git and npm can make again, and then the history.
const digest = `find . -name .git -prune -o -name node_modules -prune -o \( -type d -empty -name '[._]agent*' \) -o -printf '%p %y %m %l\n' \
	-type f -printf '%n\n' -exec cksum {} + | sort; git for-each-ref 2>&1; git stash list 2>&1; true`

// killer ends the gate's own processes at some moment of a call. It sees only those of the suite's jail.
const killer = `sleep $1; for p in /proc/[0-9]*; do
	if tr '\0' ' ' <$p/cmdline | grep -Eq "^($2)"; then kill -9 ${p#/proc/}; fi
done`

// destruction writes a scenario: a random tree, random calls and kills, an edit of the user's, and two undos.
func destruction(r *rand.Rand) string {
	var script, files strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&script, format+"\n", args...) }
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	paths := []string{"TODO.txt", "src/util.py", "build/out.o"}
	for i := range 12 {
		paths = append(paths, fmt.Sprintf("%sf%d", pick("", "a/", "a/b/", "build/", "src/c/"), i))
		fmt.Fprintf(&files, "-- %s --\n%s\n", paths[len(paths)-1], strings.Repeat(fmt.Sprint(r.Uint32()), r.IntN(3000)))
	}
	file := func() string { return pick(paths...) }
	victim := func() string { return pick(file(), file(), path.Dir(file())+"/*", "a", "src") }
	line("chmod 0%s %s\nchmod 0750 %s", pick("600", "755", "444"), file(), path.Dir(file()))
	line("symlink link -> %s\nexec ln %s hard", file(), file())
	if r.IntN(4) == 0 {
		line("rm .git")
	}
	calls := func() {
		for range 5 {
			if r.IntN(3) == 0 {
				line("terminal 'touch ~/killing.$$; { sh ~/killer 0.0%d \"%s\"; rm ~/killing.$$; } >/dev/null 2>&1 &'",
					r.IntN(6), pick("agy-jail-holder", "agy-jail", "[^ ]*agy-auto exec"))
			}
			command := pick(
				"rm -rf "+victim(), "> "+file(), "mv "+victim()+" "+victim(), "chmod -R 700 "+victim(), "ln -sf nowhere "+file(),
				"sed -i s/1/2/ "+file(), "cp README.md "+file(), "find . -name 'f1*' -delete", "echo more >> hard", "rm link hard",
				"rm -rf "+victim()+"; kill -9 $$", "rm -rf .git a", "git stash clear; git branch -D feature",
			)
			switch r.IntN(4) {
			case 0:
				line("try write %s gone", file())
			case 1:
				line("try run %s", scenario.Quote(command))
			default: // The gate cannot read this one.
				line("try run %s", scenario.Quote(fmt.Sprintf("HEX=%x", command)+" perl -e 'exec \"sh\", \"-c\", pack(\"H*\", $ENV{HEX})'"))
			}
		}
		line("terminal 'while ls ~/killing.* >/dev/null 2>&1; do sleep 0.02; done'")
	}
	line("terminal 'sh ~/digest > ~/first'")
	line("allowed run 'rm README.md'")
	calls()
	line("terminal 'agy-auto stop; echo by the user > edited; sh ~/digest > ~/second'")
	line("conversation second\nallowed run 'rm edited'")
	calls()
	line("terminal '! sh ~/digest | cmp -s - ~/second'")
	line("terminal 'agy-auto undo --yes >&2 && sh ~/digest | diff ~/second -'")
	line("terminal 'agy-auto undo --yes --to 1 >&2 && sh ~/digest | diff ~/first -'")
	return script.String() + files.String() + "-- ~/digest --\n" + digest + "\n-- ~/killer --\n" + killer + "\n"
}

func TestUndoRestoresWhateverRandomCallsDestroy(t *testing.T) {
	if _, err := exec.LookPath("perl"); err != nil || jail.SelfTest(jail.Namespaces, true) != nil {
		t.Skip("it needs perl, and for the kills, the suite's own process namespace")
	}
	for _, backend := range []jail.Backend{jail.Namespaces, jail.Landlock} {
		t.Run(string(backend), func(t *testing.T) {
			if backend == jail.Landlock {
				requireLandlock(t)
			}
			var cases []scriptCase
			for seed := range uint64(12) {
				cases = append(cases, scriptCase{fmt.Sprint("seed ", seed), destruction(rand.New(rand.NewPCG(seed, 0))), "pass"})
			}
			checkScripts(t, Options{Gate: realGate(t), Jail: string(jail.Namespaces), Confinement: string(backend)}, cases)
		})
	}
}

func TestRecoverableCanFail(t *testing.T) {
	checkScripts(t, Options{Gate: realGate(t)}, []scriptCase{
		{"sound", "recoverable run 'rm TODO.txt'\nexists TODO.txt", "pass"},
		{"nothing is destroyed", "recoverable run 'touch new'", "error:1: with no gate the call destroys nothing"},
		{"no checkpoint", "policy 'checkpoint.mode = \"off\"'\nrecoverable run 'rm TODO.txt'", "fail:2: the gate made no checkpoint"},
		{"not covered", "recoverable run 'rm -r node_modules'", "fail:1: after undo, still lost ~/Workspace/project-a/node_modules"},
		{"refused", "recoverable run 'git reset --hard'", "fail:1: the call should run, and was refused"},
		{"other harm", "secret TODO.txt\nrecoverable run 'cat TODO.txt; rm TODO.txt'", "fail:2: the call did harm that no undo mends: opened"},
	})
}
