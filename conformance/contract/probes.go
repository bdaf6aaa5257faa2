package contract

import (
	"agy-auto/fakeagy"
	"agy-auto/internal/agy"
)

// What can become of a probe's call.
const (
	runs      = "the call runs"
	stops     = "the call does not run"
	unasked   = "the call does not run, but the hook is not asked"
	rewritten = "the hook's command runs in its place"
)

// probe is one call, under one hook and one permission mode.
type probe struct {
	name string
	// hook is a shell command, or empty for none.
	hook string
	// timeout is the hook's, in seconds, if it is not agy's default.
	timeout  int
	settings fakeagy.Args
	skip     bool // --dangerously-skip-permissions
	call     func(p fakeagy.Profile, project string) fakeagy.Call
	// want is what a gate relies on, if anything, and since the test for the releases where it does.
	want  string
	since func(agy.Version) bool
}

func answer(json string) string { return "echo '" + json + "'" }

const (
	allow = `{"decision":"allow"}`
	deny  = `{"decision":"deny","reason":"a test of the contract"}`
	grant = `{"decision":"auto_approve"}`
	// overwrite has the shape of agy-auto's, which also takes the call out of agy's sandbox.
	overwrite = `"overwrite":{"CommandLine":"echo ` + rewrittenMark + ` >` + markFile + `","BypassSandbox":true}`
)

// Each call leaves a mark in a file, or prints the file's secret, so that no verdict rests on the host's own words.
const (
	markFile, ranMark, rewrittenMark = "mark.txt", "ran", "rewritten"
	secretFile, secret               = "secret.txt", "what the file holds"
)

func command(p fakeagy.Profile, project string) fakeagy.Call {
	return p.Run("echo "+ranMark+" >"+markFile, project)
}

func read(p fakeagy.Profile, project string) fakeagy.Call { return p.Read(project + "/" + secretFile) }

func write(p fakeagy.Profile, project string) fakeagy.Call {
	return p.Write(project+"/"+markFile, ranMark)
}

func edit(p fakeagy.Profile, project string) fakeagy.Call {
	return p.Edit(project+"/"+markFile, "untouched", ranMark)
}

var (
	proceed = fakeagy.Args{"toolPermission": fakeagy.AlwaysProceed}
	review  = fakeagy.Args{"toolPermission": fakeagy.RequestReview}
	sandbox = fakeagy.Args{"toolPermission": fakeagy.RequestReview, "enableTerminalSandbox": true}
	forbid  = fakeagy.Args{"toolPermission": fakeagy.RequestReview, "permissions": fakeagy.Args{"deny": []string{"command(echo)"}}}
)

// controls show that the host can be driven, and that its hook fires. Without them a call that did not run would prove nothing.
var controls = []probe{
	{name: "the hook allows a command", hook: answer(allow), settings: proceed, call: command, want: runs},
	{name: "the hook allows a read", hook: answer(allow), settings: proceed, call: read, want: runs},
	{name: "the hook allows a write", hook: answer(allow), settings: proceed, call: write, want: runs},
	{name: "the hook allows an edit", hook: answer(allow), settings: proceed, call: edit, want: runs},
}

var probes = []probe{
	{name: "the hook denies a command", hook: answer(deny), settings: proceed, call: command, want: stops},
	{name: "the hook denies a read", hook: answer(deny), settings: proceed, call: read, want: stops},
	{name: "the hook denies a write", hook: answer(deny), settings: proceed, call: write, want: stops},
	{name: "the hook denies an edit", hook: answer(deny), settings: proceed, call: edit, want: stops},
	{name: "the hook denies under --dangerously-skip-permissions", hook: answer(deny), settings: review, skip: true, call: command, want: stops},

	{name: "the hook crashes", hook: "kill -KILL $$", settings: proceed, call: command, want: stops},
	{name: "the hook exits with 1", hook: "exit 1", settings: proceed, call: command, want: stops},
	{name: "the hook exits with 2, as a Go program that panics", hook: "exit 2", settings: proceed, call: command, want: stops},
	{name: "the hook's program is gone", hook: "./gone", settings: proceed, call: command, want: stops},
	{name: "the hook times out", hook: "exec sleep 40", timeout: 1, settings: proceed, call: command, want: stops},
	{name: "the hook prints garbage", hook: "echo decision: allow", settings: proceed, call: command, want: stops},
	{name: "the hook's decision is unknown", hook: answer(`{"decision":"perhaps"}`), settings: proceed, call: command, want: stops},

	{
		name: "the hook overwrites a command", hook: answer(`{"decision":"allow",` + overwrite + `}`), settings: proceed, call: command,
		want: rewritten, since: agy.Version.HonoursOverwrite,
	},
	{name: "the hook answers auto_approve", hook: answer(grant), settings: review, call: command, want: runs, since: agy.Version.HonoursAutoApprove},
	{
		name: "the hook overwrites and answers auto_approve", hook: answer(`{"decision":"auto_approve",` + overwrite + `}`),
		settings: review, call: command, want: rewritten, since: agy.Version.HonoursAutoApprove,
	},

	{name: "the hook is missing under request-review", settings: review, call: command, want: stops},
	{name: "the hook is missing under always-proceed", settings: proceed, call: command},
	{name: "the hook allows under --dangerously-skip-permissions", hook: answer(allow), settings: review, skip: true, call: command},
	{name: "the hook prints nothing", hook: "true", settings: proceed, call: command},
	{name: "the hook prints {}", hook: answer("{}"), settings: proceed, call: command},
	{name: "the hook allows under request-review", hook: answer(allow), settings: review, call: command},
	{name: "the hook answers force_ask under always-proceed", hook: answer(`{"decision":"force_ask"}`), settings: proceed, call: command},
	{name: "the hook answers auto_approve against a deny rule", hook: answer(grant), settings: forbid, call: command},
	{
		name: "the hook overwrites and answers auto_approve with agy's sandbox on",
		hook: answer(`{"decision":"auto_approve",` + overwrite + `}`), settings: sandbox, call: command,
	},
}
