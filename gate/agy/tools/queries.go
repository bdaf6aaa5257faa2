package tools

import (
	"slices"

	"agy-auto/gate/effect"
)

// Any reports whether one of the action's effects matches.
func (a *Action) Any(matches func(effect.Effect) bool) bool {
	return slices.ContainsFunc(a.Effects, matches)
}

// Has reports whether the action has an effect of one of these kinds.
func (a *Action) Has(kinds ...effect.Kind) bool {
	return a.Any(func(e effect.Effect) bool { return slices.Contains(kinds, e.Kind) })
}

// RunsCode reports whether it runs anything that the gate cannot see into.
func (a *Action) RunsCode() bool { return a.Has(effect.Run, effect.Eval, effect.Install) }

// Invokes reports whether the line itself, and not only a script of its, starts one of the programs.
func (a *Action) Invokes(programs ...string) bool {
	return a.Any(func(e effect.Effect) bool {
		return e.Kind == effect.Invoke && !e.Scripted && slices.Contains(programs, e.Argv[0])
	})
}

// InvokesOnly reports whether it starts no program that is in none of the lists.
func (a *Action) InvokesOnly(lists ...[]string) bool {
	programs := slices.Concat(lists...)
	return !a.Any(func(e effect.Effect) bool { return e.Kind == effect.Invoke && !slices.Contains(programs, e.Argv[0]) })
}

// NamesTemp reports whether it uses $TMPDIR.
func (a *Action) NamesTemp() bool { return slices.Contains(a.Form.Expands, "TMPDIR") }

// Computed reports whether it is a command line that is not literal, so that the gate's reading of it may not hold.
func (a *Action) Computed() bool { return a.Command != "" && !a.Form.Literal }
