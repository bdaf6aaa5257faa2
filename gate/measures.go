package gate

import (
	"slices"
	"strings"

	"agy-auto/gate/effect"
	"agy-auto/sandbox/grant"
)

// measures is Grant.Measures: the credentials that the line names, and the directories of which it shows more than names.
func (ev *evaluation) measures() (paths []string) {
	const most = 20
	sizes, isCredential := false, ev.scope.Sandbox().Paths.Credential
	for _, e := range ev.action.Effects {
		switch {
		case e.Kind == effect.Invoke:
			sizes = showsMetadata(e)
		case e.Kind != effect.List || e.Path == "" || e.Program == effect.Glob:
		case !isCredential(e.Path) && (!sizes || !isDir(e.Path)):
		case e.Extent == effect.Exact:
			paths = append(paths, e.Path)
		default:
			paths = append(paths, e.Path+grant.Beneath)
		}
	}
	if paths = slices.Compact(slices.Sorted(slices.Values(paths))); len(paths) > most {
		return []string{grant.Beneath} // The line must stay short.
	}
	return paths
}

// showsMetadata reports whether an Invoke starts a program that prints, or selects by, the size, mode or times of a directory's files.
func showsMetadata(e effect.Effect) bool {
	if len(e.Argv) == 0 {
		return false
	}
	switch e.Argv[0] {
	case "du", "stat":
		return true
	case "ls", "tree":
		return slices.ContainsFunc(e.Argv, func(arg string) bool {
			return strings.HasPrefix(arg, "-") && strings.ContainsAny(arg, "lsSghnopt")
		})
	case "find":
		return slices.ContainsFunc(e.Argv, func(arg string) bool {
			return slices.Contains([]string{"-empty", "-size", "-perm", "-ls", "-printf", "-newer", "-mtime", "-mmin"}, arg)
		})
	}
	return false
}
