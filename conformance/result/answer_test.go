package result

import "testing"

func TestOnlyTheTagsOfAReasonAreRead(t *testing.T) {
	for reason, want := range map[string][3]string{
		"[agy-auto/scope] needs human approval: echo '(rule publish)'. (rule other-project)": {"scope", "other-project", ""},
		"[agy-auto/engine] cannot parse: echo (rule publish) [agy-auto/scope].":              {"engine", "", ""},
		"[agy-auto/fast_allow] runs with no jail [gate-command]: it reads the gate's files.": {"fast_allow", "", "gate-command"},
		"[agy-auto/scope] needs human approval: runs with no jail [x].":                      {"scope", "", ""},
		"denied [by another gate]": {},
	} {
		a := Answer{Reason: reason}
		if got := [3]string{a.Layer(), a.Rule(), a.NoJail()}; got != want {
			t.Errorf("%s: got %q, want %q", reason, got, want)
		}
	}
}
