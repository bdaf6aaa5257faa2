package guard

import (
	"io/fs"
	"os"
	"path"
	"slices"

	"agy-auto/internal/fspath"
)

// vacancy is a directory in which some names must not appear, in any letter case.
type vacancy struct {
	root   *os.Root
	dir    string
	barred []string
	// known are the entries that were there at the start, or came in a way that was expected.
	known []string
}

func (g *Guard) bar(root *os.Root, name string) {
	dir := path.Dir(name)
	i := slices.IndexFunc(g.vacancies, func(v *vacancy) bool { return v.root == root && v.dir == dir })
	if i < 0 {
		i = len(g.vacancies)
		g.vacancies = append(g.vacancies, &vacancy{root: root, dir: dir})
	}
	g.vacancies[i].barred = append(g.vacancies[i].barred, fspath.Fold(path.Base(name)))
}

// occupants lists the barred entries that are there now.
func (v *vacancy) occupants() (names []string) {
	entries, _ := fs.ReadDir(v.root.FS(), v.dir) // The directory may be absent too.
	for _, entry := range entries {
		if slices.Contains(v.barred, fspath.Fold(entry.Name())) {
			names = append(names, path.Join(v.dir, entry.Name()))
		}
	}
	return names
}

// Sweep checks now. It also takes out the Absent items that have appeared, and the
// newcomers, but for those that expected accepts by their full path.
func (g *Guard) Sweep(expected func(path string) bool, newcomers ...Item) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.check() // expected may ask git, or the policy.
	for _, v := range g.vacancies {
		unlock(v.root, v.dir+"/")
		for _, name := range v.occupants() {
			switch {
			case slices.Contains(v.known, name):
			case expected(path.Join(v.root.Name(), name)):
				v.known = append(v.known, name)
			default:
				g.restore(&watch{root: v.root, name: name})
			}
		}
	}
	for _, item := range newcomers {
		if root, err := g.root(item.Base); err == nil && !expected(path.Join(item.Base, item.Name)) {
			g.restore(&watch{root: root, name: item.Name})
		}
	}
}
