package gate

import (
	"slices"
	"strings"

	"agy-auto/gate/effect"
	"agy-auto/internal/fspath"
	"agy-auto/sandbox/grant"
)

// mostPaths keeps the rewritten line short.
const mostPaths = 20

// measures is Grant.Measures: the credentials that the line names, and the directories of which it shows more than names.
// The jail sees for itself which masks are opened, but the kernel raises no event for a look at a file's size.
func (ev *evaluation) measures() (paths []string) {
	sizes, isCredential := false, ev.scope.Sandbox().Paths.Credential
	for _, e := range ev.action.Effects {
		switch {
		case e.Kind == effect.Invoke:
			sizes = showsMetadata(e)
		case e.Kind != effect.List || e.Path == "" || e.Program == effect.Glob:
		case !isCredential(e.Path) && (!sizes || !fspath.IsRealDir(e.Path)):
		case e.Extent == effect.Exact:
			paths = append(paths, e.Path)
		default:
			paths = append(paths, e.Path+grant.Beneath)
		}
	}
	if paths = slices.Compact(slices.Sorted(slices.Values(paths))); len(paths) > mostPaths {
		return []string{grant.Beneath}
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

// copiers make a file from what they read.
var copiers = []string{"cp", "mv", "install", "ditto", "rsync", "scp", "tar", "bsdtar", "zip", "7z", "7za", "7zz", "cpio", "pax"}

// copies returns Grant.Copies and Grant.Searches.
func (ev *evaluation) copies() (paths []string, searches bool) {
	for _, e := range ev.action.Effects {
		switch {
		case e.Kind != effect.Read || e.Path == "":
		case !slices.Contains(copiers, e.Program):
			searches = searches || e.Extent != effect.Exact
		case fspath.IsRealDir(e.Path) && e.Extent != effect.Exact || ev.scope.Sandbox().Paths.Credential(e.Path):
			paths = append(paths, e.Path)
		}
	}
	if paths = slices.Compact(slices.Sorted(slices.Values(paths))); len(paths) > mostPaths {
		return []string{"/"}, searches
	}
	return paths, searches
}
