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
// policy come and go with it; the hooks, plugins and MCP servers that agy would run do not.
func (p *Plan) ComesWithBranch(file string) bool {
	isPolicy := IsCustomisationDir(path.Dir(file)) && path.Base(file) == agy.PolicyName && file != p.Grant.Where.Extra
	return !p.Policy.Paths.GateFile(file) || IsCustomisationDir(file) || isPolicy
}

// Extensions lists the paths in a work tree, present or not, from which agy would load something to run.
func (p *Plan) Extensions(tree string) (files []string) {
	dirs := slices.DeleteFunc(slices.Clone(p.Found.Guarded), func(file string) bool { return !IsCustomisationDir(file) })
	for _, root := range append([]string{tree}, p.Grant.Where.Projects...) {
		for _, name := range agy.CustomisationDirs {
			dirs = append(dirs, root+"/"+name)
		}
	}
	slices.Sort(dirs)
	for _, dir := range slices.Compact(dirs) {
		for _, name := range agy.Extensions {
			if fspath.Within(dir, tree) {
				files = append(files, dir+"/"+name)
			}
		}
	}
	return files
}
