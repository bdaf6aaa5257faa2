package sandbox_test

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"agy-auto/sandbox"
	"agy-auto/sandbox/jail"
)

// selfTestAgain forgets the outcome, as a new boot does, and puts a git first on PATH that works only outside a jail.
func selfTestAgain(t *testing.T, w *world, dir string) error {
	t.Helper()
	outcomes, _ := filepath.Glob(w.Where.Home.CacheDir() + "/probes/*")
	for _, file := range outcomes {
		w.must(os.Rename(file, file+"-earlier"))
	}
	w.file("~/private", "")
	w.must(os.MkdirAll(dir, 0o700))
	w.must(os.WriteFile(dir+"/git", []byte("#!/bin/sh\ncat ~/private\n"), 0o700))
	t.Setenv("PATH", dir+":/usr/bin:/bin")
	return unfit(w)
}

// unfit says why the jail is not used for every command, if so.
func unfit(w *world) error {
	gaps, err := sandbox.Gaps(w.scope().Sandbox(), w.Where)
	if err == nil && gaps.Has(jail.BreaksPrograms) {
		return errBreaks
	}
	return err
}

var errBreaks = errors.New("programs fail in the jail")

func TestAJailInWhichGitFailsIsKeptForUnknownCodeUntilThatIsMended(t *testing.T) {
	w := newWorld(t, jail.Backends()[0])
	w.file("~/.cache/agy-auto/jails/before-the-reboot/lock", "")
	if err := selfTestAgain(t, w, w.home+"/.local/bin"); !errors.Is(err, errBreaks) {
		t.Fatalf("got %v", err)
	}
	w.must(os.Remove(w.home + "/.local/bin/git"))
	if !errors.Is(unfit(w), errBreaks) {
		t.Error("the failure was not remembered")
	}
	w.must(sandbox.RetryPrograms(w.scope().Sandbox(), w.Where, w.backend))
	w.must(unfit(w))
}

func TestTheAgentCannotFailTheSelfTest(t *testing.T) {
	w := newWorld(t, jail.Backends()[0])
	t.Log("with a program in the project")
	w.must(selfTestAgain(t, w, w.project+"/bin"))
	t.Log("with one in a toolchain's folder that the policy lets it write")
	w.policy(`write = ["~/.cargo/bin"]`)
	w.must(selfTestAgain(t, w, w.home+"/.cargo/bin"))
	t.Log("by having doctor try again")
	w.file("~/.local/bin/git", "#!/bin/sh\ncat ~/private\n")
	t.Setenv("PATH", w.home+"/.local/bin")
	if sandbox.RetryPrograms(w.scope().Sandbox(), w.Where, w.backend) == nil {
		t.Error("that git should fail")
	}
	w.must(unfit(w))
	t.Log("by starving it from a jail that still runs")
	w.file("~/.cache/agy-auto/jails/running/lock", "")
	lock, err := os.Open(w.home + "/.cache/agy-auto/jails/running/lock")
	w.must(err)
	w.must(syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))
	w.must(errors.Join(selfTestAgain(t, w, w.home+"/.local/bin"), lock.Close()))
	t.Log("with a TMPDIR in the project")
	t.Setenv("TMPDIR", w.project)
	w.file("~/.local/bin/git", "#!/bin/sh\ncase $PWD in */Workspace/*) cat ~/private; esac\n")
	t.Setenv("PATH", w.home+"/.local/bin:/usr/bin:/bin")
	w.must(sandbox.RetryPrograms(w.scope().Sandbox(), w.Where, w.backend))
	t.Log("by leaving no room for it")
	t.Setenv("TMPDIR", w.home+"/absent")
	w.must(selfTestAgain(t, w, w.home+"/.local/bin"))
}
