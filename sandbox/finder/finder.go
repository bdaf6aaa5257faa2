// Package finder finds files by name in a large tree, quickly and without
// following links. A directory's change time moves whenever an entry comes or
// goes, so a saved index spares it from reading those that have not changed.
package finder

import (
	"errors"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// Search says what to look for.
type Search struct {
	Root string
	// Wanted picks entries by name. Skipped names the directories not to enter.
	Wanted, Skipped func(name string) bool
	// Suspect, if set, picks by name the other files that are found if Confirm, which reads them, says so.
	Suspect func(name string) bool
	Confirm func(path string) bool
	// Looks is the most files that a search waits for Confirm on, if not zero. A Live looks at the rest afterwards.
	Looks int
	// Index is a file in which to remember the tree, if not empty. One file
	// serves one Root, Wanted and Skipped.
	Index string
	// Budget is the most entries to look at, if not zero.
	Budget int
}

// Result holds absolute paths.
type Result struct {
	Found []string
	// Unreadable are the directories that could not be read.
	Unreadable []string
	// Watched says that a Live will tell of changes to the tree.
	Watched bool
}

// ErrBudget reports a tree that is larger than Search.Budget.
var ErrBudget = errors.New("too many files to look through")

// directory is what is known of one directory. Its lists are names joined by "/".
type directory struct {
	rel            string
	stamp          stamp
	found, subdirs string
	// fresh says that the stamp was just checked.
	fresh bool
}

// stamp changes with a directory's entries. The zero value is never trusted.
type stamp struct{ inode, changed uint64 }

// settle is how long a file system's clock may stand still. A directory that
// changed more recently may change again under the same stamp.
const settle = 2 * time.Second

type walk struct {
	Search
	Result
	root          int
	horizon       int64
	known         map[string]*directory
	seen          []*directory
	spent, looked int
	worthSave     bool
}

// Run searches. With ErrBudget it returns what it had found by then.
func (s Search) Run() (Result, error) { return s.run(time.Now().Add(-settle)) }

func (s Search) run(horizon time.Time) (Result, error) {
	root, err := unix.Open(s.Root, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	switch {
	case errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR):
		return Result{}, nil
	case err != nil:
		return Result{}, &os.PathError{Op: "open", Path: s.Root, Err: err}
	}
	defer unix.Close(root)
	w := &walk{Search: s, root: root, horizon: horizon.UnixNano()}
	saved := load(s.Index)
	if w.check(saved) {
		for i := range saved {
			w.report(&saved[i])
		}
		return w.Result, nil
	}
	w.known = make(map[string]*directory, len(saved))
	for i := range saved {
		w.known[saved[i].rel] = &saved[i]
	}
	if err := w.visit("."); err != nil {
		return w.Result, err
	}
	if w.worthSave {
		save(s.Index, w.seen)
	}
	return w.Result, nil
}

func (w *walk) stampOf(dir int, rel string) (stamp, error) {
	var info unix.Stat_t
	if err := unix.Fstatat(dir, rel, &info, unix.AT_SYMLINK_NOFOLLOW); err != nil || info.Ctim.Nano() > w.horizon {
		return stamp{}, err
	}
	return stamp{info.Ino, uint64(info.Ctim.Nano())}, nil
}

// check marks the saved directories that are unchanged, and reports whether all are.
func (w *walk) check(saved []directory) bool {
	const batch = 512
	var group sync.WaitGroup
	for part := range slices.Chunk(saved, batch) {
		group.Go(func() { w.checkPart(part) })
	}
	group.Wait()
	return len(saved) > 0 && !slices.ContainsFunc(saved, func(d directory) bool { return !d.fresh })
}

// checkPart opens the root anew: threads that share a descriptor contend for it at every call.
func (w *walk) checkPart(part []directory) {
	root, err := unix.Openat(w.root, ".", unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return // None is fresh, so all are read.
	}
	defer unix.Close(root)
	for i := range part {
		now, _ := w.stampOf(root, part[i].rel)
		part[i].fresh = now == part[i].stamp && now != stamp{}
	}
}

func names(list string) []string {
	if list == "" {
		return nil
	}
	return strings.Split(list, "/")
}

func (w *walk) report(d *directory) {
	for _, name := range names(d.found) {
		w.Found = append(w.Found, path.Join(w.Root, d.rel, name))
	}
}

func (w *walk) visit(rel string) error {
	d := w.known[rel]
	if d == nil || !d.fresh {
		d = &directory{rel: rel}
		switch err := w.read(d); {
		case errors.Is(err, ErrBudget):
			return err
		case errors.Is(err, unix.EACCES) || errors.Is(err, unix.ENAMETOOLONG):
			w.Unreadable = append(w.Unreadable, path.Join(w.Root, rel))
			*d = directory{rel: rel}
		case errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR):
			*d = directory{rel: rel}
		case err != nil:
			return &os.PathError{Op: "read", Path: path.Join(w.Root, rel), Err: err}
		}
		w.worthSave = w.worthSave || d.stamp != stamp{}
	}
	w.seen = append(w.seen, d)
	w.report(d)
	for _, name := range names(d.subdirs) {
		if rel != "." {
			name = rel + "/" + name
		}
		if err := w.visit(name); err != nil {
			return err
		}
	}
	return nil
}

func (w *walk) read(d *directory) (err error) {
	if d.stamp, err = w.stampOf(w.root, d.rel); err != nil {
		return err
	}
	// Through "/.", a directory that can be listed but not entered counts as unreadable.
	fd, err := unix.Openat(w.root, d.rel+"/.", unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	dir := os.NewFile(uintptr(fd), path.Join(w.Root, d.rel))
	defer dir.Close()
	limit := 0
	if w.Budget > 0 {
		limit = w.Budget - w.spent + 1
	}
	entries, err := dir.ReadDir(limit)
	if w.spent += len(entries); w.Budget > 0 && w.spent > w.Budget {
		return ErrBudget
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	var found, subdirs []string
	for _, entry := range entries {
		if w.Wanted(entry.Name()) || entry.Type().IsRegular() && w.confirms(d.rel, entry.Name()) {
			found = append(found, entry.Name())
		}
		if entry.IsDir() && !w.Skipped(entry.Name()) {
			subdirs = append(subdirs, entry.Name())
		}
	}
	d.found, d.subdirs = strings.Join(found, "/"), strings.Join(subdirs, "/")
	return nil
}

func (s *Search) suspects(name string) bool { return s.Suspect != nil && s.Suspect(name) }

func (w *walk) confirms(rel, name string) bool {
	if w.Looks > 0 && w.looked >= w.Looks || !w.suspects(name) {
		return false
	}
	w.looked++
	return w.Confirm(path.Join(w.Root, rel, name))
}
