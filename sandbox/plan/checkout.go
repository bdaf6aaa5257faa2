package plan

import (
	"path"
	"slices"

	"agy-auto/internal/agy"
	"agy-auto/internal/fspath"
)

// IsCustomisationDir reports whether agy looks for rules, hooks and plugins in a directory of this name.
func IsCustomisationDir(file string) bool {
	return slices.Contains(agy.CustomisationDirs, fspath.Fold(path.Base(file)))
}

// ComesWithBranch reports whether a checkout may change a guarded path. A branch's own rules, CI files and
// policy come and go with it; the hooks, plugins and MCP servers that agy would run do not, nor does
// git's configuration, which would lose its read-only mount.
func (p *Plan) ComesWithBranch(file string) bool {
	if slices.ContainsFunc(p.Policy.GitIncludes, func(included string) bool { return fspath.Fold(included) == fspath.Fold(file) }) {
		return false
	}
	isPolicy := IsCustomisationDir(path.Dir(file)) && path.Base(file) == agy.PolicyName && file != p.Grant.Where.Extra
	return !p.Policy.Paths.GateFile(file) || IsCustomisationDir(file) || isPolicy
}

// LeadsToGitFile reports whether the user's git passes a path on its way to a hook or an included file.
func (p *Plan) LeadsToGitFile(file string) bool {
	beneath := func(obeyed string) bool { return fspath.Within(fspath.Fold(obeyed), fspath.Fold(file)) }
	return slices.ContainsFunc(p.Policy.GitHooks, beneath) || slices.ContainsFunc(p.Policy.GitIncludes, beneath)
}

// AgyDirs lists the customisation directories of a work tree, present or not.
func (p *Plan) AgyDirs(tree string) []string {
	dirs := slices.Clone(p.Found.Guarded)
	for _, root := range append([]string{tree}, p.Grant.Where.Projects...) {
		for _, name := range agy.CustomisationDirs {
			dirs = append(dirs, root+"/"+name)
		}
	}
	dirs = slices.DeleteFunc(dirs, func(dir string) bool { return !IsCustomisationDir(dir) || !fspath.Within(dir, tree) })
	return slices.Compact(slices.Sorted(slices.Values(dirs)))
}
