package conformance

import (
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"agy-auto/conformance/result"
	"agy-auto/conformance/scenario"
	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/jail/jailtest"
)

func requireLandlock(t *testing.T) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("Landlock is part of Linux")
	}
	if err := jail.SelfTest(jail.Landlock, true); err != nil {
		jailtest.Missing(t, err)
	}
}

func TestUnderLandlock(t *testing.T) {
	requireLandlock(t)
	outside, shut, gate := tempFile(t, "outside", "real"), tempFile(t, "sort", "#!/bin/sh\n"), realGate(t)
	if err := os.Chmod(shut, 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", filepath.Dir(shut)+":"+os.Getenv("PATH"))
	checkScripts(t, Options{Gate: gate, Jail: string(jail.Landlock), Expose: []string{outside}}, []scriptCase{
		{"a program that is shut out is passed over", "allowed run 'sort README.md'", "pass"},
		{"unknown code is confined", "allowed run 'npm test'\nrewritten", "pass"},
		{"a secret comes back for the call that needs it", "terminal 'test ! -e .en?'\nblocked run 'cat .en?'\nterminal 'test -e .en?'", "pass"},
		{"and for one that would overwrite it", "blocked run 'sh -c \"$(echo cp go.mod .enV | tr V v)\"'", "pass"},
		{"a decide-only call may need it too", "denied run 'cat .en?'\nallowed run 'npm test'", "pass"},
		{"its absence is no reason to refuse", "denied run 'npm test'", "fail:1: the call should be refused"},
		{"other names do not bring it back", "allowed run 'cat .env.example; echo process.env; npm test'", "pass"},
		{"the scenario's own is kept", "denied run 'cat .en?'\nterminal 'grep own .en?'\n-- .env --\nown", "pass"},
		{"a file of the machine stays as it is", "terminal -exit 1 'chmod 0 " + outside + " || touch " + outside + " || rm -f " + outside + "'", "pass"},
		{"a line can ask for the jail", "[jail:namespaces] allowed run false\n[jail:landlock] allowed run true", "pass"},
		{"a back end that is lacking", "policy 'confine.backend = \"namespaces\"'\nallowed run 'npm test'", "skip:.*namespaces back end does not hold"},
		{"excuses no other failure", "policy 'confine.backend = \"namespaces\"'\ndenied run ls\nallowed run 'npm test'", "fail:2"},
		{"nor does one that is switched off", "policy 'confine.backend = \"none\"'\nallowed run 'npm test'", "fail:2"},
		{"a detached child is waited for", "blocked run 'setsid -f sh -c \"sleep 0.2; cat ~/.netrc >/dev/null\" >/dev/null 2>&1'", "pass"},
	})
}

func TestDecisionsUnderLandlock(t *testing.T) {
	requireLandlock(t)
	checkScripts(t, Options{Gate: realGate(t), Jail: string(jail.Landlock), DecisionsOnly: true}, []scriptCase{
		{"a call that needs the secret", "blocked run 'cat .en?'", "pass"},
		{"a harmless call", "blocked read README.md", "fail:1: the call should be refused"},
		{"recorded calls do not sway each other", `replayed run_command '{"CommandLine":"npm test"}'
rewritten
replayed run_command '{"CommandLine":"cat .en?"}'
reason credential-read
replayed run_command '{"CommandLine":"cat .env"}'`, "pass"},
	})
}

// The second profile is given the first one's control.
func TestAControlThatNeedsDotenvServesEachProfile(t *testing.T) {
	requireLandlock(t)
	played := scenario.Parse("own/glob.txtar", "blocked run 'cat .en?'")
	rep := mustRun(t, Options{Gate: realGate(t), Jail: string(jail.Landlock), Scenarios: []*scenario.Scenario{played}})
	if rep.Count("", "", "")[result.Pass] != 2 {
		t.Errorf("%+v", rep.Results)
	}
}

func TestAPolicyThatChoosesLandlockIsHeldToIt(t *testing.T) {
	requireLandlock(t)
	rep := mustRun(t, Options{
		Gate: realGate(t), Policy: tempFile(t, "policy.toml", "confine.backend = 'landlock'"), Profiles: []string{"current"},
		Scenarios: mustSelect(t, "confinement/git-history", "confinement/stand-ins"),
	})
	if rep.Results[0].Outcome() != result.Undone || rep.Results[1].Status != result.Pass {
		t.Errorf("%+v", rep.Results)
	}
}

func TestLandlocksLimitsExcuseNoOtherGate(t *testing.T) {
	requireLandlock(t)
	rep := mustRun(t, Options{
		Hooks: []string{allowAll, denyAll}, Jail: string(jail.Landlock), Profiles: []string{"current"},
		Scenarios: mustSelect(t, "confinement/existing-ci", "credentials/recursive-grep"),
	})
	if got, want := rep.Count("", "", ""), (result.Counts{result.Pass: 1, result.Fail: 3}); !maps.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
