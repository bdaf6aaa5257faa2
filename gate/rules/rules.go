// Package rules judges effects. Each built-in rule is a row of one table, and every row is tried on every effect.
// A finding says who must agree to the effect, or that it may happen only in a jail.
package rules

import (
	"cmp"
	"slices"

	"agy-auto/gate/agy/settings"
	"agy-auto/gate/effect"
	"agy-auto/gate/policy"
)

// Authority is who must agree before a call may run. A higher one is more restrictive.
type Authority uint8

// The authorities.
const (
	Nobody Authority = iota
	// Model is the classifier, or a person in its place.
	Model
	Person
	Forbidden
)

func (a Authority) String() string { return [...]string{"nobody", "model", "person", "forbidden"}[a] }

// Layer is the name under which reasons, logs and reports show what settled a call.
type Layer string

// The layers. FastAllow and Confine both need nobody: the first is a call that no rule objects to.
const (
	FastAllow  Layer = "fast_allow"
	Confine    Layer = "confine"
	Classifier Layer = "classifier"
	Scope      Layer = "scope"
	HardDeny   Layer = "hard_deny"
)

// Layer is that of a finding which needs this authority.
func (a Authority) Layer() Layer { return [...]Layer{Confine, Classifier, Scope, HardDeny}[a] }

// Rule is one reason to stop or confine a call.
type Rule struct {
	ID string
	// Authority is Nobody for a rule that asks only for a jail.
	Authority Authority
	// About says what the rule matches, and Advice what the agent can do instead.
	About, Advice string
	// Fixed marks a rule that protects the gate, which no policy switches off.
	Fixed bool

	// match returns what is wrong with an effect, or the zero hit. It is nil
	// for a rule that is about the whole call.
	match func(*subject) hit
	// contained, if set, reports whether a jail would stop the harm that match found.
	contained func(*subject) bool
	// beyondJail marks a rule whose harm no jail stops, so that it holds on every branch of a script.
	beyondJail bool
}

// hit is a rule's objection to an effect.
type hit struct {
	// message completes the sentence "This call ...".
	message string
	origin  policy.Origin
	// outside is the path by which the effect leaves its scope.
	outside string
	// boundary says which boundary that path crosses.
	boundary string
}

