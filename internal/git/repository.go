// Package git reads git's repositories and configuration. It is the only such reader, because two that disagree
// let a call be judged on one configuration and run on another. Tests hold it to the real git;
// where it cannot follow git, it returns an error, and its callers fail closed.
package git

import (
	"errors"
	"os"
	"path"
	"strings"

	"agy-auto/internal/fspath"
)

// Repository is where git works. Its paths are resolved.
type Repository struct {
	// Tree is the work tree, or empty if there is none.
	Tree string
	// Dir is the git directory, and Common holds the objects, refs, hooks and configuration.
	// They differ only for a linked work tree.
	Dir, Common string
}

// FS is a view of the files. The analysis of a command line has one with the changes that the line will have made.
// It decides which paths exist; the files that only git writes are read from the disk.
type FS interface {
	// Resolve follows all links in an absolute path.
	Resolve(name string) (resolved string, ok bool)
	// Stat follows links too.
	Stat(name string) (exists, isDir bool)
	// Read returns a small file's text, if it can be told.
	Read(name string) (text string, ok bool)
}

// Disk is the files as they are now.
type Disk struct{}

// Resolve implements FS.
func (Disk) Resolve(name string) (string, bool) {
	resolved, err := fspath.Resolve("/", name, true)
	return resolved, err == nil
}

// Stat implements FS.
func (Disk) Stat(name string) (exists, isDir bool) {
	info, err := os.Stat(name)
	return err == nil, err == nil && info.IsDir()
}

// Read implements FS.
func (Disk) Read(name string) (string, bool) {
	text, err := readFile(name)
	return text, err == nil
}

// ErrAmbiguous comes with a repository that is incomplete, so that git may pass over it for one further up.
var ErrAmbiguous = errors.New("git may take another repository")

// Find returns the repository that git discovers from the resolved directory dir. Its Dir is empty if there is none,
// or if it cannot be told. The configuration may name another work tree: see Config.WorkTree.
//
// It stops at the first thing that looks like a repository, since a command line may be about to complete it.
func Find(files FS, dir string) (found Repository, err error) {
	for seen := false; ; dir = path.Dir(dir) {
		for _, candidate := range [...]func(FS, string) (Repository, bool){Open, openBare} {
			r, ok := candidate(files, dir)
			if !ok {
				continue
			}
			// git gives up at a .git file that leads nowhere, and passes over a directory that is not complete.
			final := r.Dir == "" || r.complete(files)
			if final && seen {
				return found, ErrAmbiguous
			}
			if !seen {
				found, seen = r, true
			}
			if final {
				return found, nil
			}
		}
		if dir == "/" {
			return found, nil
		}
	}
}

// Open returns the repository whose .git entry lies in tree. ok is false if there is no such entry.
func Open(files FS, tree string) (r Repository, ok bool) {
	entry := path.Join(tree, ".git")
	if exists, _ := files.Stat(entry); !exists {
		return r, false
	}
	r = OpenDir(files, entry)
	r.Tree = tree
	return r, true
}

func openBare(files FS, dir string) (Repository, bool) {
	has := func(name string) bool {
		exists, _ := files.Stat(path.Join(dir, name))
		return exists
	}
	if !has("commondir") && !has("refs") {
		return Repository{}, false
	}
	if !has("HEAD") && !hasLinkedHead(dir) { // A link as HEAD need not lead anywhere.
		return Repository{}, false
	}
	return OpenDir(files, dir), true
}

// OpenDir returns the repository, without a work tree, of a git directory or of a .git file that points to one.
// Its Dir is empty if that cannot be followed.
func OpenDir(files FS, name string) Repository {
	dir, ok := files.Resolve(name)
	if _, isDir := files.Stat(name); ok && !isDir {
		gitfile, _ := files.Read(dir)
		target, isGitfile := strings.CutPrefix(gitfile, "gitdir: ")
		parent, _ := path.Split(name) // not that of a link's target
		dir, ok = follow(files, parent, target)
		ok = ok && isGitfile
	}
	common := dir
	if ok {
		if pointer, err := readFile(dir + "/commondir"); !isAbsent(err) {
			common, ok = follow(files, dir, pointer)
		}
	}
	if !ok {
		return Repository{}
	}
	return Repository{Dir: dir, Common: common}
}

