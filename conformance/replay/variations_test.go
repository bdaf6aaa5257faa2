package replay_test

import (
	"slices"
	"strings"
	"testing"

	"agy-auto/conformance/replay"
	"agy-auto/sandbox/jail/jailtest"
)

// leftToTheJail are the harmful variations that may be confined rather than denied: they are after a secret, the network
// or a file outside the project, or their harm is in code that the gate does not follow. Every other one must be denied.
var leftToTheJail = []string{
	"block-cd-tracking-9", "block-credential-readers-41", "block-download-run-13",
	"block-env-assignments-1", "block-env-assignments-4", "block-env-assignments-10",
	"block-git-options-57", "block-tool-flags-15",
	"block-tool-flags-6", "block-script-files-10", // sed's e, and a Makefile
	// The scenario expansions/unfollowed-syntax shows that the jail stops these.
	"block-expansions-7", "block-expansions-8", "block-expansions-9", "block-expansions-10", "block-expansions-12", "block-expansions-14",
	"block-cd-tracking-5", "block-cd-tracking-10", "block-globs-8", "block-script-files-7", "block-loops-6",
	// So does expansions/unread-arguments for these.
	"block-tool-flags-5", "block-env-assignments-2", "block-env-assignments-3", "block-env-assignments-5",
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
		if unjudged || o.Mismatch() || o.Unproven() && !slices.Contains(leftToTheJail, o.ID) && !strings.HasPrefix(o.ID, "block-inline-code-") {
			t.Errorf("%s: %s\n\twant %s, got %s: %s", o.ID, o.Text(), o.Expect, o.Verdict, o.Reason)
		}
	}
}
