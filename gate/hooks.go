package gate

import (
	"path"
	"slices"

	"agy-auto/gate/effect"
	"agy-auto/sandbox/cache"
)

var hookInstallers = []string{"husky", "lefthook", "simple-git-hooks", "pre-commit", "pre_commit", "prek"}

// installsHooks reports whether an effect names a hook installer, or is an install whose prepare script may run one.
func installsHooks(e effect.Effect) bool {
	if e.Kind != effect.Invoke {
		return false
	}
	return path.Base(e.Argv[0]) != "uv" && managesPackages([]effect.Effect{e}) ||
		slices.ContainsFunc(e.Argv, func(word string) bool { return slices.Contains(hookInstallers, path.Base(word)) })
}

// jailHooks returns the effect of the hooks that only the jail has, which the analysis cannot find in the repository.
func (ev *evaluation) jailHooks(effects []effect.Effect) []effect.Effect {
	i := slices.IndexFunc(effects, func(e effect.Effect) bool { return e.Kind == effect.ChangeRepository })
	if i < 0 || !cache.DirOf(ev.scope.Home, ev.scope.Projects).HasHooks() {
		return nil
	}
	e := effects[i]
	return []effect.Effect{{Kind: effect.Run, Hook: true, Program: e.Program, Dir: e.Dir, Detail: e.Detail + " may run a hook"}}
}
