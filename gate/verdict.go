package gate

import (
	"slices"
	"strings"

	"agy-auto/gate/effect"

	"agy-auto/gate/rules"
	"agy-auto/internal/redact"
)

// Verdict is what the gate makes of a call.
type Verdict struct {
	Allow bool
	// Layer names what decided: a rule's layer, or one of the constants below.
	Layer rules.Layer
	// Rule is the id of the rule that decided, if one did.
	Rule string
	// Reason is one line for the agent. A tool call that no rule objects to has none.
	Reason string
	// Rewrite, if set, must run in the command's place.
	Rewrite string
	// DryRun marks a verdict that the policy's mode says to log and not enforce.
	DryRun bool

	Decision Decision
	Effects  []effect.Effect

	// sentences make up Reason.
	sentences []string
}

// The layers of a verdict that no rule has.
const (
	LayerApproval        rules.Layer = "approval"
	LayerClassifierError rules.Layer = "classifier-error"
	LayerEngine          rules.Layer = "engine"
)

// Broken is the verdict on a call that could not be judged.
func Broken(cause error) Verdict {
	return deny(LayerEngine, "", redact.Brief(cause.Error(), quotedPart),
		"Nothing ran. Mend the call if the fault is in it; otherwise tell the user")
}

func deny(layer rules.Layer, rule string, sentences ...string) Verdict {
	v := Verdict{Layer: layer, Rule: rule, Decision: Decision{Authority: rules.Forbidden}}
	return v.saying(sentences...)
}

// saying adds sentences to the reason. The reason is one line, so that a pasted denial never holds an approval on a line of its own.
func (v Verdict) saying(sentences ...string) Verdict {
	v.sentences = slices.Concat(v.sentences, sentences)
	parts := []string{"[agy-auto/" + string(v.Layer) + "]"}
	for _, sentence := range v.sentences {
		if sentence != "" {
			parts = append(parts, strings.TrimSuffix(sentence, ".")+".")
		}
	}
	if v.Rule != "" {
		parts = append(parts, "(rule "+v.Rule+")")
	}
	v.Reason = strings.Join(parts, " ")
	return v
}
