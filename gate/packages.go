package gate

import (
	"path"
	"slices"
	"strings"

	"agy-auto/gate/policy"
	"agy-auto/sandbox/cache"

	"agy-auto/gate/effect"
)

// packageManagers write a workspace's lock file and its members' dependencies, with one of the installVerbs or with no argument.
var (
	packageManagers = []string{"npm", "pnpm", "yarn", "bun", "uv", "corepack"}
	installVerbs    = []string{
		"install", "i", "ci", "clean-install", "install-test", "it", "add", "remove", "rm", "uninstall", "un", "update", "up", "upgrade",
		"dedupe", "prune", "rebuild", "fix", "prepare", "sync", "lock",
	}
)

// managesPackages is a Grant's ManagesPackages.
func managesPackages(effects []effect.Effect) bool {
	return slices.ContainsFunc(effects, func(e effect.Effect) bool {
		if e.Kind != effect.Invoke || !slices.Contains(packageManagers, path.Base(e.Argv[0])) {
			return false
		}
		words := slices.DeleteFunc(slices.Clone(e.Argv[1:]), func(arg string) bool { return strings.HasPrefix(arg, "-") })
		return len(words) == 0 || path.Base(e.Argv[0]) == "uv" && words[0] == "run" ||
			slices.ContainsFunc(words, func(word string) bool { return slices.Contains(installVerbs, word) })
	})
}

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
func jailHooks(effects []effect.Effect, where policy.Where) []effect.Effect {
	i := slices.IndexFunc(effects, func(e effect.Effect) bool { return e.Kind == effect.ChangeRepository })
	if i < 0 || !cache.DirOf(where.Home, where.Projects).HasHooks() {
		return nil
	}
	e := effects[i]
	return []effect.Effect{{Kind: effect.Run, Hook: true, Program: e.Program, Dir: e.Dir, Detail: e.Detail + " may run a hook"}}
}