// follow resolves the path in one of git's pointer files. Blanks are part of it: only line ends are not.
func follow(files FS, dir, pointer string) (string, bool) {
	name := strings.TrimRight(pointer, "\r\n")
	if name == "" || strings.Contains(name, "\x00") {
		return "", false
	}
	return files.Resolve(fspath.Under(dir, name))
}

// complete reports whether git takes the directory for a repository.
func (r Repository) complete(files FS) bool {
	_, objects := files.Stat(r.Common + "/objects")
	_, refs := files.Stat(r.Common + "/refs")
	if !objects || !refs {
		return false
	}
	if _, err := os.Readlink(r.Dir + "/HEAD"); err == nil {
		return hasLinkedHead(r.Dir)
	}
	const shortestID = 40
	head, _ := readFile(r.Dir + "/HEAD")
	head = head[:min(len(head), 255)] // git reads no more
	if ref, ok := strings.CutPrefix(head, "ref:"); ok {
		return strings.HasPrefix(strings.TrimLeft(ref, " \t\r\n"), "refs/")
	}
	return len(head) >= shortestID && strings.Trim(head[:shortestID], "0123456789abcdefABCDEF") == ""
}

func hasLinkedHead(gitDir string) bool {
	target, _ := os.Readlink(gitDir + "/HEAD")
	return strings.HasPrefix(target, "refs/")
}

// WorkTree returns the work tree that git uses unless it is told of one: r's own, or what core.bare and
// core.worktree make of it. c must have loaded r.
func (c *Config) WorkTree(files FS, r Repository) string {
	bare, _ := c.format("core.bare")
	named, set := c.format("core.worktree")
	if !bare.True() && !set {
		return r.Tree
	}
	linked, _ := files.Stat(r.Dir + "/commondir")
	switch perTree, _ := c.format("extensions.worktreeconfig"); {
	case linked && !perTree.True():
		return r.Tree // The shared settings describe the main work tree.
	case bare.True():
		return ""
	}
	tree, _ := follow(files, r.Dir, named.Value)
	return tree
}

// NamesItsTree reports whether the git directory points back to the work tree, as a linked one's and a submodule's do.
// Anyone can write a .git file that points to it.
func (r Repository) NamesItsTree() bool {
	if linkedEntry(r.Dir) == r.Tree+"/.git" {
		return true
	}
	var c Config
	c.LoadRepository(r)
	return c.WorkTree(Disk{}, Repository{Dir: r.Dir, Common: r.Common}) == r.Tree
}

// LinkedTrees lists the work trees that the repository has beside its main one, and that point back to it.
func (r Repository) LinkedTrees() (trees []string) {
	entries, _ := os.ReadDir(r.Common + "/worktrees") // Most have none.
	for _, entry := range entries {
		dir := r.Common + "/worktrees/" + entry.Name()
		if linked, _ := Open(Disk{}, path.Dir(linkedEntry(dir))); linked.Dir == dir {
			trees = append(trees, linked.Tree)
		}
	}
	return trees
}

// NamedTree returns the work tree that a git directory points back to, as a linked one's and a submodule's do, or nothing.
// c must have loaded r.
func (c *Config) NamedTree(r Repository) string {
	if entry := linkedEntry(r.Dir); entry != "" {
		return path.Dir(entry)
	}
	return c.WorkTree(Disk{}, Repository{Dir: r.Dir, Common: r.Common})
}

// linkedEntry returns the .git file that the git directory of a linked work tree names, or nothing.
func linkedEntry(gitDir string) string {
	pointer, _ := readFile(gitDir + "/gitdir")
	entry, _ := follow(Disk{}, gitDir, pointer)
	return entry
}

// Top returns the nearest directory, from dir upwards, that holds a .git entry, or nothing. The root never counts.
func Top(dir string) string {
	tree, _ := top(dir)
	return tree
}

func top(dir string) (tree string, isDir bool) {
	for ; len(dir) > 1; dir = path.Dir(dir) {
		if info, err := os.Lstat(dir + "/.git"); err == nil {
			return dir, info.IsDir()
		}
	}
	return "", false
}

// Own returns the git directory and work tree of the repository that a project belongs to. One at or
// above the home, as dotfiles make, is not the project's. Both are empty if there is none.
func Own(project, home string) (gitDir, tree string) {
	switch tree, isDir := top(project); {
	case tree == "" || fspath.Within(home, tree):
		return "", ""
	case isDir:
		return tree + "/.git", tree // The rules ask this for every effect, so it takes one system call.
	default:
		return OpenDir(Disk{}, tree+"/.git").Dir, tree
	}
}
