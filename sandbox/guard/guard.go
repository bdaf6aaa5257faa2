// Package guard keeps, as they are, the files that agy, git or the gate would obey with no person asked, where a
// jail cannot. It cannot tell jailed code from the user at work beside it, so what it takes out goes to a store.
package guard

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"agy-auto/internal/agy"
	"agy-auto/internal/fspath"
)

// Kind says what of a path matters, and how it may change.
type Kind int

// The kinds.
const (
	// File must stay as it is.
	File Kind = iota
	// AgyDir is one such as .agents. Its hooks, plugins and MCP servers must stay, and a policy in it may only grow.
	AgyDir
	// Repository is a .git entry. It may appear and change, but not gain a hook or a setting that is not known to be harmless.
	Repository
	// Hooks is a working directory that git takes hooks from, whose other files do not matter, or the file that a hook links to.
	Hooks
	gitHooks
	gitConfig
	gitCommonDir
)

// Sealable reports whether a watch of this kind rests while no jailed code can write at its path.
func (k Kind) Sealable() bool { return k == AgyDir || k == Hooks }

// Watch is the path Name beneath the directory Base, and how it was.
type Watch struct {
	Base, Name string
	Kind       Kind
	Was        Tree
	// Sealed says that no jailed code could write there at the last check. Was is then empty.
	Sealed bool
}

func (w *Watch) path() string { return path.Join(w.Base, w.Name) }

// Guard is a set of watches. It is plain data, so that another process can take it over, and is not safe for concurrent use.
type Guard struct {
	// Store is the directory for what is taken out.
	Store   string
	Watches []Watch
}

// withRoot calls use with the watch's Base, through which no link that jailed code plants can lead outside.
func (w *Watch) withRoot(use func(*os.Root)) {
	root, err := os.OpenRoot(w.Base)
	if errors.Is(err, fs.ErrPermission) && os.Chmod(w.Base, 0o700) == nil {
		root, err = os.OpenRoot(w.Base)
	}
	if err == nil { // The project may be gone.
		defer root.Close()
		use(root)
	}
}

func (g *Guard) find(file string) *Watch {
	if i := slices.IndexFunc(g.Watches, func(w Watch) bool { return w.path() == file }); i >= 0 {
		return &g.Watches[i]
	}
	return nil
}

// Has reports whether a path is watched.
func (g *Guard) Has(file string) bool { return g.find(file) != nil }

// Keeps reports whether a file is one that checks put right, and is as it was.
func (g *Guard) Keeps(file string) (kept bool) {
	for _, w := range g.Watches {
		name := strings.TrimPrefix(file, w.Base+"/")
		if was, ok := w.Was[name]; ok {
			w.withRoot(func(root *os.Root) { kept = kept || w.read(root)[name] == was })
		}
	}
	return kept
}

// Keep watches a path as it is now, unless it is watched already. A Sealed one is not read.
func (g *Guard) Keep(w Watch) {
	w.withRoot(func(root *os.Root) {
		for _, w := range w.parts(root) {
			if g.Has(w.path()) {
				continue
			}
			if !w.Sealed {
				w.Was = w.read(root)
			}
			g.Watches = append(g.Watches, w)
		}
	})
}

// Unseal comes before jailed code can write to paths that were sealed. What they hold is the user's, and is kept.
func (g *Guard) Unseal(sealed func(path string) bool) {
	for i := range g.Watches {
		if w := &g.Watches[i]; w.Sealed && !sealed(w.path()) {
			w.withRoot(func(root *os.Root) { w.Was, w.Sealed = w.read(root), false })
		}
	}
}

// AcceptPolicy keeps a project's policy file as it is now.
func (g *Guard) AcceptPolicy(changed string) {
	if w := g.find(path.Dir(changed)); w != nil {
		now, policy := Tree{}, w.Name+"/"+agy.PolicyName
		w.withRoot(func(root *os.Root) { now.Add(root, policy, false) })
		w.Was = w.Was.accepting(now, func(name string, _ file) bool { return name == policy })
	}
}

