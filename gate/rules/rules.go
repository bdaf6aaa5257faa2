// Package rules judges effects. Each built-in rule is a row of one table, from
// the most restrictive down, and the first row that matches an effect decides who must agree to it.
// Whether it needs the jail is a separate question, which no approval settles.
package rules

import (
	"slices"

	"agy-auto/gate/agy/settings"
	"agy-auto/gate/effect"
	"agy-auto/gate/policy"
	"agy-auto/internal/fspath"
)

// Layer is how far a call must go before it may run. A higher one is more restrictive.
type Layer uint8

// The layers.
const (
	FastAllow Layer = iota
	Confine
	Classifier
	Scope
	HardDeny
)

func (l Layer) String() string {
	return [...]string{"fast_allow", "confine", "classifier", "scope", "hard_deny"}[l]
}

// Rule is one reason to stop or confine a call.
type Rule struct {
	ID    string
	Layer Layer
	// About says what the rule matches, and Advice what the agent can do instead.
	About, Advice string
	// Fixed marks a rule that protects the gate, which no policy switches off.
	Fixed bool

	// jailed marks harm that the jail stops. Found in a script, which is
	// confined anyway, it may lie on a branch that never runs: the script gets its chance.
	jailed bool
	// match returns what is wrong with an effect, or the zero hit. It is nil
	// for a rule that is about the whole call.
	match func(*subject) hit
}

// hit is a rule's objection to an effect.
type hit struct {
	what   string
	origin policy.Origin
	// outside is the path by which the effect leaves its scope.
	outside string
	// boundary says which boundary that path crosses.
	boundary string
}

// Finding is a rule's objection to one effect of a call.
type Finding struct {
	Rule   *Rule
	Effect effect.Effect
	// Message completes the sentence "This call ...".
	Message string
	// Short is Message less the boundary, which every finding outside the project repeats.
	Short string
	// Origin is the policy line behind the finding.
	Origin policy.Origin
	// Outside is the path by which the effect leaves the project, for the rules about that.
	Outside string
	// Credentials are the credential files beneath the effect's path, if the rule looked.
	Credentials []string
}

// Judge holds what the rules consult.
type Judge struct {
	Scope *policy.Scope
	// Self is the gate's own executable, resolved.
	Self string
	// Env is the environment that commands inherit.
	Env []string
	// ReadOnly is set in a run that may change nothing.
	ReadOnly bool
	// AgyDenies are agy's own deny rules.
	AgyDenies []settings.Permission
	// Credentials lists the credential files beneath a directory. It may give
	// up on a large tree, and then says that the list is not complete.
	Credentials func(dir string) (files []string, complete bool)
	// InertRepository reports whether a git directory's configuration runs no program.
	InertRepository func(gitDir string) bool

	err error
}

// Findings judges a call's effects. The most restrictive finding comes first;
// none means that the call may run as it is. A user's rule that cannot be
// evaluated is an error, never a rule that does not match.
func (j *Judge) Findings(effects []effect.Effect) ([]Finding, error) {
	var findings []Finding
	ignoresChange := slices.ContainsFunc(effects, changesIgnores)
	for _, e := range slices.Concat(effects, j.emptiedProjects(effects)) {
		if ignoresChange && e.Kind == effect.Read {
			e.WorkTree = ""
		}
		if e.Kind.OnPath() && e.Kind != effect.Delete && policy.Device(e.Path) {
			continue
		}
		s := j.newSubject(e)
		first, found := s.firstFinding(HardDeny)
		if !found {
			continue
		}
		findings = append(findings, first)
		if layer := first.Rule.Layer; layer == Scope || layer == Classifier {
			if second, found := s.firstFinding(Confine); found && !s.settledByApproval(second.Rule, effects) {
				findings = append(findings, second)
			}
		}
	}
	Sort(findings)
	return findings, j.err
}

// Sort puts the most restrictive finding first.
func Sort(findings []Finding) {
	slices.SortStableFunc(findings, func(a, b Finding) int { return int(b.Rule.Layer) - int(a.Rule.Layer) })
}

// firstFinding returns the objection of the first rule, from a layer down, that matches the effect.
func (s *subject) firstFinding(from Layer) (Finding, bool) {
	for _, rule := range table {
		if rule.Layer > from || rule.match == nil || rule.jailed && s.Scripted || s.Off(rule) {
			continue
		}
		if h := rule.match(s); h.what != "" {
			return Finding{rule, s.Effect, h.what + h.boundary, h.what, h.origin, h.outside, s.credentials}, true
		}
	}
	return Finding{}, false
}

// settledByApproval reports whether a rule's doubt is gone once the effect is approved, so that the jail could only get in its way.
func (s *subject) settledByApproval(doubt *Rule, call []effect.Effect) bool {
	if s.Kind.OnRepository() {
		overwrites := func(e effect.Effect) bool {
			return e.Kind == effect.Write && (fspath.Within(e.Path, s.Path) || fspath.Within(s.Path, e.Path))
		}
		// Its hooks are effects of their own.
		return s.Path != "" && s.InertRepository(s.Path) && !slices.ContainsFunc(call, overwrites)
	}
	// A tree that may be deleted goes with all that is in it.
	return doubt == CredentialInTree && s.Kind == effect.Delete && !s.FollowsLinks
}

// Off reports whether the policy has switched a rule off.
func (j *Judge) Off(rule *Rule) bool { return rule.OffIn(j.Scope.Policy) }

// OffIn reports whether a policy switches the rule off.
func (r *Rule) OffIn(p *policy.Policy) bool { return !r.Fixed && slices.Contains(p.Rules.Off, r.ID) }

// All returns the built-in rules, the most restrictive first.
func All() []*Rule { return slices.Clone(table) }
