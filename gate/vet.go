package gate

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"agy-auto/gate/confine"
	"agy-auto/gate/effect"
	"agy-auto/gate/hook"
	"agy-auto/gate/policy"
	"agy-auto/gate/rules"
)

// Vet is confine.Vet: it clears a call of git or gh from inside the jail only
// as far as the agent could have taken it by typing it alone.
func Vet(scope *policy.Scope, grant confine.Grant, dir string, argv []string) confine.Clearance {
	words := slices.Clone(argv)
	for i, word := range words {
		var err error
		if words[i], err = syntax.Quote(word, syntax.LangBash); err != nil {
			return confine.Jailed
		}
	}
	t := &trial{
		// The real environment is not consulted: the broker decides what git gets of it.
		Gate:  &Gate{Home: scope.Home, Env: []string{"HOME=" + string(scope.Home)}, Jail: jailHolds},
		call:  hook.Call{Tool: "run_command", Cwd: dir, Args: hook.NewObject(map[string]any{"CommandLine": strings.Join(words, " ")})},
		scope: scope.Policy.Scope(scope.Where), planOnly: grant.ReadOnly,
	}
	if t.analyse() != nil {
		return confine.Jailed
	}
	clearance := needed(t.action.Effects)
	for _, f := range t.findings {
		released := slices.Contains(grant.Released, releaseKey(f)) || f.Outside == "" && slices.Contains(grant.Write, f.Effect.Path)
		// Local git runs in a jail of its own, which settles every doubt about paths and repositories.
		doubt := clearance != confine.Remote && f.Rule.Layer == rules.Confine && (f.Effect.Kind.OnPath() || f.Effect.Kind.OnRepository())
		if !released && !doubt && !f.Effect.Hook && f.Rule != rules.Merge {
			return confine.Jailed
		}
		if doubt && clearance == confine.Changes {
			clearance = confine.Careful
		}
	}
	return clearance
}

// needed returns the least clearance with which a call can work.
func needed(effects []effect.Effect) confine.Clearance {
	clearance := confine.Reads
	for _, e := range effects {
		switch e.Kind {
		case effect.ShowVariable:
			return confine.Jailed // outside, the environment has its secrets
		case effect.ReadRemote, effect.Fetch, effect.Send:
			clearance = confine.Remote
		case effect.ChangeRepository, effect.DiscardWork:
			clearance = max(clearance, confine.Changes)
		}
	}
	return clearance
}
