package guard

import (
	"maps"
	"os"
	"path"
	"slices"

	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
)

// ChangedHooks lists the files of the Hooks watches that are new or have changed. One that was removed runs nothing.
// Call Check first, which sees what is sealed.
func (g *Guard) ChangedHooks() (changed []string) {
	g.eachChangedHook(func(_ *os.Root, w *Watch, name string, _ file) { changed = append(changed, path.Join(w.Base, name)) })
	slices.Sort(changed)
	return slices.Compact(changed)
}

// AcceptHooks keeps as they are the changed hooks for which accepted holds. It is asked after the file has been read.
func (g *Guard) AcceptHooks(accepted func(file string) bool) {
	g.eachChangedHook(func(_ *os.Root, w *Watch, name string, now file) {
		if accepted(path.Join(w.Base, name)) {
			w.Was = w.Was.accepting(Tree{name: now}, func(other string, _ file) bool { return other == name })
		}
	})
}

// RevertHooks takes out the changed hooks among files, and puts back what was there.
func (g *Guard) RevertHooks(files []string) (changes []Change) {
	g.eachChangedHook(func(root *os.Root, w *Watch, name string, now file) {
		if slices.Contains(files, path.Join(w.Base, name)) {
			changes = append(changes, g.replace(root, w, Tree{name: now}, w.Was.under(name))...)
		}
	})
	return changes
}

func (g *Guard) eachChangedHook(visit func(root *os.Root, w *Watch, name string, now file)) {
	for i := range g.Watches {
		if w := &g.Watches[i]; w.Kind == Hooks && !w.Sealed {
			w.withRoot(func(root *os.Root) {
				restoreAccess(root, w.Name+"/")
				for name, now := range w.read(root) {
					if now != w.Was[name] {
						visit(root, w, name, now)
					}
				}
			})
		}
	}
}

// readHooks returns the hook at a path or those in a directory, or else the link on the way, which would lead git to others.
func readHooks(root *os.Root, at string) Tree {
	t := Tree{}
	if t.addFirstLink(root, at) {
		return t
	}
	t.Add(root, at, false)
	for _, name := range entries(root, at) {
		if path.Base(at) == git.HuskyDir || git.IsClientHook(fspath.Fold(name)) {
			t.Add(root, path.Join(at, name), false)
		}
	}
	maps.DeleteFunc(t, isInertHook)
	return t
}
