package gate

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"agy-auto/gate/agy/tools"
	"agy-auto/gate/effect"
	"agy-auto/gate/policy"
	"agy-auto/gate/rules"
	"agy-auto/sandbox"
	"agy-auto/sandbox/grant"
)

// forBroker returns a Grant's Calls and Approved, given a line's effects and the findings that someone has agreed to.
func forBroker(effects []effect.Effect, agreed []rules.Finding) (calls []grant.Call, approved []grant.Finding) {
	for _, e := range effects {
		if e.Call != nil {
			calls = append(calls, *e.Call)
		}
	}
	for _, f := range agreed {
		if key := brokerFinding(f); len(calls) > 0 && !slices.Contains(approved, key) {
			approved = append(approved, key)
		}
	}
	return calls, approved
}

func brokerFinding(f rules.Finding) grant.Finding {
	return grant.Finding{Rule: f.Rule.ID, Effect: f.Effect.Kind.String(), Target: cmp.Or(f.Effect.Host, f.Effect.Path)}
}

// SandboxPolicy is grant.Loader.
func SandboxPolicy(where policy.Where) (*grant.Policy, error) {
	p, err := policy.Load(where)
	if err != nil {
		return nil, err
	}
	scope := p.Scope(where)
	view := scope.Sandbox()
	view.Vet = func(g sandbox.Grant, dir string, argv []string) grant.Clearance { return Vet(scope, g, dir, argv) }
	return view, nil
}

// Vet is grant.Vet: it clears a call of git or gh from inside the jail only
// as far as the agent could have taken it by typing it alone.
func Vet(scope *policy.Scope, g sandbox.Grant, dir string, argv []string) grant.Clearance {
	words := slices.Clone(argv)
	for i, word := range words {
		var err error
		if words[i], err = syntax.Quote(word, syntax.LangBash); err != nil {
			return grant.Jailed
		}
	}
	ev := &evaluation{
		// The real environment is not consulted: the broker decides what git gets of it.
		Gate:  &Gate{Home: scope.Home, Env: []string{"HOME=" + string(scope.Home)}, Jail: usableJail},
		call:  tools.ShellCall(strings.Join(words, " "), dir),
		scope: scope.Policy.Scope(scope.Where), planOnly: g.ReadOnly,
	}
	if ev.analyse() != nil {
		return grant.Jailed
	}
	clearance := needed(ev.action.Effects)
	for _, f := range ev.findings {
		released := slices.ContainsFunc(g.Approved, func(a grant.Finding) bool { return a.Covers(brokerFinding(f)) }) || f.Outside == "" && slices.Contains(g.Write, f.Effect.Path)
		// Local git runs in a jail of its own, which settles every doubt about paths and repositories.
		doubt := clearance != grant.Remote && f.NeedsJail() && (f.Effect.Kind.OnPath() || f.Effect.Kind.OnRepository())
		if !released && !doubt && !f.Effect.Hook && f.Rule != rules.Merge {
			return grant.Jailed
		}
		if doubt && clearance == grant.Changes {
			clearance = grant.ChangesGitDir
		}
	}
	return clearance
}

// needed returns the least clearance with which a call can work.
func needed(effects []effect.Effect) grant.Clearance {
	clearance := grant.Reads
	for _, e := range effects {
		switch e.Kind {
		case effect.ShowVariable:
			return grant.Jailed // outside, the environment has its secrets
		case effect.ReadRemote, effect.Fetch, effect.Send:
			clearance = grant.Remote
		case effect.ChangeRepository, effect.DiscardWork:
			clearance = max(clearance, grant.Changes)
		}
	}
	return clearance
}
