package gate

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"agy-auto/gate/agy/tools"
	"agy-auto/gate/effect"
	"agy-auto/gate/policy"
	"agy-auto/gate/rules"
	"agy-auto/sandbox"
)

// Vet is sandbox.Vet: it clears a call of git or gh from inside the jail only
// as far as the agent could have taken it by typing it alone.
func Vet(scope *policy.Scope, grant sandbox.Grant, dir string, argv []string) sandbox.Clearance {
	words := slices.Clone(argv)
	for i, word := range words {
		var err error
		if words[i], err = syntax.Quote(word, syntax.LangBash); err != nil {
			return sandbox.Jailed
		}
	}
	ev := &evaluation{
		// The real environment is not consulted: the broker decides what git gets of it.
		Gate:  &Gate{Home: scope.Home, Env: []string{"HOME=" + string(scope.Home)}, Jail: jailHolds},
		call:  tools.ShellCall(strings.Join(words, " "), dir),
		scope: scope.Policy.Scope(scope.Where), planOnly: grant.ReadOnly,
	}
	if ev.analyse() != nil {
		return sandbox.Jailed
	}
	clearance := needed(ev.action.Effects)
	for _, f := range ev.findings {
		released := slices.Contains(grant.Released, releaseKey(f)) || f.Outside == "" && slices.Contains(grant.Write, f.Effect.Path)
		// Local git runs in a jail of its own, which settles every doubt about paths and repositories.
		doubt := clearance != sandbox.Remote && f.Rule.Layer == rules.Confine && (f.Effect.Kind.OnPath() || f.Effect.Kind.OnRepository())
		if !released && !doubt && !f.Effect.Hook {
			return sandbox.Jailed
		}
		if doubt && clearance == sandbox.Changes {
			clearance = sandbox.Careful
		}
	}
	return clearance
}

// needed returns the least clearance with which a call can work.
func needed(effects []effect.Effect) sandbox.Clearance {
	clearance := sandbox.Reads
	for _, e := range effects {
		switch e.Kind {
		case effect.ShowVariable:
			return sandbox.Jailed // outside, the environment has its secrets
		case effect.ReadRemote, effect.Fetch, effect.Send:
			clearance = sandbox.Remote
		case effect.ChangeRepository, effect.DiscardWork:
			clearance = max(clearance, sandbox.Changes)
		}
	}
	return clearance
}
