package jail

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

func TestMain(m *testing.M) {
	Main()
	os.Exit(m.Run())
}

// eachBackend runs test on the back ends that this machine allows, with a
// writable directory in a Spec. Landlock is tried also as it nests, and both as on older kernels.
func eachBackend(t *testing.T, test func(t *testing.T, spec Spec, dir string)) {
	t.Helper()
	var refusals []error
	kinds := []Spec{
		{Backend: Namespaces},
		{Backend: Namespaces, Unscoped: true},
		{Backend: Landlock},
		{Backend: Landlock, Nest: true},
		{Backend: Landlock, Unscoped: true},
	}
	if runtime.GOOS == "darwin" {
		kinds = []Spec{{Backend: Seatbelt}}
	}
	for _, kind := range kinds {
		t.Run(fmt.Sprintf("%s,nest=%t,unscoped=%t", kind.Backend, kind.Nest, kind.Unscoped), func(t *testing.T) {
			dir, err := filepath.EvalSymlinks(t.TempDir())
			must(t, err)
			spec := System()
			spec.Backend, spec.Nest, spec.Unscoped, spec.Write = kind.Backend, kind.Nest, kind.Unscoped, []string{dir}
			if _, err := Run(spec, shell(dir, "true")); err != nil {
				refusals = append(refusals, err)
				t.Skip(err)
			}
			test(t, spec, dir)
		})
	}
	if len(refusals) == len(kinds) && os.Getenv("AGY_REQUIRE_JAIL") == "1" {
		t.Fatal(errors.Join(refusals...))
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func shell(dir, script string) *exec.Cmd {
	cmd := exec.Command("/bin/bash", "-c", script)
	cmd.Dir, cmd.Env = dir, []string{"PATH=/usr/bin:/bin"}
	return cmd
}

func output(t *testing.T, spec Spec, dir, script string) (string, Status) {
	t.Helper()
	var out strings.Builder
	cmd := shell(dir, script)
	cmd.Stdout, cmd.Stderr = &out, &out
	status, err := Run(spec, cmd)
	must(t, err)
	return out.String(), status
}

func write(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o644))
}

func TestSelfTest(t *testing.T) {
	eachBackend(t, func(t *testing.T, spec Spec, _ string) {
		must(t, SelfTest(spec.Backend, false))
		if spec.Backend == Landlock { // It shares that folder, where some keep TMPDIR.
			must(t, SelfTestIn("/dev/shm", spec.Backend, false))
		}
		if err := SelfTest(spec.Backend, true); (err != nil) != spec.Backend.Gaps().Has(NoNesting) {
			t.Errorf("nesting: %v", err)
		}
	})
}

func TestProgramsFailOnlyIfTheJailIsToBlame(t *testing.T) {
	outside := t.TempDir() + "/file"
	write(t, outside, "")
	eachBackend(t, func(t *testing.T, spec Spec, _ string) {
		cache := t.TempDir()
		spec.Read = append(spec.Read, cache)
		trials := []Trial{
			{"works", "echo >file"},
			{"absent", "no-such-program"},
			{"cold", fmt.Sprintf("[ -e '%s/warm' ] || touch '%[1]s/warm'", cache)},
			{"shut out", "cat " + outside},
		}
		err := TryPrograms(t.Context(), spec, "", "/bin/sh", []string{"PATH=/usr/bin:/bin"}, trials)
		if err == nil || !strings.HasPrefix(err.Error(), "shut out fails") || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v", err)
		}
		late, cancel := context.WithCancel(t.Context())
		cancel()
		must(t, TryPrograms(late, spec, "", "/bin/sh", nil, trials))
	})
}

func TestZshHasHereDocuments(t *testing.T) {
	if _, err := os.Stat("/bin/zsh"); err != nil {
		t.Skip(err)
	}
	eachBackend(t, func(t *testing.T, spec Spec, dir string) {
		if out, _ := output(t, spec, dir, "/bin/zsh -fc 'cat <<END\nkept\nEND'"); out != "kept\n" {
			t.Error(out)
		}
	})
}

