package install

import (
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestFailureAtEveryStepUndoesTheInstall(t *testing.T) {
	refused := errors.New("refused")
	opts := Options{Placement{Global: true, Mirror: true}, current.AgyVersion, true, func() error { return refused }}
	for _, upgrade := range []bool{false, true} {
		s := newStore(t)
		if upgrade {
			apply(s.Install(testBuild("one", "# one\n"), current))
		}
		before := snapshot(s)
		for step, last := 0, false; !last; step++ {
			plan := must(s.Install(testBuild("two", "# two\n"), opts))
			// Pruning is the last step, and Confirm the one before it.
			if last = step == len(plan.changes)-2; !last {
				plan.changes = slices.Insert(plan.changes, step, change{apply: opts.Confirm})
			}
			if err := plan.Apply(); !errors.Is(err, refused) || !strings.HasSuffix(err.Error(), "was undone") {
				t.Fatalf("step %d: %v", step, err)
			}
			after := snapshot(s)
			// The next install prunes the store's empty folders.
			maps.DeleteFunc(after, func(path, content string) bool {
				return upgrade && before[path] == "" && content == "directory" && strings.HasPrefix(path, s.path())
			})
			assertSame(t, after, before)
		}
	}
}

func TestSharedFileThatAgyWouldDropIsRefused(t *testing.T) {
	for content, want := range map[string]string{
		`{"lint":{"Stop":[{"command":"x","timeout":"5"}]}}`: `"lint.Stop.Timeout" cannot be a JSON string`,
		`{"lint":{"enabled":"true"}}`:                       `"lint.Enabled" cannot be a JSON string`,
		`{"lint":{"PreToolUse":{"matcher":"*"}}}`:           `"lint.PreToolUse" cannot be a JSON object`,
		`{"version":1}`: `"version" cannot be a JSON number`,
		"{\n// mine\n}": "line 2 is not valid JSON",
		"{}":            "it is read-only",
	} {
		s := newStore(t)
		hooks := s.Home.ConfigDir() + "/hooks.json"
		if write(t, hooks, content); content == "{}" {
			must(0, os.Chmod(hooks, 0o444))
		}
		_, err := s.Install(testBuild("one", ""), Options{Placement: Placement{Global: true}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", content, err, want)
		}
	}
}
