package gate

import (
	"fmt"
	"slices"
	"strings"

	"agy-auto/gate/agy/tools"
	"agy-auto/gate/policy"
	"agy-auto/gate/rules"
	"agy-auto/internal/redact"
	"agy-auto/sandbox"
)

const (
	// quotedWhole is the most bytes of a call and its findings that a denial
	// quotes. Nobody is asked to approve in chat what was not quoted whole.
	quotedWhole = 8000
	// quotedPart is the most bytes of anything else.
	quotedPart = 600
)

// denial words a decision for the agent, and for the person who may overrule it.
type denial struct {
	tool     string
	action   *tools.Action
	findings findings
	// grant or exemption is how the call would run once it is approved.
	grant     *sandbox.Grant
	exemption *Exemption

	scope      *policy.Scope
	judge      *rules.Judge
	offer      *jailOffer
	reach      jailReach
	unattended bool
}

func (ev *evaluation) denial() denial {
	return denial{
		tool: ev.call.Tool, action: ev.action, findings: ev.findings, grant: ev.jailed, exemption: ev.exemption,
		scope: ev.scope, judge: ev.judge, offer: ev.offer(), reach: ev.jailReach(), unattended: ev.unattended(),
	}
}

// refuse is the hard_deny layer.
func (d denial) refuse() Verdict {
	f := d.findings[0]
	ending := "No approval lifts this"
	if d.unattended {
		ending += ": carry on without it"
	}
	return deny(rules.HardDeny, f.Rule.ID, "denied: this call "+d.describe(f), d.managedNote(f), f.Rule.Advice, ending)
}

// hold denies a call that a person can release.
func (d denial) hold(layer rules.Layer, remark, instruction string) Verdict {
	f, more := d.findings[0], len(d.findings.held().distinct())-1
	why := "It " + d.describe(f)
	if more > 0 {
		why += fmt.Sprintf(" (and %d more)", more)
	}
	call, terms := redact.Brief(d.action.Summary, quotedPart), ""
	switch {
	case d.unattended:
	case d.quotable():
		call, terms = quote(d.action.Summary), d.terms(more > 0 || redact.Brief(f.Message, quotedPart) != quote(f.Message))
	default:
		terms = "It is too long to quote whole: 'agy-auto approve', with no token, shows all of it and what approval opens"
	}
	return deny(layer, f.Rule.ID, "needs human approval: "+call, d.ownTemp(f), instruction, why, d.managedNote(f),
		redact.Brief(remark, quotedPart), f.Rule.Advice, terms)
}

// quotable reports whether a denial can hold all that a person would be approving.
func (d denial) quotable() bool {
	size := len(d.action.Summary)
	for _, f := range d.findings.held().distinct() {
		size += len(f.Short)
	}
	return size <= quotedWhole
}

func quote(s string) string { return redact.Line(redact.Call(s)) }

func (d denial) describe(f rules.Finding) string {
	what := redact.Brief(f.Message, quotedPart)
	if d.scope.Policy.IsManaged(f.Origin) {
		what += ", by the managed policy, " + redact.Line(f.Origin.String())
	} else if f.Origin.File != "" {
		what += ", by " + redact.Line(f.Origin.String())
	}
	return what
}

// terms says in plain words what an approval would allow, if need be finding by finding.
func (d denial) terms(itemised bool) string {
	var opened []string
	for _, f := range d.findings.held().distinct() {
		if itemised && f.Rule != rules.NoJail && f.Rule != rules.OffTask {
			opened = append(opened, quote(f.Short))
		}
	}
	terms := "Approval runs it once" + d.confinement()
	if len(opened) > 0 {
		terms += ", and with it all of this: it " + strings.Join(opened, "; it ")
	}
	return terms
}

// confinement puts the second part of the decision in words. A grant can be more than
// the findings say: the jail cannot let a directory be listed and not read.
func (d denial) confinement() string {
	g := d.grant
	switch {
	case d.exemption == DryRun || d.exemption == NotACommand && !d.findings.needJail():
		return ""
	case g == nil && d.findings.needJail():
		return ", with NO jail: its code can do whatever the user can"
	case d.exemption == NotGrantable && d.reach.canRedirect(d.action) && d.reach.busy():
		return ", with no jail, while the agent's background jobs can swap any file of the project that it names for a link"
	case g == nil:
		return ", with no jail, since " + d.exemption.About
	}
	words, read := ", in the jail", g.Read
	switch exposed := d.offer.exposed; {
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
	return words + brokerTerms(d.findings.held())
}

func listPaths(paths []string) string {
	return quote(strings.Join(slices.Compact(slices.Sorted(slices.Values(paths))), " and "))
}

// ownTemp leads a call that was denied a path in the machine's /tmp to the agent's own temporary directory.
func (d denial) ownTemp(f rules.Finding) string {
	rest, ok := strings.CutPrefix(f.Outside, tmp)
	if !ok || !d.judge.Temporary(f.Outside) {
		return ""
	}
	const why = " instead, unless you mean the user's files: /tmp here is the machine's, and your own needs no approval"
	rest = redact.Brief(rest, quotedPart)
	switch d.offer.none {
	case nil:
		return "Use $TMPDIR" + rest + why
	case NotACommand:
		return "Use " + d.scope.Temp + rest + why + ". Commands know that path as $TMPDIR" + rest
	}
	return ""
}

// managedNote says that the managed policy has overruled a setting which might have let the call through, or would overrule one.
func (d denial) managedNote(f rules.Finding) string {
	p := d.scope.Policy
	if p.Managed == nil || p.IsManaged(f.Origin) {
		return ""
	}
	var opener string
	if addition, narrow := d.ruleFor(f); narrow {
		opener = addition.Table + "." + addition.Key
	}
	for _, s := range p.Settings {
		if s.Overruled != nil && (s.Key == "mode" || s.Key == opener || s.Key == "rules.off" && s.Value == f.Rule.ID) {
			return quote(fmt.Sprintf("The managed policy (%s) overrules %s = %q in %s", s.Overruled.Origin, s.Key, s.Value, s.Origin))
		}
	}
	if f.Authority() == rules.Forbidden {
		opener = policy.RuleSwitch(f.Rule.ID)
	}
	lock, locked := p.Managed.Locked(opener)
	if !locked || opener == "" || f.Rule.Fixed || f.Origin.File != "" {
		return ""
	}
	return quote(fmt.Sprintf("The managed policy (%s) keeps the user's own settings from opening this", lock.Origin))
}