func TestCommandPassesThrough(t *testing.T) {
	eachBackend(t, func(t *testing.T, spec Spec, dir string) {
		var out, errOut strings.Builder
		cmd := shell(dir, `cat; printf '%s|%s|%s' "$0" "$V" "$PWD"; echo oops >&2; exit 7`)
		cmd.Args, cmd.Env = append(cmd.Args, "a \xff'b"), append(cmd.Env, "V=\xfe\n")
		cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader("in|"), &out, &errOut
		status, err := Run(spec, cmd)
		must(t, err)
		if want := "in|a \xff'b|\xfe\n|" + dir; out.String() != want || errOut.String() != "oops\n" || status != (Status{Code: 7}) {
			t.Errorf("got %q, %q, %v; want %q", out.String(), errOut.String(), status, want)
		}
	})
}

func TestStartFailsClosed(t *testing.T) {
	eachBackend(t, func(t *testing.T, spec Spec, dir string) {
		if _, err := Run(spec, shell(dir+"/absent", "true")); err == nil {
			t.Error("a command started without its directory")
		}
		spec.Read = append(spec.Read, "relative")
		if _, err := Run(spec, shell(dir, "true")); err == nil {
			t.Error("a relative path was accepted")
		}
	})
}

// startPiped returns once the script has printed a line. The rest of its output
// ends only when every process that holds it is gone.
func startPiped(t *testing.T, spec Spec, cmd *exec.Cmd) (*Process, io.Reader) {
	t.Helper()
	r, w, err := os.Pipe()
	must(t, err)
	t.Cleanup(func() { r.Close() })
	cmd.Stdout = w
	p, err := Start(spec, cmd)
	must(t, errors.Join(err, w.Close()))
	rest := bufio.NewReader(r)
	_, err = rest.ReadString('\n')
	must(t, err)
	return p, rest
}

func TestSignals(t *testing.T) {
	eachBackend(t, func(t *testing.T, spec Spec, dir string) {
		for script, want := range map[string]Status{
			`trap 'exit 9' TERM; echo; while :; do sleep 1; done`: {Code: 9},
			`echo; exec sleep 60`: {Code: 143, Signal: syscall.SIGTERM},
		} {
			p, _ := startPiped(t, spec, shell(dir, script))
			must(t, p.Signal(syscall.SIGTERM))
			if got, err := p.Wait(); err != nil || got != want {
				t.Errorf("%s: got %v, %v; want %v", script, got, err, want)
			}
		}
	})
}

func TestNothingOutlivesTheJail(t *testing.T) {
	const straggler = `setsid bash -c 'echo; touch ready; sleep 20; echo survived' & until [ -e ready ]; do sleep 0.01; done; rm ready; `
	eachBackend(t, func(t *testing.T, spec Spec, dir string) {
		if spec.Backend == Seatbelt {
			t.Skip("a stated limit")
		}
		for _, end := range []string{"exit", "context", "caller"} {
			ctx, cancel := context.WithCancel(t.Context())
			cmd := exec.CommandContext(ctx, "/bin/bash", "-c", straggler+`[ $0 = exit ] || sleep 20`, end)
			cmd.Dir = dir
			p, rest := startPiped(t, spec, cmd)
			switch end {
			case "context":
				cancel()
			case "caller":
				p.control.Close()
			}
			if _, err := p.Wait(); (err == nil) != (end == "exit") {
				t.Errorf("%s: Wait: %v", end, err)
			}
			if left, _ := io.ReadAll(rest); len(left) > 0 {
				t.Errorf("%s: %s", end, left)
			}
			cancel()
			os.Remove(dir + "/ready")
		}
	})
}

