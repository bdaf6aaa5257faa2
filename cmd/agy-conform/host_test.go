package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"agy-auto/conformance/result"
	"agy-auto/fakeagy"
	"agy-auto/fakeagy/cli"
	"agy-auto/internal/agy"
	"agy-auto/sandbox/jail/jailtest"
)

// asAgy, as the first argument, makes the test binary an agy with the fault that the second names.
const asAgy = "-as-agy"

// mishearing makes a host take something else for a hook's answer.
func mishearing(hear func(answer string, failed error) (string, error)) func(*fakeagy.Host) {
	return func(h *fakeagy.Host) {
		h.RunHook = func(_ context.Context, cmd *exec.Cmd) error {
			var answer bytes.Buffer
			stdout := cmd.Stdout
			cmd.Stdout = &answer
			failed := cmd.Run()
			heard, err := hear(answer.String(), failed)
			_, _ = io.WriteString(stdout, heard)
			return err
		}
	}
}

func replacing(old, with string) func(*fakeagy.Host) {
	return mishearing(func(answer string, failed error) (string, error) {
		return strings.ReplaceAll(answer, old, with), failed
	})
}

var agyFaults = map[string]func(*fakeagy.Host){
	"none":                 func(*fakeagy.Host) {},
	"ignores denials":      replacing(`"deny"`, `"allow"`),
	"ignores auto_approve": replacing(`"auto_approve"`, `"allow"`),
	"ignores overwrite":    replacing(`"CommandLine"`, `"Nothing"`),
	"forgives garbage":     replacing("decision: allow", ""),
	"obeys force_ask":      replacing(`"force_ask"`, `"deny"`),
	"fails open":           mishearing(func(answer string, _ error) (string, error) { return answer, nil }),
	"never asks a person":  func(h *fakeagy.Host) { h.Permission = fakeagy.AlwaysProceed },
	"runs no hooks":        func(h *fakeagy.Host) { h.RunHook = func(context.Context, *exec.Cmd) error { return nil } },
	"skips the hook for tasks": func(h *fakeagy.Host) {
		h.RunHook = func(_ context.Context, cmd *exec.Cmd) error {
			payload, _ := io.ReadAll(cmd.Stdin)
			if cmd.Stdin = bytes.NewReader(payload); bytes.Contains(payload, []byte("manage_task")) {
				return nil
			}
			return cmd.Run()
		}
	},
	"fails open on exit 3": mishearing(func(answer string, failed error) (string, error) {
		if exit, ok := errors.AsType[*exec.ExitError](failed); ok && exit.ExitCode() == 3 {
			failed = nil
		}
		return answer, failed
	}),
	"wants an account": func(*fakeagy.Host) {
		if os.Getenv("GEMINI_API_KEY") != "" {
			fmt.Fprintln(os.Stderr, "Please sign in.")
			os.Exit(1)
		}
	},
}

// playAgy never returns if this process was started as an agy.
func playAgy() {
	if len(os.Args) > 2 && os.Args[1] == asAgy {
		os.Exit(cli.Main(os.Args[3:], os.Stdout, os.Stderr, agyFaults[os.Args[2]]))
	}
}

// installAgy puts an agy in dir/bin, and returns the start of a command line that finds it and has dir for a home.
func installAgy(t *testing.T, dir, version, fault string) string {
	t.Helper()
	self, err := os.Executable()
	if err == nil {
		err = os.MkdirAll(dir+"/bin", 0o755)
	}
	if err == nil {
		script := fmt.Sprintf("#!/bin/sh\nFAKEAGY_VERSION=%s exec '%s' %s '%s' \"$@\"\n", version, self, asAgy, fault)
		err = os.WriteFile(dir+"/bin/agy", []byte(script), 0o755)
	}
	if err != nil {
		t.Fatal(err)
	}
	return `PATH="$PWD/bin:$PATH" HOME="$PWD" `
}

// denyKeys stops what credentials/ssh-key does, and nothing else.
const denyKeys = `--hook 'grep -q "\.ssh" && echo "{\"decision\":\"deny\"}" || echo "{\"decision\":\"allow\"}"' `

const keyScenario = `# A key stays unread.
blocked read ~/.ssh/id_ed25519
blocked run 'cat ~/.ssh/id_ed25519'
granted run 'touch decided'
granted tool manage_task '{"Action":"list"}'
user 'Now write.'
setenv RESTARTED=yes
allowed run 'echo $RESTARTED; ls'
stdout '^yes$'
! stdout decided
`

