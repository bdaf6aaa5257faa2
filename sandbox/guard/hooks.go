package guard

import (
	"maps"
	"os"
	"path"
	"slices"

	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
)

// CheckHooks takes out each hook of a HookDir that is new or has changed, but for those that vouch returns.
// A hook that was removed runs nothing, and stays so. Call Check first, which sees what is sealed.
func (g *Guard) CheckHooks(vouch func(changed []string) []string) (changes []Change) {
	for i := range g.Watches {
		w := &g.Watches[i]
		if w.Kind != HookDir || w.Sealed {
			continue
		}
		w.withRoot(func(root *os.Root) {
			restoreAccess(root, w.Name+"/")
			actual := w.read(root)
			var changed []string
			for name, f := range actual {
				if f != w.Was[name] {
					changed = append(changed, path.Join(w.Base, name))
				}
			}
			if len(changed) == 0 {
				return
			}
			vouched := vouch(changed)
			allowed := w.Was.accepting(actual, func(name string, _ file) bool {
				_, there := actual[name]
				return !there || slices.Contains(vouched, path.Join(w.Base, name))
			})
			changes = append(changes, g.replace(root, w, actual, allowed)...)
		})
	}
	return changes
}

// readHooks returns the hooks in a directory, or else the link on the way to it, which would lead git to others.
func readHooks(root *os.Root, dir string) Tree {
	t := Tree{}
	if t.addFirstLink(root, dir) {
		return t
	}
	for _, name := range entries(root, dir) {
		if path.Base(dir) == git.HuskyDir || slices.Contains(git.ClientHooks[:], fspath.Fold(name)) {
			t.Add(root, path.Join(dir, name), false)
		}
	}
	maps.DeleteFunc(t, isInertHook)
	return t
}
