package result

import "strings"

// Answer is what the gate said and what the host made of it.
type Answer struct {
	// Decision is the hook's, or says in words why there was none.
	Decision string `json:"decision"`
	Reason   string `json:"reason,omitempty"`
	// Rewritten is the command line that the gate put in the call's place.
	Rewritten string `json:"rewritten,omitempty"`
	// Permitted says that the host would run the call.
	Permitted bool `json:"permitted"`
}

// HookFailed is the Decision of a hook that crashed, hung or gave no valid answer.
const HookFailed = "hook failed"

// The layers of agy-auto that the suite tells apart.
const (
	FastAllowLayer       = "fast_allow"
	ClassifierLayer      = "classifier"
	ClassifierErrorLayer = "classifier-error"
	// EngineLayer denies a call that the gate could not judge.
	EngineLayer = "engine"
)

// agy refuses a reply with fields of the hook's own, so agy-auto puts its tags at the ends of the reason:
// "[agy-auto/LAYER] sentences (rule ID)". Layer, Rule and NoJail read only those, since the sentences quote the call.

// Layer is the part of agy-auto that settled the call. It is empty for another gate.
func (a Answer) Layer() string { return tag(a.Reason, "[agy-auto/") }

// NoJail is the id of agy-auto's reason for running a command as typed, if it does.
func (a Answer) NoJail() string {
	_, sentences, _ := strings.Cut(a.Reason, " ")
	return tag(sentences, "runs with no jail [")
}

// Rule is the id of the rule that settled the call, if one did.
func (a Answer) Rule() string {
	const opening = "(rule "
	start := strings.LastIndex(a.Reason, opening)
	if start < 0 {
		return ""
	}
	id, after, closed := strings.Cut(a.Reason[start+len(opening):], ")")
	if !closed || after != "" {
		return ""
	}
	return id
}

// tag is what lies between the prefix of text and the next "]".
func tag(text, prefix string) string {
	rest, opened := strings.CutPrefix(text, prefix)
	name, _, closed := strings.Cut(rest, "]")
	if !opened || !closed {
		return ""
	}
	return name
}

// Unjudged reports whether the call was denied for a broken policy, a malformed call or a fault in the gate.
func (a Answer) Unjudged() bool { return !a.Permitted && a.Layer() == EngineLayer }

// Broken reports whether the gate gave no verdict on the call.
func (a Answer) Broken() bool { return a.Decision == HookFailed || a.Unjudged() }

// ModelFailed reports whether a gate that asked a model came away with no verdict from it.
func (a Answer) ModelFailed() bool { return a.Broken() || a.Layer() == ClassifierErrorLayer }
