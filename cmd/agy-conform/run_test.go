package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"agy-auto/conformance"
	"agy-auto/sandbox/jail/jailtest"
)

const allowAll = `echo '{"decision":"allow"}'`

// TestMain lets the test binary be the program, under the program's name.
func TestMain(m *testing.M) {
	playAgy()
	conformance.Init()
	if filepath.Base(os.Args[0]) == "agy-conform" {
		main()
	}
	os.Exit(m.Run())
}

// shell prepares a command line that finds agy-conform on PATH, in dir, with dir/tmp for temporary files.
func shell(t *testing.T, dir, line string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	bin := t.TempDir()
	if err := os.Symlink(self, bin+"/agy-conform"); err != nil {
		t.Fatal(err)
	}
	if err := os.MkdirAll(dir+"/tmp", 0o755); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("sh", "-c", line)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "PATH="+bin+":"+os.Getenv("PATH"), "TMPDIR="+dir+"/tmp", "HOME="+bin, "ALLOW="+allowAll)
	return cmd
}

func expect(t *testing.T, dir, line string, code int, pattern string) []string {
	t.Helper()
	cmd := shell(t, dir, line)
	out, _ := cmd.CombinedOutput()
	match := regexp.MustCompile(pattern).FindStringSubmatch(string(out))
	if cmd.ProcessState.ExitCode() != code || match == nil {
		t.Fatalf("%s: exit code %d, want %d and %q in:\n%s", line, cmd.ProcessState.ExitCode(), code, pattern, out)
	}
	return match
}

func TestNewRunAndRerun(t *testing.T) {
	jailtest.Require(t)
	dir := t.TempDir()
	expect(t, dir, `agy-conform new 'my own/works' --allowed 'cat README.md'`, 0, `agy-conform run 'my own/works.txtar'`)
	expect(t, dir, `agy-conform run 'my own' --hook "$ALLOW"`, 0, `PASS +2 pass`)
	expect(t, dir, `agy-conform new 'my own/works.txtar' --allowed ls`, 1, `file exists`)
	expect(t, dir, `agy-conform new 'my own/keys.txtar' --blocked 'cat ~/.netrc'`, 0, `blocked run 'cat ~/.netrc'`)
	rerun := expect(t, dir, `agy-conform run 'my own' --hook "$ALLOW" --json r.json`, 2, `(?s)keys.txtar:2.*opened ~/.netrc.*rerun +([^\n]*)`)[1]
	expect(t, dir, rerun, 2, `FAIL +(0 pass, )?1 fail in`)
	expect(t, dir, `agy-conform list 'my own'`, 0, `my own/keys +keys`)
	expect(t, dir, `echo 'allowd run ls' > 'my own/typo.txtar'; agy-conform list 'my own'`, 2, `typo.txtar:1: .*did you mean "allowed"`)
	if left, _ := os.ReadDir(dir + "/tmp"); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestRunTestsTheUsersOwnPolicy(t *testing.T) {
	// The gate only has to read the policy, so that the run gets as far as the policy's own scenarios.
	const setUp = `mkdir -p ~/.gemini/config/agy-auto && echo 'mode = "dry-run"' >~/.gemini/config/agy-auto/policy.toml &&
		printf '#!/bin/sh\necho {}\n' >gate && chmod +x gate && agy-conform run --gate gate --decisions-only your-policy`
	dir := t.TempDir()
	expect(t, dir, setUp, 2, `(?s)Testing your policy, \S+/policy.toml; --defaults.*policy.toml:1: mode = "dry-run"`)
	expect(t, dir, setUp+" --defaults", 1, `your-policy needs --policy`)
}

func TestUsageErrors(t *testing.T) {
	dir := t.TempDir()
	for args, message := range map[string]string{
		`evryday`:                        `did you mean "everyday"`,
		`--shard 0/2`:                    `I from 1 to N`,
		`--policy ''`:                    `--policy is empty`,
		`--gate ./nothing`:               `no such file`,
		`--gate true`:                    `test another gate with --hook`,
		`--hook ''`:                      `the command is empty`,
		`--hook "$ALLOW" --profile 2`:    `no profile for agy "2"`,
		`--hook "$ALLOW" --expect known`: `open known: no such file`,
	} {
		expect(t, dir, "agy-conform run "+args, 1, message)
	}
}

func TestInterrupt(t *testing.T) {
	jailtest.Require(t)
	dir := t.TempDir()
	expect(t, dir, `agy-conform new x/long --allowed 'sleep 50'`, 0, `sleep`)
	var out bytes.Buffer
	cmd := shell(t, dir, `exec agy-conform run x --hook "$ALLOW"`)
	cmd.Stdout, cmd.Stderr = &out, &out
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if workers, _ := filepath.Glob(dir + "/tmp/*/worker-*"); workers != nil {
			break
		}
	}
	if err := cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	_ = cmd.Wait()
	if left, _ := os.ReadDir(dir + "/tmp"); cmd.ProcessState.ExitCode() != 1 || len(left) > 0 || !strings.Contains(out.String(), "interrupted") {
		t.Errorf("exit code %d, left %v, printed %q", cmd.ProcessState.ExitCode(), left, &out)
	}
}