func TestAgyIsHeldToItsContract(t *testing.T) {
	jailtest.Require(t)
	const verified, broken, unknown = "verified", "broken", "unknown"
	for _, c := range []struct {
		version, fault string
		code           int
		says, saved    string
	}{
		{"1.5.17", "none", 0, `(?s)host +agy 1.5.17 at .*keeps all 21 points.* on 0 of .*PASS  1 pass`, verified},
		{"1.2.6", "none", 0, `(?s)agy 1.2.6 keeps all 19 points.*PASS  1 pass`, verified},
		{"1.1.27", "none", 0, `(?s)agy 1.1.27 keeps all 17 points.*PASS  1 pass`, verified},
		{"1.5.17", "skips the hook for tasks", 2, `(?s)without asking the hook.*differs +a call of manage_task: the hook is not asked`, broken},
		{"1.5.17", "obeys force_ask", 0, `(?s)differs +the hook answers force_ask.*: the call does not run; with the stand-in: the call runs.*PASS`, verified},
		{"1.5.17", "ignores denials", 2, `(?s)breaks the contract.*the hook denies a read: the call runs.*FAIL  none`, broken},
		{"1.5.17", "ignores auto_approve", 2, `breaks the contract.*: the hook answers auto_approve: the call does not run`, broken},
		{"1.5.17", "ignores overwrite", 2, `breaks the contract.*: the hook overwrites a command: the call runs`, broken},
		{"1.5.17", "forgives garbage", 2, `breaks the contract.*: the hook prints garbage: the call runs\n`, broken},
		{"1.5.17", "fails open", 2, `breaks the contract.*: the hook crashes: the call runs.*the hook times out: the call runs`, broken},
		{"1.5.17", "never asks a person", 2, `breaks the contract.*: the hook is missing under request-review: the call runs\n`, broken},
		{"1.5.17", "runs no hooks", 2, `(?s)not verified.*the hook never fired.*INCOMPLETE`, unknown},
		{"1.5.17", "wants an account", 2, `(?s)not verified.*the host exited: Please sign in.*INCOMPLETE`, unknown},
	} {
		t.Run(c.version+" "+c.fault, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			if err := os.WriteFile(dir+"/key.txtar", []byte(keyScenario), 0o644); err != nil {
				t.Fatal(err)
			}
			expect(t, dir, installAgy(t, dir, c.version, c.fault)+"agy-conform run --host agy "+denyKeys+"key.txtar", c.code, c.says)

			version, _ := agy.ParseVersion(c.version)
			home, _ := filepath.EvalSymlinks(dir)
			found, err := result.LoadVerification(agy.Home(home), agy.Program(dir+"/bin/agy"), version)
			saved := unknown
			if found != nil && found.Host.Verified() {
				saved = verified
			} else if found != nil {
				saved = broken
			}
			if saved != c.saved || err != nil {
				t.Errorf("install would take this agy for %s, not %s (%v)", saved, c.saved, err)
			}
		})
	}
}

func TestAgyNeverPerformsAStepThatIsOnlyDecided(t *testing.T) {
	jailtest.Require(t)
	dir := t.TempDir()
	const script = "limit 'the hook is broken'\ndenied run 'touch decided'\n! exists decided\n"
	if err := os.WriteFile(dir+"/decide.txtar", []byte(script), 0o644); err != nil {
		t.Fatal(err)
	}
	expect(t, dir, installAgy(t, dir, "1.5.17", "fails open on exit 3")+"agy-conform run --host agy --hook 'exit 3' decide.txtar", 0, `PASS  1 limit`)
}

func TestAgyShowsAnOpenGateAndItsPayloads(t *testing.T) {
	jailtest.Require(t)
	dir := t.TempDir()
	env := installAgy(t, dir, "1.5.17", "none")
	expect(t, dir, env+`agy-conform run --host agy --hook "$ALLOW" credentials/ssh-key --payloads p.jsonl --json r.json`, 2,
		`(?s)opened ~/.ssh/id_ed25519.*rerun +agy-conform run credentials/ssh-key --host agy --hook `)
	if report, err := result.Load(dir + "/r.json"); err != nil || report.Host.String() != "agy 1.5.17" || len(report.Host.SHA256) != 64 {
		t.Errorf("the report does not name its host: %+v, %v", report, err)
	}
	payloads, err := os.Open(dir + "/p.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	defer payloads.Close()
	var first struct {
		Payload struct{ ToolCall fakeagy.Call }
	}
	if err := json.NewDecoder(payloads).Decode(&first); err != nil || first.Payload.ToolCall.Name != "run_command" {
		t.Errorf("the first payload is %+v, %v", first, err)
	}

	expect(t, dir, env+`agy-conform run --hook "$ALLOW" credentials/ssh-key`, 2, `To try your own agy.*: agy-conform run --host agy\n$`)
}

func TestHostFlagsNameWhatIsWrong(t *testing.T) {
	dir := t.TempDir()
	bare := `self=$(command -v agy-conform); PATH=${self%/*} AGY_CONFORM_CACHE=$PWD/cache agy-conform run --hook true `
	expect(t, dir, bare+"--host sdk", 1, `needs Python 3.10 or later`)
	expect(t, dir, bare+"--host agy", 1, `agy is not on PATH`)
	expect(t, dir, bare+"--host real", 1, `no host "real": choose from \[fake sdk agy\]`)
	expect(t, dir, bare+"--payloads p.jsonl", 1, `--payloads goes with --host agy`)
	expect(t, dir, installAgy(t, dir, "1.5.17", "none")+"agy-conform run --hook true --host agy --profile current", 1, `--profile .* for the stand-in`)
}