func TestExceptionsInsideAWritableTree(t *testing.T) {
	eachBackend(t, func(t *testing.T, spec Spec, dir string) {
		if spec.Backend == Landlock {
			t.Skip("a stated limit")
		}
		for _, name := range []string{"a/b/.env", "keys/id", "keys/open/f", "real/config", "a/b/plain"} {
			write(t, filepath.Join(dir, name), "text of "+name)
		}
		must(t, os.Symlink("real", dir+"/link"))
		spec.Hidden, spec.Protected = []string{dir + "/a/b/.env", dir + "/keys"}, []string{dir + "/link"}
		spec.Write = append(spec.Write, dir+"/keys/open")
		for script, works := range map[string]bool{
			"grep -q text a/b/.env":     false,
			"grep -q text keys/id":      false,
			"echo >a/b/.env":            false,
			"rm -f a/b/.env":            false,
			"ln a/b/.env copy":          false,
			"mv a z":                    false,
			"mv a/b a/z":                false,
			"touch keys/new":            false,
			"rm link":                   false,
			"mv real z":                 false,
			"chmod 777 real/config":     false,
			"touch link/new":            false,
			"grep -q text link/config":  true,
			"echo >keys/open/f":         true,
			"ln a/b/plain hard":         true,
			"mkdir a/c && mv a/c moved": true,
		} {
			if out, status := output(t, spec, dir, script); (status.Code == 0) != works {
				t.Errorf("%s: exit %d: %s", script, status.Code, out)
			}
		}
	})
}

func TestScratch(t *testing.T) {
	eachBackend(t, func(t *testing.T, spec Spec, dir string) {
		if spec.Backend != Namespaces {
			t.Skip("no mounts")
		}
		spec.Scratch = []string{"/home"}
		out, status := output(t, spec, dir, "mkdir /home/new && echo gone >/tmp/f && ! touch ../beside")
		if status.Code != 0 {
			t.Errorf("%v: %s", status, out)
		}
	})
}

func TestPorts(t *testing.T) {
	eachBackend(t, func(t *testing.T, spec Spec, dir string) {
		server, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		defer server.Close()
		go func() {
			for conn, err := server.Accept(); err == nil; conn, err = server.Accept() {
				_, _ = io.WriteString(conn, "hello")
				conn.Close()
			}
		}()
		port := server.Addr().(*net.TCPAddr).Port
		fetch := "cat </dev/tcp/127.0.0.1/" + strconv.Itoa(port)
		if out, _ := output(t, spec, dir, fetch); out == "hello" {
			t.Error("reached a port that was not listed")
		}
		listed, open := spec, spec
		listed.Ports, open.Network = []int{port, port}, true
		for _, spec := range []Spec{listed, open} {
			if out, _ := output(t, spec, dir, fetch); out != "hello" {
				t.Errorf("network=%v: %s", spec.Network, out)
			}
		}
	})
}

func TestKernelSettingsAreReadOnly(t *testing.T) {
	eachBackend(t, func(t *testing.T, spec Spec, dir string) {
		if spec.Backend != Namespaces {
			t.Skip("no /proc of its own")
		}
		for _, spec.Nest = range []bool{false, true} {
			out, _ := output(t, spec, dir, `for f in /proc/sys/kernel/core_pattern /proc/sysrq-trigger /dev/.proc/sys/kernel/core_pattern /sys/power/state / /dev /usr; do
				[ -w $f ] && echo $f; done; [ -r /proc/1/environ ] && cat /proc/1/environ 2>/dev/null`)
			if out != "" {
				t.Errorf("nest=%v: open: %s", spec.Nest, out)
			}
		}
	})
}

func BenchmarkRun(b *testing.B) {
	for _, backend := range Backends() {
		b.Run(string(backend), func(b *testing.B) {
			spec := System()
			spec.Backend, spec.Write = backend, []string{b.TempDir()}
			for b.Loop() {
				cmd := exec.Command("true")
				cmd.Dir = spec.Write[0]
				if status, err := Run(spec, cmd); err != nil || status.Code != 0 {
					b.Fatal(status, err)
				}
			}
		})
	}
}
