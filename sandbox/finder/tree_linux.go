package finder

import (
	"errors"
	"maps"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"agy-auto/internal/inotify"
)

// liveTree is the result of one Search, kept current. An event only says where to look again,
// so it does not matter how late it is read.
type liveTree struct {
	search Search
	inode  uint64
	state  treeState
	events *inotify.Queue
	root   *node
	// nodes holds the directories by their watch.
	nodes             map[int]*node
	found, unreadable map[string]bool
	// suspects have yet to be read. looking says that a goroutine is at it.
	suspects []suspect
	looking  bool
}

type suspect struct {
	dir  *node
	name string
}

type treeState int

const (
	// unwatchable trees have more directories than the user has watches left.
	unwatchable treeState = iota
	current
	// stale trees have missed events, and are read anew by the next search.
	stale
)

// node is a directory.
type node struct {
	path  string
	watch int
	// inWanted says that it, or a directory above it, is a wanted entry.
	inWanted bool
	found    map[string]bool
	subdirs  map[string]*node
}

func (t *liveTree) start(ready func(*inotify.Queue)) {
	var err error
	if t.events, err = inotify.New(ready); err != nil {
		return
	}
	t.state, t.nodes, t.found, t.unreadable = current, map[int]*node{}, map[string]bool{}, map[string]bool{}
	if t.root = t.add(t.search.Root, false); t.root == nil || t.unreadable[t.search.Root] {
		t.state = stale
	}
	if t.state != current {
		t.close()
	}
	slices.SortStableFunc(t.suspects, func(a, b suspect) int { return len(a.dir.path) - len(b.dir.path) }) // Keys lie near the top.
}

// look reads at most n of the suspects, and reports whether it found any.
func (t *liveTree) look(n int) (found bool) {
	for ; n > 0 && len(t.suspects) > 0 && t.events != nil; n-- {
		s := t.suspects[0]
		if t.suspects = t.suspects[1:]; t.nodes[s.dir.watch] == s.dir && t.search.Confirm(s.dir.path+"/"+s.name) {
			t.find(s.dir, s.name)
			found = true
		}
	}
	return found
}

func (t *liveTree) find(n *node, name string) {
	if n.found == nil {
		n.found = map[string]bool{}
	}
	n.found[name], t.found[n.path+"/"+name] = true, true
}

// close gives the watches back.
func (t *liveTree) close() {
	if t.events != nil {
		t.events.Close()
		t.events, t.suspects = nil, nil
	}
}

func (t *liveTree) result() Result {
	found, unreadable := slices.Sorted(maps.Keys(t.found)), slices.Sorted(maps.Keys(t.unreadable))
	return Result{Found: found, Unreadable: unreadable, Watched: true}
}

// add watches a directory and then reads it, so that nothing falls between the two. It is nil if there is none.
func (t *liveTree) add(path string, inWanted bool) *node {
	n := &node{path: path, inWanted: inWanted}
	var entries []os.DirEntry
	var err error
	if n.watch, err = t.events.Add(path, inotify.Entries|unix.IN_ATTRIB|unix.IN_CLOSE_WRITE|unix.IN_DONT_FOLLOW); err == nil {
		t.nodes[n.watch] = n
		entries, err = os.ReadDir(path + "/.") // Through "/.", one that can be listed but not entered is unreadable.
	}
	switch {
	case errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR):
		t.drop(n)
		return nil
	case errors.Is(err, unix.EACCES) || errors.Is(err, unix.ENAMETOOLONG):
		t.unreadable[path] = true
	case err != nil:
		t.state = unwatchable
	}
	for i := 0; i < len(entries) && t.state == current; i++ {
		t.enter(n, entries[i].Name(), entries[i].IsDir())
	}
	return n
}

func (t *liveTree) enter(n *node, name string, isDir bool) {
	wanted := t.search.Wanted(name)
	if wanted {
		t.find(n, name)
	} else if !isDir && t.search.suspects(name) {
		t.suspects = append(t.suspects, suspect{n, name})
	}
	if !isDir || t.search.Skipped(name) {
		return
	}
	if sub := t.add(n.path+"/"+name, n.inWanted || wanted); sub != nil {
		if n.subdirs == nil {
			n.subdirs = map[string]*node{}
		}
		n.subdirs[name] = sub
	}
}

func (t *liveTree) drop(n *node) {
	if t.nodes[n.watch] == n { // A directory that has moved keeps its watch, and may be known at its new place already.
		delete(t.nodes, n.watch)
		t.events.Remove(n.watch)
	}
	delete(t.unreadable, n.path)
	for name := range n.found {
		delete(t.found, n.path+"/"+name)
	}
	for _, sub := range n.subdirs {
		t.drop(sub)
	}
}

// update reads the events so far, and reports whether any may matter.
func (t *liveTree) update() (changed bool) {
	if t.events == nil {
		return false
	}
	t.events.Drain(func(e inotify.Event) {
		switch n := t.nodes[e.Watch]; {
		case t.state != current:
		case e.Mask&unix.IN_Q_OVERFLOW != 0 || n == t.root && e.Name == "" && !t.canRead(n.path, e):
			t.state = stale
		case n != nil && e.Name != "":
			changed = t.lookAgain(n, e) || changed
		}
	})
	if t.state != current {
		t.close()
		return true
	}
	return changed
}

// canRead reports whether e leaves a directory watched and readable.
func (*liveTree) canRead(dir string, e inotify.Event) bool {
	return e.Mask&unix.IN_IGNORED == 0 && unix.Access(dir, unix.R_OK|unix.X_OK) == nil
}

func (t *liveTree) lookAgain(n *node, e inotify.Event) (matters bool) {
	path, isDir := n.path+"/"+e.Name, e.Mask&unix.IN_ISDIR != 0
	if e.Mask&unix.IN_ATTRIB != 0 && (!isDir || t.canRead(path, e) != t.unreadable[path]) {
		return false
	}
	matters = n.inWanted || t.search.Wanted(e.Name)
	if !matters && !isDir && !t.search.suspects(e.Name) {
		return false
	}
	if sub := n.subdirs[e.Name]; sub != nil {
		t.drop(sub)
	}
	delete(n.subdirs, e.Name)
	delete(n.found, e.Name)
	delete(t.found, path)
	before := len(t.found) + len(t.unreadable)
	if info, err := os.Lstat(path); err == nil {
		t.enter(n, e.Name, info.IsDir())
	}
	return matters || len(t.found)+len(t.unreadable) > before
}
