package gate

import (
	"slices"

	"agy-auto/gate/effect"
	"agy-auto/gate/policy"
	"agy-auto/gate/rules"
	"agy-auto/sandbox"
)

// holdToManaged forbids a call whose approval would open what the managed policy closes.
func (ev *evaluation) holdToManaged() {
	if ev.scope.Policy.Managed == nil {
		return
	}
	if what, origin := ev.oversteps(); what != "" {
		f := ev.judge.Finding(rules.Managed, what)
		f.Origin = origin
		ev.keep(f)
	}
}

func (ev *evaluation) oversteps() (what string, origin policy.Origin) {
	for _, f := range ev.agreed() {
		switch {
		case f.Rule == rules.CredentialChange:
			for _, file := range append([]string{f.Effect.Path}, f.Credentials...) {
				if origin, ok := ev.scope.Locked.ListedCredential(file); ok {
					return f.Message, origin
				}
			}
		case f.Rule == rules.NoJail && f.Status != rules.Waived && ev.offer().none != nil:
			// With no jail, nothing would keep the call from all that the policy denies.
			p := ev.scope.Policy
			if lock, ok := p.Managed.Locked("confine.backend"); ok && p.Confine.Backend != "none" {
				return f.Message + "; it may run only in a jail", lock.Origin
			}
		}
	}
	if ev.exemption == NotACommand {
		return "", policy.Origin{}
	}
	g := ev.jailed
	if g == nil { // The line would have all that a jail must be opened for, and more.
		g = &sandbox.Grant{Network: slices.ContainsFunc(ev.agreed(), ev.needsNetwork)}
	}
	return ev.scope.Locked.Refusal(g)
}

func (ev *evaluation) needsNetwork(f rules.Finding) bool {
	kind := f.Effect.Kind
	return (kind == effect.Fetch || kind == effect.Send || kind == effect.Install) && !leavesNetworkShut(f.Effect, ev.action.Effects)
}

// personLeavesJail reports whether a person's word lets a line out of the jail though the gate's reading of it may not hold.
func (ev *evaluation) personLeavesJail() bool {
	return ev.authority() == rules.Person && ev.scope.Policy.Managed == nil
}
