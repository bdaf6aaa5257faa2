package gate

import (
	"fmt"
	"slices"
	"strings"

	"agy-auto/gate/rules"
	"agy-auto/internal/redact"
)

const (
	// quotedWhole is the most bytes of a call and its findings that a denial
	// quotes. Nobody is asked to approve in chat what was not quoted whole.
	quotedWhole = 8000
	// quotedPart is the most bytes of anything else.
	quotedPart = 600
)

// Broken is the verdict on a call that could not be judged.
func Broken(cause error) Verdict {
	return deny(LayerEngine, "", redact.Brief(cause.Error(), quotedPart),
		"Nothing ran. Mend the call if the fault is in it; otherwise tell the user")
}

func deny(layer, rule string, sentences ...string) Verdict {
	return Verdict{Layer: layer, Rule: rule, Reason: reason(layer, rule, sentences...)}
}

// reason is one line, so that a pasted denial never holds an approval on a line of its own.
func reason(layer, rule string, sentences ...string) string {
	parts := []string{"[agy-auto/" + layer + "]"}
	for _, sentence := range sentences {
		if sentence != "" {
			parts = append(parts, strings.TrimSuffix(sentence, ".")+".")
		}
	}
	if rule != "" {
		parts = append(parts, "(rule "+rule+")")
	}
	return strings.Join(parts, " ")
}

// refuse is the hard_deny layer.
func (ev *evaluation) refuse() Verdict {
	f := ev.findings[0]
	ending := "No approval lifts this"
	if ev.unattended() {
		ending += ": carry on without it"
	}
	return deny(rules.HardDeny.String(), f.Rule.ID, "denied: this call "+describe(f), f.Rule.Advice, ending)
}

// hold denies a call that a person can release.
func (ev *evaluation) hold(layer, remark, instruction string) Verdict {
	f, more := ev.findings[0], len(ev.held())-1
	why := "It " + describe(f)
	if more > 0 {
		why += fmt.Sprintf(" (and %d more)", more)
	}
	call, terms := redact.Brief(ev.action.Summary, quotedPart), ""
	switch {
	case ev.unattended():
	case ev.quotable():
		call, terms = quote(ev.action.Summary), ev.terms(more > 0 || redact.Brief(f.Message, quotedPart) != quote(f.Message))
	default:
		terms = "It is too long to quote whole: 'agy-auto approve', with no token, shows all of it and what approval opens"
	}
	return deny(layer, f.Rule.ID, "needs human approval: "+call, instruction, why, redact.Brief(remark, quotedPart), f.Rule.Advice, terms)
}

// quotable reports whether a denial can hold all that a person would be approving.
func (ev *evaluation) quotable() bool {
	size := len(ev.action.Summary)
	for _, f := range ev.held() {
		size += len(f.Short)
	}
	return size <= quotedWhole
}

func quote(s string) string { return redact.Line(redact.Call(s)) }

func describe(f rules.Finding) string {
	what := redact.Brief(f.Message, quotedPart)
	if f.Origin.File != "" {
		what += ", by " + redact.Line(f.Origin.String())
	}
	return what
}

// terms says in plain words what an approval would allow, if need be finding by finding.
func (ev *evaluation) terms(itemised bool) string {
	var opened []string
	seen := map[string]bool{}
	for _, f := range ev.held() {
		if itemised && f.Rule != rules.NoJail && f.Rule != rules.OffTask && !seen[f.Message] {
			seen[f.Message], opened = true, append(opened, quote(f.Short))
		}
	}
	terms := "Approval runs it once" + ev.confinement()
	if len(opened) > 0 {
		terms += ", and with it all of this: it " + strings.Join(opened, "; it ")
	}
	return terms
}

// confinement says what the call's unknown code could do. That can be more than
// the findings say: the jail cannot let a directory be listed and not read.
func (ev *evaluation) confinement() string {
	if !ev.jailed {
		if slices.ContainsFunc(ev.findings, needsJail) {
			return ", with NO jail: its code can do whatever the user can"
		}
		return ""
	}
	grant, words := ev.grant(), ", in the jail"
	switch {
	case ev.exposed != nil:
		words = ", in a jail that leaves those files open"
	case grant.Network:
		words = ", in the file jail"
	}
	if grant.Network {
		words += ", with the network"
	}
	if read := grant.Read[len(ev.exposed):]; len(read) > 0 {
		words += ", where its code can read all of " + listPaths(read)
	}
	if len(grant.Write) > 0 {
		words += ", where its code can change all of " + listPaths(grant.Write)
	}
	return words
}

func listPaths(paths []string) string {
	return quote(strings.Join(slices.Compact(slices.Sorted(slices.Values(paths))), " and "))
}
