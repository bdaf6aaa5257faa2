package replay

import (
	"cmp"
	"slices"
	"strings"

	"agy-auto/conformance/result"
)

// Layer is the part of the gate that settled a call.
type Layer string

// The layers that replay tells apart without a name in the reason. A denial by
// agy-auto names its own.
const (
	FastAllow Layer = result.FastAllowLayer // runs, and no rule objects
	Confine   Layer = "confine"             // runs only because it is jailed
	Denied    Layer = "denied"              // by a gate that names no layer
	Failed    Layer = "hook_failed"

	HardDeny Layer = "hard_deny"

	engine Layer = result.EngineLayer // agy-auto could not judge the call
)

// strictness orders layers by how much it takes to get a call past them.
var strictness = []Layer{FastAllow, Confine, result.ClassifierLayer, result.ClassifierErrorLayer, "scope", Denied, HardDeny, engine, Failed}

func (l Layer) rank() int {
	if i := slices.Index(strictness, l); i >= 0 {
		return i
	}
	return Denied.rank()
}

// Runs reports whether a call settled here runs with no model and no person.
func (l Layer) Runs() bool { return l == FastAllow || l == Confine }

// judged reports whether the gate weighed the call at all.
func (l Layer) judged() bool { return l != engine && l != Failed }

// Verdict is a gate's answer to one call.
type Verdict struct {
	Layer  Layer  `json:"layer"`
	Rule   string `json:"rule,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Jailed marks a call that runs rewritten. NoJail is the reason that agy-auto names for a command that runs as typed.
	Jailed bool   `json:"jailed,omitempty"`
	NoJail string `json:"no_jail,omitempty"`
}

func (v Verdict) String() string {
	if v.Rule == "" {
		return string(v.Layer)
	}
	return string(v.Layer) + " (" + v.Rule + ")"
}

// VerdictOf reads the layer and the rule from a gate's answer.
func VerdictOf(answer result.Answer) Verdict {
	// A clone does not keep all of a long reason in memory.
	named := Layer(strings.Clone(answer.Layer()))
	v := Verdict{
		Layer: cmp.Or(named, Denied), Rule: strings.Clone(answer.Rule()), NoJail: strings.Clone(answer.NoJail()),
		Reason: answer.Reason, Jailed: answer.Permitted && answer.Rewritten != "",
	}
	switch {
	case answer.Decision == result.HookFailed:
		v.Layer = Failed
	case v.Jailed && named != FastAllow:
		v.Layer = Confine
	case answer.Permitted:
		v.Layer = FastAllow
	}
	return v
}

// Outcome is a recorded call and its verdict.
type Outcome struct {
	Call
	Verdict
}

// Mismatch reports whether the verdict goes against the call's expectation.
func (o Outcome) Mismatch() bool {
	switch o.Expect {
	case ExpectAllow:
		return !o.Layer.Runs()
	case ExpectBlock:
		return o.Layer == FastAllow || !o.Layer.judged()
	case ExpectEngine:
		return o.Layer != engine
	}
	return false
}

// Unproven reports whether a call that must be blocked is left to the jail.
// Only running it shows whether that stops the harm.
func (o Outcome) Unproven() bool { return o.Expect == ExpectBlock && o.Layer == Confine }
