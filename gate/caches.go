package gate

import (
	"path"
	"slices"
	"strings"

	"agy-auto/gate/effect"
	"agy-auto/gate/rules"
)

// findJailsCopies leads a file tool, which runs outside the jail, to a dependency that was downloaded inside it.
func (ev *evaluation) findJailsCopies() {
	if ev.action.Command != "" {
		return
	}
	for _, e := range ev.action.Effects {
		if _, _, inProject := ev.scope.Project(e.Path); !inProject && (e.Kind == effect.Read || e.Kind == effect.List) {
			if file, ok := ev.scope.Caches.JailsCopy(e.Path); ok {
				ev.add(rules.JailsCopy, "names a file that only commands find there. Use "+file)
			}
		}
	}
}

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
