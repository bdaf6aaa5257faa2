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

func deny(layer rules.Layer, rule string, sentences ...string) Verdict {
	v := Verdict{Layer: layer, Rule: rule, Decision: Decision{Authority: rules.Forbidden}}
	return v.saying(sentences...)
}

// saying adds sentences to the reason. That is one line, so that a pasted denial never holds an approval on a line of its own.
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

// refuse is the hard_deny layer.
func (ev *evaluation) refuse() Verdict {
	f := ev.findings[0]
	ending := "No approval lifts this"
	if ev.unattended() {
		ending += ": carry on without it"
	}
	return deny(rules.HardDeny, f.Rule.ID, "denied: this call "+ev.describe(f), ev.managedNote(f), f.Rule.Advice, ending)
}

// hold denies a call that a person can release.
func (ev *evaluation) hold(layer rules.Layer, remark, instruction string) Verdict {
	f, more := ev.findings[0], len(ev.distinct())-1
	why := "It " + ev.describe(f)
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
	return deny(layer, f.Rule.ID, "needs human approval: "+call, ev.ownTemp(f), instruction, why, ev.managedNote(f),
		redact.Brief(remark, quotedPart), f.Rule.Advice, terms)
}

// distinct returns the held findings, less those that would read the same.
func (ev *evaluation) distinct() []rules.Finding {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(ev.held()), func(f rules.Finding) bool {
		again := seen[f.Short]
		seen[f.Short] = true
		return again
	})
}

// quotable reports whether a denial can hold all that a person would be approving.
func (ev *evaluation) quotable() bool {
	size := len(ev.action.Summary)
	for _, f := range ev.distinct() {
		size += len(f.Short)
	}
	return size <= quotedWhole
}

func quote(s string) string { return redact.Line(redact.Call(s)) }

func (ev *evaluation) describe(f rules.Finding) string {
	what := redact.Brief(f.Message, quotedPart)
	if ev.scope.Policy.IsManaged(f.Origin) {
		what += ", by the managed policy, " + redact.Line(f.Origin.String())
	} else if f.Origin.File != "" {
		what += ", by " + redact.Line(f.Origin.String())
	}
	return what
}

// terms says in plain words what an approval would allow, if need be finding by finding.
func (ev *evaluation) terms(itemised bool) string {
	var opened []string
	for _, f := range ev.distinct() {
		if itemised && f.Rule != rules.NoJail && f.Rule != rules.OffTask {
			opened = append(opened, quote(f.Short))
		}
	}
	terms := "Approval runs it once" + ev.confinement()
	if len(opened) > 0 {
		terms += ", and with it all of this: it " + strings.Join(opened, "; it ")
	}
	return terms
}

// confinement puts the second part of the decision in words. A grant can be more than
// the findings say: the jail cannot let a directory be listed and not read.
func (ev *evaluation) confinement() string {
	g := ev.jailed
	switch {
	case ev.exemption == DryRun || ev.exemption == NotACommand && !needsJail(ev.findings):
		return ""
	case g == nil && needsJail(ev.findings):
		return ", with NO jail: its code can do whatever the user can"
	case ev.exemption == NotGrantable && ev.namesSwappable() && ev.jailBusy():
		return ", with no jail, while the agent's background jobs can swap any file of the project that it names for a link"
	case g == nil:
		return ", with no jail, since " + ev.exemption.About
	}
	words, read := ", in the jail", g.Read
	switch exposed := ev.offer().exposed; {
	case exposed != nil && !g.KnownPrograms:
		words, read = ", in a jail that leaves those files open", read[len(exposed):]
	case g.Network:
		words = ", in the file jail"
	}
	if g.Network {
		words += ", with the network"
	} else if g.Installs {
		words += ", which can only download from package registries"
	}
	if len(read) > 0 {
		words += ", where its code can read all of " + listPaths(read)
	}
	if len(g.Write) > 0 {
		words += ", where its code can change all of " + listPaths(g.Write)
	}
	return words + brokerTerms(ev.held())
}

func listPaths(paths []string) string {
	return quote(strings.Join(slices.Compact(slices.Sorted(slices.Values(paths))), " and "))
}
