package guard

import (
	"io/fs"
	"os"
	"path"
	"slices"

	"agy-auto/internal/fspath"
)

// absence is a directory in which some names must not appear, in any letter case.
type absence struct {
	root      *os.Root
	dir       string
	forbidden []string
	// known are the entries that were there at the start, or came in a way that was expected.
	known []string
}

func (g *Guard) forbid(root *os.Root, name string) {
	dir := path.Dir(name)
	i := slices.IndexFunc(g.absences, func(a *absence) bool { return a.root == root && a.dir == dir })
	if i < 0 {
		i = len(g.absences)
		g.absences = append(g.absences, &absence{root: root, dir: dir})
	}
	g.absences[i].forbidden = append(g.absences[i].forbidden, fspath.Fold(path.Base(name)))
}

// present lists the forbidden entries that are there now.
func (a *absence) present() (names []string) {
	entries, _ := fs.ReadDir(a.root.FS(), a.dir) // The directory may be absent too.
	for _, entry := range entries {
		if slices.Contains(a.forbidden, fspath.Fold(entry.Name())) {
			names = append(names, path.Join(a.dir, entry.Name()))
		}
	}
	return names
}

// Sweep checks now. It also takes out the Absent items that have appeared, and the
// created ones, but for those that expected accepts by their full path.
func (g *Guard) Sweep(expected func(path string) bool, created ...Item) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.check() // expected may ask git, or the policy.
	for _, a := range g.absences {
		unlock(a.root, a.dir+"/")
		for _, name := range a.present() {
			switch {
			case slices.Contains(a.known, name):
			case expected(path.Join(a.root.Name(), name)):
				a.known = append(a.known, name)
			default:
				g.restore(&watch{root: a.root, name: name})
			}
		}
	}
	for _, item := range created {
		if root, err := g.root(item.Base); err == nil && !expected(path.Join(item.Base, item.Name)) {
			g.restore(&watch{root: root, name: item.Name})
		}
	}
}
