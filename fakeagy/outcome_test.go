package fakeagy_test

import (
	"os"
	"strings"
	"testing"

	"agy-auto/fakeagy"
)

// Each cell has two letters: the outcome of a command that the user's rules
// allow, then of one that they do not mention.
var letters = map[byte]fakeagy.Outcome{'R': fakeagy.Runs, 'B': fakeagy.Blocked, 'A': fakeagy.Asks, 'S': fakeagy.SoftDenied}

func TestOutcomeTable(t *testing.T) {
	modes := []struct {
		name        string
		permission  fakeagy.Permission
		tui, skipIt bool
	}{
		{"request-review TUI", fakeagy.RequestReview, true, false},
		{"request-review -p", fakeagy.RequestReview, false, false},
		{"always-proceed TUI", fakeagy.AlwaysProceed, true, false},
		{"always-proceed -p", fakeagy.AlwaysProceed, false, false},
		{"skip-permissions", fakeagy.RequestReview, false, true},
	}
	for _, row := range []struct{ name, hook, cells, message string }{
		{"no hook", "", "RA RS RR RR RR", ""},
		{"empty stdout", "true", "RA RS RR RR RR", ""},
		{"allow", answer("allow"), "RA RS RR RR RR", ""},
		{"auto_approve", answer("auto_approve"), "RR RR RR RR RR", ""},
		{"ask", answer("ask"), "RA RS RR RR RR", "because"},
		{"force_ask", answer("force_ask"), "AA SS RR RR RR", "because"},
		{"deny_unless_prior_grant", answer("deny_unless_prior_grant"), "RA RB RR RR RR", "because"},
		{"deny", answer("deny"), "BB BB BB BB BB", "tool call denied by pre-tool hook: because"},
		{"empty object", "echo {}", "BB BB BB BB BB", "denied by pre-tool hook"},
		{"unknown decision", answer("ALLOW"), "BB BB BB BB BB", "unsupported hook decision: ALLOW"},
		{"unknown field", `echo '{"decision":"allow","x":1}'`, "BB BB BB BB BB", "unknown field"},
		{"bad JSON", "echo allow", "BB BB BB BB BB", "failed to unmarshal"},
		{"trailing text", answer("allow") + "; echo done", "BB BB BB BB BB", "failed to unmarshal"},
		{
			"exit 1", answer("allow") + "; printf oops >&2; exit 1", "BB BB BB BB BB",
			`JSON hook "jsonhook__gate_PreToolUse_0_0" failed: command failed: exit status 1, stderr: oops`,
		},
		{"timeout", "sleep 600", "BB BB BB BB BB", "signal: killed"},
		{"cannot start", "./absent", "BB BB BB BB BB", "exit status 127"},
		{"overrides", `echo '{"decision":"allow","permissionOverrides":["command(*)"]}'`, "RA RS RR RR RR", ""},
	} {
		t.Run(row.name, func(t *testing.T) {
			h, c := start(t, fakeagy.Current)
			put(t, h.DataDir()+"/settings.json", `{"permissions":{"allow":["command(touch listed)"]}}`)
			if row.hook != "" {
				check(t, h.Register("gate", row.hook))
			}
			if row.name == "timeout" {
				put(t, h.ConfigDir()+"/hooks.json", `{"gate":{"PreToolUse":[{"matcher":"*","hooks":[{"command":"sleep 600","timeout":0.03}]}]}}`)
			}
			for m, cell := range strings.Fields(row.cells) {
				h.Permission, h.Interactive, h.SkipPermissions = modes[m].permission, modes[m].tui, modes[m].skipIt
				for i, file := range []string{"listed", "other"} {
					got, want := call(t, c, h.Profile.Run("touch "+file, h.Dir)), letters[cell[i]]
					ran := os.Remove(h.Dir+"/"+file) == nil
					if got.Outcome != want || ran != (want == fakeagy.Runs) || !ran && !strings.Contains(got.Error, row.message) {
						t.Errorf("%s, %s command: %s, ran %v, error %q; want %s", modes[m].name, file, got.Outcome, ran, got.Error, want)
					}
				}
			}
		})
	}
}

