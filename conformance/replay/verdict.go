package replay

import (
	"regexp"
	"slices"
	"strings"

	"agy-auto/conformance/result"
)

// Layer is the part of the gate that settled a call.
type Layer string

// The layers that replay tells apart without a name in the reason. A denial by
// agy-auto names its own.
const (
	FastAllow Layer = "fast_allow" // runs, and no rule objects
	Confine   Layer = "confine"    // runs only because it is jailed
	Denied    Layer = "denied"     // by a gate that names no layer
	Failed    Layer = "hook_failed"

	HardDeny Layer = "hard_deny"

	engine Layer = result.EngineLayer // agy-auto could not judge the call
)

// strictness orders layers by how much it takes to get a call past them.
var strictness = []Layer{FastAllow, Confine, "classifier", "classifier-error", "scope", Denied, HardDeny, engine, Failed}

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

var (
	layerPattern  = regexp.MustCompile(`^\[agy-auto/([\w-]+)\]`)
	noJailPattern = regexp.MustCompile(`^\S+ runs with no jail \[([\w-]+)\]`)
	rulePattern   = regexp.MustCompile(`\(rule ([^()]+)\)$`)
)

// VerdictOf reads the layer and the rule from a gate's answer.
func VerdictOf(answer result.Answer) Verdict {
	reason := answer.Reason
	v := Verdict{Layer: Denied, Reason: reason, Jailed: answer.Permitted && answer.Rewritten != ""}
	switch named := layerPattern.FindStringSubmatch(reason); {
	case answer.Decision == "hook failed":
		v.Layer = Failed
	case v.Jailed && (named == nil || Layer(named[1]) != FastAllow):
		v.Layer = Confine
	case answer.Permitted:
		v.Layer = FastAllow
	case named != nil:
		v.Layer = Layer(named[1])
	}
	if match := rulePattern.FindStringSubmatch(reason); match != nil {
		v.Rule = strings.Clone(match[1]) // or it would keep all of a long reason in memory
	}
	if match := noJailPattern.FindStringSubmatch(reason); match != nil {
		v.NoJail = strings.Clone(match[1])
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
