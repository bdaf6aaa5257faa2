package gate

import (
	"errors"
	"slices"

	"agy-auto/gate/effect"
	"agy-auto/gate/policy"
	"agy-auto/gate/rules"
	"agy-auto/internal/fspath"
	"agy-auto/sandbox"
	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/plan"
)

// usableJail is Gate.Jail on a real machine.
func usableJail(scope *policy.Scope) (jail.Gaps, error) {
	return sandbox.Gaps(scope.Sandbox(), scope.Where)
}

// exposure is Gate.Exposure on a real machine.
func exposure(scope *policy.Scope) error {
	_, err := sandbox.Usable(scope.Sandbox(), sandbox.Grant{Where: scope.Where})
	return err
}

// jailOffer is the jail that the host and the machine can give a call.
type jailOffer struct {
	// none is set if there is no jail at all.
	none *Exemption
	gaps jail.Gaps
	// exposed are the credentials that the jail cannot hide, once checkHiding has looked.
	exposed []string
	// fault says why there is no jail, or why it exposes them.
	fault string
}

// offer asks once, and only for a call that needs to know.
func (ev *evaluation) offer() *jailOffer {
	if ev.offered != nil {
		return ev.offered
	}
	o := &jailOffer{}
	ev.offered = o
	if o.none, o.fault = ev.hostExemption(); o.none != nil {
		return o
	}
	var err error
	if o.gaps, err = ev.Jail(ev.scope); err != nil {
		o.none, o.fault = NoBackEnd, err.Error()
	}
	return o
}

// checkHiding completes the offer for a call that counts on the jail to hide credentials. That may take a search of the project.
func (ev *evaluation) checkHiding() *jailOffer {
	o := ev.offer()
	if o.fault != "" || !o.gaps.Has(jail.NoExceptions) {
		return o
	}
	err := ev.Exposure(ev.scope)
	if exposed, ok := errors.AsType[*plan.ExposedError](err); ok {
		o.exposed, o.fault = exposed.Paths, err.Error()
	} else if err != nil {
		o.none, o.fault = NoBackEnd, err.Error()
	}
	return o
}

const (
	// quickWalk is how many entries of a tree are worth reading when a jail will hide its credentials anyway.
	quickWalk = 500
	// outsideWalk bounds the search of a tree that is not the project's, and could be the whole machine.
	outsideWalk = 10_000
)

// nearCredentials is rules.Judge.Credentials.
func (ev *evaluation) nearCredentials(e effect.Effect) (files []string, complete bool) {
	dir := e.Path
	if ev.caller != nil && e.Kind == effect.Read {
		return nil, false // This can only lead to CredentialInTree, which vet does not pass on.
	}
	files, complete = plan.Credentials(ev.scope.Sandbox(), dir, quickWalk)
	if complete || ev.checkHiding().fault == "" {
		return files, complete
	}
	if fspath.WithinAny(dir, ev.scope.Projects) {
		return plan.Credentials(ev.scope.Sandbox(), dir, 0)
	}
	return plan.Credentials(ev.scope.Sandbox(), dir, outsideWalk)
}

// confine settles the second part of the decision: a grant, or an exemption.
func (ev *evaluation) confine() {
	offer := ev.offer()
	if ev.action.Unsandboxed {
		ev.add(rules.SandboxBypass, "asks to leave agy's sandbox")
	}
	if ev.findings.needHiding() {
		ev.checkHiding()
	}
	if ev.action.Form.AsksNetwork && offer.none == nil {
		ev.add(rules.NetworkRequest, "asks for the network")
	}
	matters := func(rel string) bool { return !fspath.Disposable(rel) }
	if offer.none == nil && slices.ContainsFunc(movedToTemp(ev.action, ev.judge), matters) {
		ev.add(rules.MoveToTemp, "moves files of the project to a temporary directory, where they are lost when the jail ends")
	}
	if offer.fault != "" {
		ev.holdUnconfinable(offer)
	}
	if ev.exemption = offer.none; ev.exemption != nil {
		return
	}
	if ev.dryRun() {
		ev.exemption = DryRun
		return
	}
	g, beyond := ev.grant()
	if ev.exemption = ev.lineExemption(beyond != nil); ev.exemption == nil {
		ev.jailed = &g
		rules.Uncontain(ev.findings, ev.letsThrough)
		adviser{ev.action, ev.findings, ev.judge, ev.lasting(), ev.jailReach()}.advise(&g, beyond)
	}
}

// saveToolSettings completes the grant of a line that runs code, once that line is let through.
func (ev *evaluation) saveToolSettings() (err error) {
	if ev.live && ev.action.RunsCode() {
		ev.jailed.ToolSettings, err = sandbox.SaveToolSettings(ev.scope.Sandbox(), *ev.jailed, ev.Env)
	}
	return err
}

// letsThrough reports whether the line's jail is open to what was found in a script. The grant is not widened for it.
func (ev *evaluation) letsThrough(f rules.Finding) bool {
	g, e := ev.jailed, f.Effect
	switch {
	case !e.Scripted:
		return false
	case e.Kind == effect.Fetch || e.Kind == effect.Send || e.Kind == effect.Install || e.Kind == effect.Publish:
		return (g.Network || ev.judge.PolicyOpens(e.Host)) && !leavesNetworkShut(e, nil)
	case !e.Kind.OnPath() || fspath.Within(e.Path, ev.scope.Temp):
		return false
	}
	return fspath.WithinAny(e.Path, g.Write) || !e.Kind.Changes() && fspath.WithinAny(e.Path, g.Read)
}

// holdUnconfinable leaves to a person whatever counts on more of a jail than is on offer.
func (ev *evaluation) holdUnconfinable(offer *jailOffer) {
	if offer.none != nil && ev.findings.has(rules.SandboxBypass) {
		ev.add(rules.NoSandbox, "asks to leave agy's sandbox, and no jail holds: "+offer.fault)
	}
	i := slices.IndexFunc(ev.findings, func(f rules.Finding) bool { return offer.none != nil && f.NeedsJail() || needsHiding(f) })
	switch {
	case i >= 0:
		ev.add(rules.NoJail, ev.findings[i].Message+", and no jail holds: "+offer.fault)
	case offer.none != nil && ev.action.Computed():
		ev.add(rules.NoJail, "is not a literal line, and no jail holds: "+offer.fault)
	}
	if offer.none != nil && !ev.judge.Off(rules.NoJail) {
		rules.Uncontain(ev.findings, func(rules.Finding) bool { return true })
	}
}