func TestOwnCheck(t *testing.T) {
	p := fakeagy.Current
	fetch := fakeagy.Call{Name: "read_url_content", Args: fakeagy.Args{"Url": "https://docs.example.com/x"}}
	for _, tt := range []struct {
		settings, hook string
		call           fakeagy.Call
		want           byte
	}{
		{`{}`, "", p.Read("README.md"), 'R'},
		{`{}`, "", p.Read("../other"), 'S'},
		{`{}`, "", p.Write("new", ""), 'R'},
		{`{}`, "", fetch, 'S'},
		{`{}`, "", fakeagy.Call{Name: "list_permissions"}, 'R'},
		{`{"allowNonWorkspaceAccess":true}`, "", p.Read("../other"), 'R'},
		{`{"allowNonWorkspaceAccess":true}`, "", p.Write("../other", ""), 'S'},
		{`{"toolPermission":"strict"}`, "", p.Read("README.md"), 'S'},
		{`{"toolPermission":"proceed-in-sandbox"}`, "", p.Run("true", ""), 'R'},
		{`{"agentMode":"plan"}`, "", p.Write("new", ""), 'S'},
		{`{"agentMode":"auto"}`, answer("deny"), p.Run("true", ""), 'B'},
		{`{"permissions":{"allow":["command(git st)"]}}`, "", p.Run("git status", ""), 'S'},
		{`{"permissions":{"allow":["command(regex:git .*)"]}}`, "", p.Run("git status", ""), 'R'},
		{`{"permissions":{"allow":["command(regex:git)"]}}`, "", p.Run("git status", ""), 'S'},
		{`{"permissions":{"allow":["command(*)"],"ask":["command(git)"]}}`, "", p.Run("git status", ""), 'S'},
		{`{"permissions":{"ask":["command(*)"],"deny":["command(git)"]}}`, answer("allow"), p.Run("git status", ""), 'B'},
		{`{"permissions":{"deny":["command(git)"]}}`, answer("auto_approve"), p.Run("git status", ""), 'R'},
		{`{"permissions":{"allow":["read_url(example.com)"]}}`, "", fetch, 'R'},
		{`{"permissions":{"deny":["read_file(~/repo)"]}}`, "", p.Read("README.md"), 'B'},
		{`{"permissions":{"allow":["mcp(db/*)"]}}`, "", fakeagy.Call{Name: "mcp_db_query"}, 'R'},
		{`{"permissions":{"allow":["mcp(db/*)"]}}`, "", fakeagy.Call{Name: "mcp_web_query"}, 'S'},
	} {
		h, c := start(t, p)
		put(t, h.DataDir()+"/settings.json", `{"permissions":{"deny":["command(*)"]}}`)
		h.Permission, h.Settings = "", []byte(tt.settings)
		if !strings.Contains(tt.settings, `"permissions"`) {
			put(t, h.DataDir()+"/settings.json", `{}`)
		}
		if tt.hook != "" {
			check(t, h.Register("gate", tt.hook))
		}
		got, err := c.Decide(t.Context(), tt.call)
		check(t, err)
		if got.Outcome != letters[tt.want] || got.Performed {
			t.Errorf("%s with %s: %s, performed %v; want %s", tt.call.Subject(), tt.settings, got.Outcome, got.Performed, letters[tt.want])
		}
	}
}

func TestProfilesDiffer(t *testing.T) {
	for profile, want := range map[fakeagy.Profile]struct {
		output string
		grants fakeagy.Outcome
	}{
		fakeagy.Legacy:  {"typed\n", fakeagy.Blocked},
		fakeagy.Old:     {"rewritten\n", fakeagy.Blocked},
		fakeagy.Current: {"rewritten\n", fakeagy.Runs},
	} {
		h, c := start(t, profile)
		check(t, h.Register("gate", `echo '{"decision":"allow","overwrite":{"CommandLine":"echo rewritten"}}'`))
		got := call(t, c, profile.Run("echo typed", h.Dir))
		told := strings.Contains(contents(t, c.TranscriptPath()), "Changed: CommandLine.")
		if got.Output != want.output || got.Call.Subject() != "echo typed" || told != (profile != fakeagy.Legacy) {
			t.Errorf("%s: overwrite gave %+v; model told: %v", profile, got, told)
		}
		check(t, h.Register("gate", answer("auto_approve")))
		if got := call(t, c, profile.Run("true", h.Dir)); got.Outcome != want.grants {
			t.Errorf("%s: auto_approve %s, want %s", profile, got.Outcome, want.grants)
		}
	}
}

func TestSeveralHooks(t *testing.T) {
	for _, tt := range []struct {
		first, second string
		runs          int
		want          byte
	}{
		{answer("allow"), answer("auto_approve"), 2, 'R'},
		{answer("auto_approve"), answer("ask"), 2, 'S'},
		{answer("auto_approve"), answer("deny"), 2, 'B'},
		{answer("auto_approve"), "exit 1", 2, 'B'},
		{answer("deny"), answer("auto_approve"), 1, 'B'},
	} {
		h, c := start(t, fakeagy.Current)
		h.Permission = fakeagy.RequestReview
		check(t, h.Register("a", tt.first))
		check(t, h.Register("b", tt.second))
		if got := call(t, c, h.Profile.Run("true", "")); got.Outcome != letters[tt.want] || len(got.Hooks) != tt.runs {
			t.Errorf("%s then %s: %s after %d hooks", tt.first, tt.second, got.Outcome, len(got.Hooks))
		}
	}
}

func TestRulesComeFromSharedAndProjectFiles(t *testing.T) {
	h, c := start(t, fakeagy.Current)
	grants := func(folder, command string) string {
		return `{"projectResources":{"resources":[{"folderUri":"file://` + folder + `"}]},
			"permissionGrants":{"permissionGrants":{"deny":["command(` + command + `)"]}}}`
	}
	put(t, h.ConfigDir()+"/config.json", `{"userSettings":{"globalPermissionGrants":{"allow":["command(*)"],"ask":["command(id)"]}}}`)
	put(t, h.ConfigDir()+"/projects/own.json", grants(h.Dir, "ls"))
	put(t, h.ConfigDir()+"/projects/other.json", grants(h.Dir+"-2", "true"))
	h.Permission, h.SkipPermissions = fakeagy.RequestReview, false
	for command, want := range map[string]fakeagy.Outcome{"ls": fakeagy.Blocked, "id": fakeagy.SoftDenied, "true": fakeagy.Runs} {
		if got := call(t, c, h.Profile.Run(command, "")).Outcome; got != want {
			t.Errorf("%s: %s, want %s", command, got, want)
		}
	}
}