// Check puts the watched paths right, other than Hooks. It leaves alone those that are sealed, and during a checkout the project's policy.
func (g *Guard) Check(sealed func(path string) bool, checkout bool) (changes []Change) {
	for i := range g.Watches {
		w := &g.Watches[i]
		if w.Sealed = w.Kind.Sealable() && sealed(w.path()); w.Sealed {
			w.Was = nil
		}
		if w.Sealed || w.Kind == Hooks {
			continue
		}
		w.withRoot(func(root *os.Root) {
			if _, err := root.Lstat(w.Name); errors.Is(err, fs.ErrNotExist) && len(w.Was) == 0 {
				return
			}
			restoreAccess(root, w.Name+"/")
			if actual := w.read(root); !maps.Equal(actual, w.Was) {
				changes = append(changes, g.replace(root, w, actual, w.allowed(root, actual, checkout))...)
			}
		})
	}
	return changes
}

func (w *Watch) read(root *os.Root) Tree {
	if w.Kind == Hooks {
		return readHooks(root, w.Name)
	}
	t := Tree{}
	if w.Kind == File { // The root follows no link that is absolute, as its readers would.
		t.addFirstLink(root, w.Name)
	}
	t.Add(root, w.Name, w.Kind == gitHooks)
	if w.Kind != AgyDir || len(t) == 0 {
		return t
	}
	for _, name := range entries(root, w.Name) {
		if folded := fspath.Fold(name); folded == agy.PolicyName || slices.Contains(agy.Extensions, folded) {
			t.Add(root, w.Name+"/"+name, true)
		}
	}
	return t
}

// allowed returns what is to stand at the path, given what does.
func (w *Watch) allowed(root *os.Root, actual Tree, checkout bool) Tree {
	_, err := root.Lstat(path.Dir(w.Name))
	switch {
	case errors.Is(err, fs.ErrNotExist) && w.Kind != File:
		return actual // The folder or the work tree that held it has been removed.
	case w.Kind == AgyDir:
		return w.agyDir(actual, checkout)
	case w.Kind == Repository && (len(actual) == 0 || actual[w.Name].Mode.IsDir()):
		return actual // It may be a directory, but not become a pointer to another.
	case w.Kind == gitHooks:
		return w.Was.accepting(actual, isInertHook)
	case w.Kind == gitConfig:
		return w.config(actual)
	}
	return w.Was
}

func (w *Watch) agyDir(actual Tree, checkout bool) Tree {
	policy := w.Name + "/" + agy.PolicyName
	// A project's policy can only tighten, so one that is new or has only gained lines loosens nothing.
	old, existed := w.Was[policy]
	now := actual[policy]
	grown := old.Mode.IsRegular() && now.Mode.IsRegular() && strings.HasSuffix(old.Text, "\n") && strings.HasPrefix(now.Text, old.Text)
	allowed := w.Was.accepting(actual, func(name string, _ file) bool {
		return (checkout || !existed || grown) && fspath.Within(fspath.Fold(name), fspath.Fold(policy))
	})
	// The directory itself runs nothing, but a link might lead to one that no watch covers.
	switch top, there := actual[w.Name]; {
	case top.Mode.IsDir(), there && top.Mode.IsRegular() && len(w.Was) <= 1:
		allowed[w.Name] = top
	case !there && len(allowed) == 1:
		return actual
	case len(w.Was) == 0:
		return nil
	}
	return allowed
}

// restoreAccess undoes a chmod of the directories on the way to name that would keep the guard
// from looking or repairing. If that fails, so does the repair, which says so.
func restoreAccess(root *os.Root, name string) {
	const owner = 0o700
	if info, err := os.Stat(root.Name()); err == nil && info.Mode()&owner != owner {
		_ = os.Chmod(root.Name(), info.Mode()|owner)
	}
	for i := range len(name) {
		if name[i] != '/' {
			continue
		}
		if info, err := root.Lstat(name[:i]); err == nil && info.IsDir() && info.Mode()&owner != owner {
			_ = root.Chmod(name[:i], info.Mode()|owner)
		}
	}
}
