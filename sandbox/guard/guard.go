// Package guard undoes changes to the few files that decide what runs later,
// where a jail cannot prevent them. It cannot tell confined code from the user
// at work beside it, so it deletes nothing: what it takes out gets a new name.
package guard

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"time"
)

// Kind says how an Item is watched.
type Kind int

// The kinds.
const (
	// Unchanged is a file or tree that must stay as it is. It is checked while the command runs.
	Unchanged Kind = iota
	// Absent is a path that must not appear. Only Sweep checks it.
	Absent
	// Repository is a .git entry. It may appear and change, but not gain a hook
	// or a setting that runs code or names a host.
	Repository
)

// Item is a path to watch: Name, beneath the directory Base.
type Item struct {
	Base, Name string
	Kind       Kind
}

// Approved reports whether a person allowed a change to the file at a full path. It may be nil.
type Approved func(path string) bool

// interval is how long a planted file can stand while the command runs.
const interval = 200 * time.Millisecond

// Guard watches items until it is closed.
type Guard struct {
	mu       sync.Mutex
	roots    []*os.Root
	watches  []*watch
	absences []*absence
	approved Approved
	notes    []string
	timer    *time.Timer
	polling  bool
}

// watch is one path and how it was. Every access goes through root, so no link
// that confined code plants can lead a repair outside.
type watch struct {
	root *os.Root
	name string
	was  tree
	part part
}

// part says what of a path matters, and how it may change.
type part int

const (
	whole part = iota
	gitEntry
	gitHooks
	gitConfig
	gitCommonDir
)

func (w *watch) read() tree {
	t := tree{}
	t.add(w.root, w.name, w.part == whole || w.part == gitHooks)
	return t
}

// repair returns what should stand there, given what does.
func (w *watch) repair(is tree, approved Approved) tree {
	switch w.part {
	case gitEntry:
		return repairEntry(w.was, is)
	case gitHooks:
		return repairHooks(w.was, is)
	case gitCommonDir:
		if _, err := w.root.Lstat(path.Dir(w.name)); errors.Is(err, fs.ErrNotExist) {
			return is // The work tree has been removed.
		}
		return w.was
	case gitConfig:
		return repairConfig(w.was, is)
	}
	should := tree{}
	maps.Copy(should, w.was)
	isApproved := func(name string) bool { return approved != nil && approved(path.Join(w.root.Name(), name)) }
	maps.DeleteFunc(should, func(name string, _ file) bool { return isApproved(name) })
	for name := range is {
		if isApproved(name) {
			for ; len(name) >= len(w.name) && name != "."; name = path.Dir(name) {
				should[name] = is[name]
			}
		}
	}
	return should
}

// Watch records how the items are now, and keeps them so.
func Watch(items []Item, approved Approved) (*Guard, error) {
	g := &Guard{approved: approved}
	for _, item := range items {
		root, err := g.root(item.Base)
		if err != nil {
			return nil, err
		}
		switch item.Kind {
		case Absent:
			g.forbid(root, item.Name)
		case Repository:
			g.watches = append(g.watches, repositoryWatches(root, item.Name)...)
		case Unchanged:
			g.watches = append(g.watches, &watch{root: root, name: item.Name})
		}
	}
	for _, w := range g.watches {
		w.was = w.read()
	}
	for _, a := range g.absences {
		a.known = a.present()
	}
	g.start()
	return g, nil
}

// Keep also watches these paths beneath base, from now on, and keeps them as they are.
func (g *Guard) Keep(base string, names []string) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	root, err := g.root(base)
	if err != nil {
		return err
	}
	for _, name := range names {
		if !slices.ContainsFunc(g.watches, func(w *watch) bool { return w.root == root && name == w.name }) {
			w := &watch{root: root, name: name}
			w.was = w.read()
			g.watches = append(g.watches, w)
		}
	}
	return nil
}

func (g *Guard) root(base string) (*os.Root, error) {
	if i := slices.IndexFunc(g.roots, func(root *os.Root) bool { return root.Name() == base }); i >= 0 {
		return g.roots[i], nil
	}
	root, err := os.OpenRoot(base)
	if err == nil {
		g.roots = append(g.roots, root)
	}
	return root, err
}

func (g *Guard) start() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.timer, g.polling = time.AfterFunc(interval, g.poll), true
}

func (g *Guard) poll() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.polling {
		g.check()
		g.timer.Reset(interval)
	}
}

// StopPolling leaves it to the caller to Check.
func (g *Guard) StopPolling() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.polling = false
}

// Notes returns a sentence for each thing that was undone since the last call.
func (g *Guard) Notes() (notes []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	notes, g.notes = g.notes, nil
	return notes
}

// Close checks for the last time, and returns a sentence for each thing that it undid.
func (g *Guard) Close() []string {
	g.Check()
	g.Abandon()
	return g.Notes()
}

// Abandon ends the watch without a last check.
func (g *Guard) Abandon() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.polling = false
	g.timer.Stop()
	for _, root := range g.roots {
		root.Close()
	}
}

// Check puts the Unchanged and Repository items right, now.
func (g *Guard) Check() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.check()
}

func (g *Guard) check() {
	for _, w := range g.watches {
		g.restore(w)
	}
}

func (g *Guard) restore(w *watch) {
	if _, err := w.root.Lstat(w.name); errors.Is(err, fs.ErrNotExist) && len(w.was) == 0 {
		return
	}
	unlock(w.root, w.name)
	if is := w.read(); !maps.Equal(is, w.was) {
		if should := w.repair(is, g.approved); !maps.Equal(is, should) {
			g.note(replace(w.root, w.name, should))
		}
	}
}

func (g *Guard) note(sentence string) {
	const most = 10
	if len(g.notes) < most {
		g.notes = append(g.notes, sentence)
	}
}

// replace moves what is at name aside, puts should there, and says so. The new
// name differs at both ends, since tools pick their files by either.
func replace(root *os.Root, name string, should tree) string {
	full, held := path.Join(root.Name(), name), path.Join(path.Dir(name), "held-"+path.Base(name)+"."+strings.ToLower(rand.Text()[:6]))
	note := full + " changed during a confined command, which may not change it, so that was undone"
	err := root.Rename(name, held)
	if err == nil {
		note += "; the changed one is kept as " + path.Base(held)
	}
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		err = should.write(root)
	}
	if err != nil {
		return fmt.Sprintf("%s changed during a confined command and could not be put back (%a). Have a person look at it.", full, err)
	}
	return note + "."
}

// unlock undoes a chmod of the directories above name that would keep the guard
// from looking or repairing. If that fails, so does the repair, which says so.
func unlock(root *os.Root, name string) {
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
