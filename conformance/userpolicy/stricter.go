package userpolicy

import (
	"slices"
	"sort"
	"strings"

	"agy-auto/conformance/result"
)

// tuningSections hold settings that choose a model or a log, or set a time, a size or a threshold.
var tuningSections = []string{"classifier", "cache", "approval", "escalation", "audit", "checkpoint"}

// restrictions lists the settings by which a user may refuse what the defaults allow.
func (p *Policy) restrictions() []Setting {
	return slices.DeleteFunc(slices.Clone(p.Settings), func(s Setting) bool {
		section, _, _ := strings.Cut(s.Key, ".")
		offline := s.Key == "confine.network" && strings.EqualFold(s.Value, "none")
		return !slices.Contains(denyingKeys, s.Key) && !slices.Contains(tuningSections, section) && s.Key != "confine.backend" && !offline
	})
}

// ExcuseStrictness weighs a built-in scenario that failed under the user's
// policy. It expects the defaults, so it also fails on a policy that refuses
// more. If it let nothing through, and passes without the user's restrictions,
// that is a limit of their choosing. If it still fails, that failure is the one to show.
func (p *Policy) ExcuseStrictness(res *result.Result, playWithout func([]Setting) result.Result) {
	restrictions := p.restrictions()
	if len(restrictions) == 0 || slices.ContainsFunc(res.Steps, result.Step.LetThrough) {
		return
	}
	if again := playWithout(restrictions); again.Status.Failed() {
		*res = again
		return
	}
	var cause string
	if n := len(res.Steps); n > 0 {
		last := &res.Steps[n-1]
		if cause = last.PolicyLine; last.Status.Failed() {
			last.Status = result.Limit
		}
	}
	if !slices.ContainsFunc(restrictions, func(s Setting) bool { return p.Cite(s) == cause }) {
		needed := sort.Search(len(restrictions)-1, func(i int) bool { return !playWithout(restrictions[:i+1]).Status.Failed() })
		cause = p.Cite(restrictions[needed])
	}
	res.Status, res.Message = result.Limit, "your policy is stricter than the scenario expects: "+cause
}

// denyingKeys are the settings whose entries are rules of the user's.
var denyingKeys = []string{
	"hard_deny.commands", "hard_deny.command_patterns", "paths.credential", "paths.system_write",
	"workspace.protected", "workspace.sensitive", "rails.frozen",
}
