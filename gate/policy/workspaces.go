package policy

import (
	"slices"
	"strings"

	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
	"agy-auto/sandbox/workspace"
)

// inMonorepo reports whether p is a working file of a repository in which a project is a member of a workspace.
func (s *Scope) inMonorepo(p string) bool {
	return slices.ContainsFunc(s.workspaces(), func(w workspace.Workspace) bool {
		return fspath.Within(p, w.Tree) && git.Top(p) == w.Tree && !strings.Contains(fspath.Fold(p[len(w.Tree):])+"/", "/.git/")
	})
}

// Encloses reports whether a project is one folder of this work tree.
func (s *Scope) Encloses(tree string) bool {
	return tree != "" && slices.ContainsFunc(s.Projects, func(project string) bool {
		return workspace.Enclosing(string(s.Home), project, s.Projects, s.roots) == tree
	})
}
