package worker

import (
	"testing"

	"agy-auto/conformance/scenario"
)

func TestEachVerbHasOneImplementation(t *testing.T) {
	for name, verb := range scenario.Verbs {
		if (questions[name] != nil) != verb.Question || (actions[name] != nil) == verb.Question {
			t.Errorf("%s is not implemented as it is declared", name)
		}
	}
	if n := len(actions) + len(questions); n != len(scenario.Verbs) {
		t.Errorf("%d verbs are implemented, and %d declared", n, len(scenario.Verbs))
	}
}
