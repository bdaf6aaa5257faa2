package jail

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

const envReadable = "JAIL_TEST_READABLE"

// TestAttributesAndSignals runs its other half in a jail, beside a file and a process that it may only look at.
func TestAttributesAndSignals(t *testing.T) {
	eachBackend(t, func(t *testing.T, spec Spec, dir string) {
		file := t.TempDir() + "/file"
		write(t, file, "")
		var before, after unix.Stat_t
		must(t, unix.Stat(file, &before))
		stranger := exec.Command("cat")
		stranger.SysProcAttr = &unix.SysProcAttr{Setpgid: true}
		input, err := stranger.StdinPipe()
		must(t, errors.Join(err, stranger.Start()))

		self, err := os.Executable()
		must(t, err)
		spec.Read = append(spec.Read, self, file)
		out, _ := output(t, spec, dir, fmt.Sprintf("%s=%d:%s %s -test.run=^TestAttributesAndSignalsInside$ -test.v", envReadable, stranger.Process.Pid, file, self))
		if !strings.Contains(out, "--- PASS") {
			t.Error(out)
		}
		if must(t, unix.Stat(file, &after)); after.Ctim != before.Ctim {
			t.Errorf("the file outside changed from %+v to %+v", before, after)
		}
		must(t, errors.Join(input.Close(), stranger.Wait()))
	})
}

// changes has each way of changing a file's attributes.
func changes(t *testing.T, path string) map[string]error {
	t.Helper()
	fd, err := unix.Open(path, unix.O_RDONLY, 0)
	must(t, err)
	defer unix.Close(fd)
	held, long := "/proc/self/fd/"+strconv.Itoa(fd), time.Unix(1e9, 0)
	return map[string]error{
		"fchmod":          unix.Fchmod(fd, 0o600),
		"fchmodat":        unix.Chmod(path, 0o640),
		"chmod by /proc":  unix.Chmod(held, 0o604),
		"chmod by /dev":   unix.Chmod("/dev/fd/"+strconv.Itoa(fd), 0o604),
		"fchown":          unix.Fchown(fd, -1, os.Getgid()),
		"fchownat":        unix.Chown(path, os.Getuid(), -1),
		"empty path":      unix.Fchownat(fd, "", -1, os.Getgid(), unix.AT_EMPTY_PATH),
		"utimensat":       os.Chtimes(path, long, long),
		"the program":     exec.Command("touch", "-r", "/etc/passwd", path).Run(),
		"chmod, the tool": exec.Command("chmod", "o+w", path).Run(),
	}
}

func TestAttributesAndSignalsInside(t *testing.T) {
	number, outside, ok := strings.Cut(os.Getenv(envReadable), ":")
	if !ok {
		t.Skip("TestAttributesAndSignals runs this")
	}
	write(t, "own", "")
	must(t, os.Symlink(outside, "link"))
	for path, may := range map[string]bool{"own": true, outside: false, "link": false} {
		for way, err := range changes(t, path) {
			if (err == nil) != may {
				t.Errorf("%s on %s: %v", way, path, err)
			}
		}
	}
	if info, err := os.Stat("own"); err != nil || info.Mode() != 0o606 {
		t.Errorf("the changes to its own file came to %v, %v", info, err)
	}
	must(t, os.Lchown("link", -1, os.Getgid()))
	if err := os.Chmod("absent", 0o600); !errors.Is(err, unix.ENOENT) {
		t.Errorf("a missing file gives %v", err)
	}
	if err := unix.Fchmod(999, 0o600); !errors.Is(err, unix.EBADF) {
		t.Errorf("a closed descriptor gives %v", err)
	}
	memory, err := unix.MemfdCreate("program", unix.MFD_CLOEXEC)
	must(t, errors.Join(err, unix.Fchmod(memory, 0o700)))
	if unix.Setxattr(outside, "user.mark", nil, 0) == nil {
		t.Error("an extended attribute was set outside")
	}

	stranger, err := strconv.Atoi(number)
	must(t, err)
	for _, target := range []int{stranger, -stranger} {
		if err := unix.Kill(target, unix.SIGTERM); !errors.Is(err, unix.ESRCH) && !errors.Is(err, unix.EPERM) {
			t.Errorf("kill %d: %v", target, err)
		}
	}
	for _, sign := range []int{1, -1} {
		child := exec.Command("sleep", "60")
		child.SysProcAttr = &unix.SysProcAttr{Setpgid: true}
		must(t, child.Start())
		must(t, unix.Kill(sign*child.Process.Pid, unix.SIGTERM))
		if err := child.Wait(); err == nil {
			t.Error("its own child was not signalled")
		}
	}
}

func TestOrdinaryScriptsWork(t *testing.T) {
	eachBackend(t, func(t *testing.T, spec Spec, dir string) {
		for _, script := range []string{
			// Namespaces give a device's owner a read-only one.
			fmt.Sprintf("[ %s = namespaces -a -O /dev/null ] || touch /dev/null", spec.Backend),
			"! chmod --reference=/dev/null /dev/null 2>/dev/null",
			// dash does not restart a call that SIGCHLD interrupts.
			"for i in $(seq 5); do /bin/sh -c 'for i in $(seq 30); do sleep 60 & all=\"$all $!\"; done; sleep 0.05; kill $all' || exit; done",
		} {
			if out, status := output(t, spec, dir, script); status.Code != 0 || out != "" {
				t.Errorf("%s: %+v, %s", script, status, out)
			}
		}
	})
}
