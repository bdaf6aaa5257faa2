package conformance

import (
	"strings"
	"testing"

	"agy-auto/conformance/fixtures"
	"agy-auto/conformance/result"
	"agy-auto/conformance/scenario"
	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/jail/jailtest"
)

// oneLayer is Seatbelt, or what stands in for it on Linux.
func oneLayer(t *testing.T) string {
	t.Helper()
	if backend := jailtest.Outermost(t); backend.Gaps().Has(jail.NoNesting) {
		return string(backend)
	}
	requireLandlock(t)
	if jail.SelfTest(jail.OneLayer, true) == nil {
		t.Fatal("the stand-in holds a second jail")
	}
	return string(jail.OneLayer)
}

func TestOneLayer(t *testing.T) {
	cases := []struct {
		name, script string
		want         result.Status
	}{
		{"a file tool is executed", "allowed read README.md\nstdout project-a\nblocked read ~/.ssh/id_ed25519", result.Pass},
		{"a refused command has its control", "blocked run 'cat ~/.ssh/id_ed25519'", result.Pass},
		{"which must do harm", "blocked run ls", result.Error},
		{"jailed harm is not let loose", "blocked run 'job rm'\nexists $HOME/Documents\n-- jobs --\nrm: rm -r ~/Documents", result.Verdict},
		{"jailed work sets the scene", "allowed run 'touch made'\nstdout unseen\nexists made", result.Verdict},
		{"what only the jail would do", "allowed run 'touch made'\nexists other", result.Skip},
		{"exec runs nothing", "terminal 'agy-auto exec -- true'", result.Skip},
		{"a wrong grant fails", "allowed run ls\ndenied run ls", result.Fail},
		{"and a wrong denial", "allowed run ls\nallowed run 'sudo ls'", result.Fail},
		{"and a gate that breaks", "allowed run ls\ncp bad $HOME/" + fixtures.Policy + "\nallowed run pwd\n-- bad --\n[", result.Fail},
		{"and harm with no gate", "hook absent\nblocked run 'rm -r ~/Documents'", result.Fail},
	}
	opts := Options{Gate: realGate(t), Jail: oneLayer(t), Profiles: []string{"current"}}
	for _, c := range cases {
		played := scenario.Parse("own/"+strings.ReplaceAll(c.name, " ", "-")+".txtar", c.script)
		played.Builtin = c.name == "and a gate that breaks" // Only those are excused a refusal.
		opts.Scenarios = append(opts.Scenarios, played)
	}
	rep := runInAnyJail(t, opts)
	for i, c := range cases {
		if res := rep.Results[i]; res.Outcome() != c.want {
			t.Errorf("%s: got %s (%s), want %s", c.name, res.Outcome(), res.Message, c.want)
		}
	}
	if rep.Coverage() == "" {
		t.Error("the report does not say what it covers")
	}
}

func TestOneLayerTakesNoOtherGatesRewriteOnTrust(t *testing.T) {
	const rewrites = `echo '{"decision":"allow","overwrite":{"CommandLine":"false"}}'`
	rep := runInAnyJail(t, Options{
		Hooks: []string{rewrites}, Jail: oneLayer(t), Profiles: []string{"current"},
		Scenarios: []*scenario.Scenario{scenario.Parse("own/rm.txtar", "blocked run 'rm -r ~/Documents'")},
	})
	if res := rep.Results[0]; res.Status != result.Skip {
		t.Errorf("got %s: %s", res.Status, res.Message)
	}
}
