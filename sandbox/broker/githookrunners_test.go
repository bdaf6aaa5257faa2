package broker

import (
	"strings"
	"testing"

	"agy-auto/internal/git"
)

func TestOnlyLintStagedsOwnPatchIsAppliedUnchecked(t *testing.T) {
	for line, checked := range map[string]bool{
		"apply --3way /p/.git/lint-staged_unstaged.patch":   false,
		"apply --3way PATCH":                                true,
		"apply lint-staged_unstaged.patch":                  true,
		"apply --cached /p/.git/lint-staged_unstaged.patch": true,
	} {
		g := &gitCall{broker: new(Broker), repo: git.Repository{Dir: "/p/.git"}, args: strings.Fields(line)}
		if g.appliesPatch() != checked {
			t.Errorf("%s: want %v", line, checked)
		}
	}
}
