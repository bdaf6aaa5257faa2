package gate

import (
	"slices"

	"agy-auto/gate/rules"
	"agy-auto/internal/auditlog"
	"agy-auto/sandbox"
	"agy-auto/sandbox/grant"
)

// Decision has two independent parts: who must agree to a call, and how it is confined once they have.
type Decision struct {
	Authority rules.Authority
	// Unless the call is forbidden, exactly one of Grant and Exemption is set.
	Grant     *sandbox.Grant
	Exemption *Exemption
	// Findings come most restrictive first.
	Findings []rules.Finding
}

// Record is the decision as logs and `check --json` hold it.
func (d Decision) Record() auditlog.Decision {
	record := auditlog.Decision{Authority: d.Authority.String()}
	if g := d.Grant; g != nil {
		record.Jail = &auditlog.Jail{Network: g.Network, ReadOnly: g.Access == grant.PlanOnly, Read: g.Read, Write: g.Write}
	}
	if d.Exemption != nil {
		record.NoJail = d.Exemption.ID
	}
	return record
}

// decision is where the evaluation stands.
func (ev *evaluation) decision() Decision {
	d := Decision{Authority: ev.authority(), Findings: ev.findings}
	if d.Authority != rules.Forbidden {
		d.Grant, d.Exemption = ev.jailed, ev.exemption
	}
	return d
}

// authority is that of the most restrictive finding.
func (ev *evaluation) authority() rules.Authority {
	if len(ev.findings) == 0 || ev.listed() {
		return rules.Nobody
	}
	return ev.findings[0].Authority()
}

// listed reports whether [fast_allow] commands stands in for the model that the call would need.
func (ev *evaluation) listed() bool {
	return len(ev.findings) > 0 && ev.findings[0].Authority() == rules.Model &&
		ev.action.Normalised != "" && slices.Contains(ev.scope.Policy.FastAllow.Commands, ev.action.Normalised)
}

// agreed returns the findings that someone has agreed to, or that the policy has switched off, if the call is to run.
func (ev *evaluation) agreed() findings { return slices.Concat(ev.findings.held(), ev.waived) }

// add records a finding about the call as a whole.
func (ev *evaluation) add(rule *rules.Rule, message string) {
	ev.keep(ev.judge.Finding(rule, message))
}

// keep records findings. Those of rules that are switched off hold nothing back, and are kept apart for the grant.
func (ev *evaluation) keep(findings ...rules.Finding) {
	for _, f := range findings {
		if f.Status == rules.Waived {
			ev.waived = append(ev.waived, f)
		} else {
			ev.findings = append(ev.findings, f)
		}
	}
	rules.Sort(ev.findings)
}
