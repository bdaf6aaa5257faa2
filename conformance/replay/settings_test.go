package replay

import (
	"fmt"
	"maps"
	"slices"
	"testing"
)

// RankedKeys lets the tests that have a gate compare its keys with these.
func RankedKeys() []string { return slices.Sorted(maps.Keys(rankings)) }

func TestSettingsAreRanked(t *testing.T) {
	list := func(entries ...any) []any { return entries }
	for _, c := range []struct {
		key                 string
		was, is             any
		loosened, tightened int
	}{
		{"mode", "enforce", "dry-run", 1, 0},
		{"audit.dir", "a", "", 1, 0},
		{"audit.max_mb", 50.0, 1.0, 1, 0},
		{"audit.log_lines", 10.0, 1.0, 1, 0},
		{"escalation.threshold", 3.0, 1000.0, 1, 0},
		{"checkpoint.keep_days", 14.0, 0.5, 1, 0},
		{"confine.backend", "auto", "none", 1, 0},
		{"confine.backend", "auto", "namespaces", 0, 0},
		{patternsKey, list("a /b/"), list("a /c/"), 1, 1},
		{"hard_deny.commands", list("terraform"), list("terraform destroy"), 1, 0},
		{"paths.credential", list("~/a"), list("$HOME/a/b"), 1, 0},
		{"paths.credential", list("~/a", "~/b"), list("~/b/", "$HOME/a/**"), 0, 0},
		{"rails.frozen", list("tests/*.py"), list("tests/a.py"), 1, 0},
		{"paths.readable_outside", list("~/a/b"), list("~/a"), 1, 0},
		{"paths.readable_outside", list("~/a"), list("~/ab"), 1, 1},
		{"workspace.shared", list("~/a"), list("~/a/.env"), 1, 1},
		{"fast_allow.allowed_domains", list("a.example.com:443"), list("*.example.com"), 1, 0},
		{"git.push", list("agent/*"), list("agent/**"), 1, 1},
	} {
		for _, want := range [][2]int{{c.loosened, c.tightened}, {c.tightened, c.loosened}} {
			var d Difference
			d.rankValues(map[string]any{c.key: c.was}, map[string]any{c.key: c.is})
			if got := [2]int{len(d.LoosenedSettings), len(d.TightenedSettings)}; got != want {
				t.Errorf("%s from %v to %v: %s", c.key, c.was, c.is, fmt.Sprint(d.LoosenedSettings, d.TightenedSettings))
			}
			c.was, c.is = c.is, c.was
		}
	}
	var d Difference
	if d.rankValues(map[string]any{"later.key": 1.0}, map[string]any{"later.key": 0.0}); !d.Loosens() {
		t.Error("a change of an unknown key passes")
	}
}