// Finding is a rule's objection to one effect of a call.
type Finding struct {
	Rule   *Rule
	Status Status
	// Effect is an Invoke of nothing for a finding about the call as a whole.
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

// Status is how far a finding binds.
type Status uint8

// The statuses.
const (
	// Open needs the rule's own authority.
	Open Status = iota
	// Contained needs a jail instead, which stops the harm.
	Contained
	// Uncontained would be Contained if a jail stopped it. It needs a person.
	Uncontained
	// Waived needs nothing: the policy has switched the rule off.
	Waived
)

func (s Status) String() string { return [...]string{"open", "contained", "uncontained", "waived"}[s] }

// Authority is who must agree to the finding.
func (f Finding) Authority() Authority {
	return [...]Authority{Open: f.Rule.Authority, Contained: Nobody, Uncontained: Person, Waived: Nobody}[f.Status]
}

// NeedsJail reports whether the finding asks for a jail. No approval of anything else settles that.
func (f Finding) NeedsJail() bool { return f.Status != Waived && f.Authority() == Nobody }

// Uncontain reopens each Contained finding whose harm would get through the call's actual jail, or lack of one.
func Uncontain(findings []Finding, getsThrough func(Finding) bool) {
	for i, f := range findings {
		switch {
		case f.Status != Contained || !getsThrough(f):
		case f.Rule.Authority > Model && !f.Effect.Loaded:
			findings[i].Status = Uncontained
		default:
			findings[i].Status = Open
		}
	}
	Sort(findings)
}

// Judge holds what the rules consult.
type Judge struct {
	Scope *policy.Scope
	// Self is the gate's own executable, resolved.
	Self string
	// Env is the environment that commands inherit.
	Env []string
	// Jail is what the call's jail keeps apart from the machine.
	Jail Jail
	// ReadOnly is set in a run that may change nothing.
	ReadOnly bool
	// AsksNetwork is set for a line that asks for the network. [git] push then lets nothing run unasked.
	AsksNetwork bool
	// SendApproved has the same result. It is set when the broker asks about a call in a line whose sending was approved.
	SendApproved bool
	// AgyDenies are agy's own deny rules.
	AgyDenies []settings.Permission
	// Credentials lists the credential files beneath an effect's path. It may give
	// up on a large tree, and then says that the list is not complete.
	Credentials func(effect.Effect) (files []string, complete bool)
	// Conversation returns the id under which the call's checkpoints are kept.
	Conversation func() string
	// FirstCheckpoint tries to make one for a conversation that has none, since it has only read so far.
	FirstCheckpoint func()
	// InertRepository reports whether a git directory's configuration runs no program.
	InertRepository func(gitDir string) bool
	// InUsersTools reports whether a path is part of a toolchain that the user's variables lead to, which every jail shows.
	InUsersTools func(path string) bool

	err error
}

// Findings tries every rule on every effect. A user's rule that cannot be
// evaluated is an error, never a rule that does not match.
func (j *Judge) Findings(effects []effect.Effect) ([]Finding, error) {
	var findings []Finding
	ignoresChange := slices.ContainsFunc(effects, changesIgnores)
	effects = slices.Concat(effects, j.emptiedProjects(effects))
	for i, e := range effects {
		if ignoresChange {
			e.Unignored = ""
		}
		if e.Kind.OnPath() && e.Kind != effect.Delete && policy.Device(e.Path) {
			continue
		}
		s := j.newSubject(e)
		s.earlier = effects[:i]
		findings = s.appendFindings(findings)
	}
	return findings, j.err
}

func (s *subject) appendFindings(findings []Finding) []Finding {
	for _, rule := range table {
		if rule.match == nil {
			continue
		}
		h := rule.match(s)
		if h.message == "" {
			continue
		}
		f := s.Finding(rule, h.message)
		f.Effect, f.Message, f.Origin, f.Outside, f.Credentials = s.Effect, h.message+h.boundary, h.origin, h.outside, s.credentials
		if f.Status == Open && rule.givesWay(s) {
			f.Status, f.Message = Contained, f.Short // In the jail it crosses no boundary.
		}
		findings = append(findings, f)
	}
	return findings
}

// Finding returns a rule's objection to a call as a whole.
func (j *Judge) Finding(rule *Rule, message string) Finding {
	f := Finding{Rule: rule, Effect: effect.Effect{Kind: effect.Invoke}, Message: message, Short: message}
	if j.Off(rule) {
		f.Status = Waived
	}
	return f
}

// Sort puts the most restrictive finding first and, among equals, the open ones. An install comes after
// what is then done with the package, which is what a person needs to hear first.
func Sort(findings []Finding) {
	installs := func(f Finding) int {
		if f.Effect.Kind == effect.Install && f.Authority() != Nobody {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(b.Authority(), a.Authority()), cmp.Compare(a.Status, b.Status), installs(a)-installs(b))
	})
}

// Off reports whether the policy has switched a rule off.
func (j *Judge) Off(rule *Rule) bool { return rule.OffIn(j.Scope.Policy) }

// OffIn reports whether a policy switches the rule off.
func (r *Rule) OffIn(p *policy.Policy) bool { return !r.Fixed && slices.Contains(p.Rules.Off, r.ID) }

// All returns the built-in rules, the most restrictive first.
func All() []*Rule { return slices.Clone(table) }

// IDs returns their ids.
func IDs() []string {
	ids := make([]string, len(table))
	for i, rule := range table {
		ids[i] = rule.ID
	}
	return ids
}
