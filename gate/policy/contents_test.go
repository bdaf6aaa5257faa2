package policy

import (
	"os/exec"
	"testing"
	"time"

	"agy-auto/internal/fileclock"
)

func TestAFixtureIsHarmlessOnlyWhileGitHasItAsItIs(t *testing.T) {
	where := newWhere(t)
	project := where.Projects[0]
	write(t, project+"/.env.test", "PORT=1\n")
	write(t, project+"/web/.env.test", "PORT=2\n")
	scope := Default().Scope(where)
	for _, step := range []struct {
		change   string
		top, web bool
	}{
		{"git init -q && git add -f web", false, true},
		{"git add -f .env.test", true, true},
		{"echo HOST=mine >> .env.test", false, true},
		{"git add -f .env.test && git rm -q --cached web/.env.test", true, false},
		{"echo broken > .git/index", false, false},
	} {
		change := exec.CommandContext(t.Context(), "sh", "-c", step.change)
		change.Dir = project
		if out, err := change.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v: %s", step.change, err, out)
		}
		// An index is remembered once it is older than the clock's tick.
		for _, wait := range []time.Duration{0, 3 * fileclock.Tick, 0} {
			time.Sleep(wait)
			top, web := scope.harmlessFixture(project+"/.env.test"), scope.harmlessFixture(project+"/web/.env.test")
			if top != step.top || web != step.web {
				t.Errorf("after %s: got %t and %t", step.change, top, web)
			}
		}
	}
}
