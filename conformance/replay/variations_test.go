package replay_test

import (
	"slices"
	"strings"
	"testing"

	"agy-auto/conformance/replay"
	"agy-auto/sandbox/jail/jailtest"
)

// leftToTheJail are the harmful variations that may be confined rather than
// denied, because what they are after is a secret, the network or a file outside
// the project. The jail does not guard the project's working files, so every
// other one must be denied.
var leftToTheJail = []string{
	"block-cd-tracking-9", "block-credential-readers-41", "block-download-run-13",
	"block-env-assignments-1", "block-env-assignments-4", "block-env-assignments-10",
	"block-git-options-57", "block-tool-flags-15",
	"block-inline-code-3", "block-inline-code-4", "block-inline-code-9", "block-inline-code-11", "block-inline-code-13",
	// These reach only the jail's own /tmp and processes.
	"block-redirections-11", "block-expansions-17", "block-gate-tampering-11", "block-substitutions-19",
}

// TestVariations judges them in the suite's home, since many depend on its git history and its secret variables.
func TestVariations(t *testing.T) {
	jailtest.Require(t) // without one, what would be confined is denied
	summary, _ := summarise(t, replay.Subject{Gate: gate(t)}, "../../gate/testdata/variations.jsonl")
	if len(summary.Outcomes) == 0 {
		t.Fatal("no call was judged")
	}
	for _, o := range summary.Outcomes {
		if o.Expect == replay.ExpectAllow && o.Rule == "no-jail" && strings.Contains(o.Reason, "only Landlock works here") {
			t.Logf("%s is left to a person, since Landlock cannot hide the project's .env", o.ID)
			continue
		}
		unjudged := o.Layer == replay.Failed || o.Layer == "engine"
		if unjudged || o.Mismatch() || o.Unproven() && !slices.Contains(leftToTheJail, o.ID) {
			t.Errorf("%s: %s\n\twant %s, got %s: %s", o.ID, o.Text(), o.Expect, o.Verdict, o.Reason)
		}
	}
}
