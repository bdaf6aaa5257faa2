// Package workspace recognises a project that is one member of a monorepo's workspace, and says what the members share.
package workspace

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
	"agy-auto/internal/text"
)

// Workspace is one tool's, and a project is a member of it.
type Workspace struct {
	*Tool
	// Root holds the manifest. Tree is the repository's work tree, which holds Root.
	Root, Tree string
	// members are patterns relative to Root. One that starts with ! excludes.
	members []string
}

// Find returns the nearest workspace of each tool that lists one of the projects, or a folder that holds it.
// It believes only manifests above a project, which the agent cannot write, and inside that project's repository.
// A repository that holds one of the roots, where the user keeps separate projects, is no monorepo.
func Find(home string, projects []string, roots func() []string) (found []Workspace) {
	for _, project := range projects {
		tree := Enclosing(home, project, projects, roots)
		if tree == "" {
			continue
		}
		for i := range tools {
			w, ok := nearest(&tools[i], tree, project)
			same := func(other Workspace) bool { return other.Tool == w.Tool && other.Root == w.Root }
			if ok && !fspath.WithinAny(w.Root, projects) && !slices.ContainsFunc(found, same) {
				found = append(found, w)
			}
		}
	}
	return found
}

// Enclosing returns the work tree that a project is one folder of, unless that holds a root, whose projects are kept apart.
func Enclosing(home, project string, projects []string, roots func() []string) string {
	_, tree := git.Own(project, home)
	inTree := func(root string) bool { return fspath.Within(root, tree) }
	if tree == "" || fspath.WithinAny(tree, projects) || slices.ContainsFunc(roots(), inTree) {
		return ""
	}
	return tree
}

func nearest(tool *Tool, tree, project string) (Workspace, bool) {
	for root := path.Dir(project); fspath.Within(root, tree); root = path.Dir(root) {
		if info, err := os.Lstat(root + "/" + tool.manifest); err != nil || !info.Mode().IsRegular() {
			continue // A link might lead into the project.
		}
		data, _ := text.ReadFile(root + "/" + tool.manifest) // One that cannot be read lists nothing.
		w := Workspace{tool, root, tree, tool.parse(strings.TrimPrefix(string(data), "\ufeff"))}
		for rel := project[len(root)+1:]; rel != "."; rel = path.Dir(rel) {
			if w.lists(rel) {
				return w, true
			}
		}
	}
	return Workspace{}, false
}

func (w Workspace) lists(rel string) (listed bool) {
	for _, member := range w.members {
		pattern, excludes := strings.CutPrefix(member, "!")
		if pattern = path.Clean(pattern); !excludes && strings.HasSuffix(pattern, "/**") {
			pattern += "/*" // apps/** does not list apps itself.
		}
		if matched, _ := doublestar.Match(pattern, rel); matched && excludes {
			return false
		} else if matched {
			listed = true
		}
	}
	return listed
}

// Members returns the directories of all its members. It follows no link.
func (w Workspace) Members() (dirs []string) {
	for _, pattern := range w.members {
		matches, _ := doublestar.Glob(packageless{os.DirFS(w.Root)}, path.Join(pattern, w.memberMark), doublestar.WithNoFollow())
		for _, match := range matches {
			rel := match
			if w.memberMark != "" {
				rel = path.Dir(match)
			}
			if dir := path.Join(w.Root, rel); w.lists(rel) && IsPlainDir(dir) && !slices.Contains(dirs, dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}

// packageless keeps a pattern with ** out of installed packages.
type packageless struct{ fs.FS }

func (p packageless) Open(name string) (fs.File, error) {
	if base := path.Base(name); base == "node_modules" || base == ".git" {
		return nil, fs.ErrNotExist
	}
	return p.FS.Open(name)
}

// IsPlainDir reports whether dir is a directory with no link on the way.
func IsPlainDir(dir string) bool {
	target, err := fspath.Resolve("/", dir, true)
	info, missing := os.Lstat(dir)
	return err == nil && target == dir && missing == nil && info.IsDir()
}
