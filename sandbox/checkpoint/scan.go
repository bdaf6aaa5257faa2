package checkpoint

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	bolt "go.etcd.io/bbolt"
	"golang.org/x/sys/unix"
)

// marks says where to look, as a tree of names. A nil one says everywhere.
type marks struct {
	// deep stands for all beneath a directory.
	deep bool
	// written has a file read whatever its times say: a write through a mapping need not move them.
	written bool
	below   map[string]*marks
}

// at returns the mark of a path, which it makes if need be.
func (m *marks) at(rel string) *marks {
	if rel == root {
		return m
	}
	for name := range strings.SplitSeq(rel, "/") {
		if m.below == nil {
			m.below = map[string]*marks{}
		}
		if m.below[name] == nil {
			m.below[name] = &marks{}
		}
		m = m.below[name]
	}
	return m
}

// scan finds how the project differs from the store's latest versions.
type scan struct {
	ctx context.Context
	coverage
	// byAgent says whose a change is, given its time.
	byAgent func(rel string, changed time.Time) bool
	// entering, if set, is told of each directory before all of it is read.
	entering    func(dir int, rel string)
	onlyIfQuick bool

	tx   *bolt.Tx
	seen int
	// changes has a directory before its new entries and after its removed ones, so that a save that is cut short leaves no orphans.
	changes []Change
	// restamps are changes to nothing but the metadata by which a file is known to be untouched.
	restamps []Change
	// linked are the files with several names, and repositories the git directories that are left out.
	linked       []string
	repositories map[string]bool
}

func (s *Store) newScan(ctx context.Context, last lastCall) *scan {
	return &scan{ctx: ctx, coverage: newCoverage(s.home, s.project, s.meta.Settings), byAgent: last.wrote}
}

func (s *Store) scan(sc *scan, where *marks) error {
	sc.seen, sc.changes, sc.restamps, sc.linked, sc.repositories = 0, nil, nil, nil, map[string]bool{}
	err := s.view(func(tx *bolt.Tx) error {
		sc.tx = tx
		was, err := latestVersion(tx, root)
		if err != nil {
			return err
		}
		return sc.visit(unix.AT_FDCWD, s.project, root, &was, where)
	})
	if err != nil {
		return err
	}
	if sc.onlyIfQuick && sizeOf(sc.changes) > quickBytes {
		return ErrNotQuick
	}
	return sc.compareContents()
}

// visit looks at one entry of the directory parent.
func (sc *scan) visit(parent int, name, rel string, was *Entry, where *marks) error {
	if sc.seen++; sc.seen > maxEntries {
		return fmt.Errorf("the project has over %d files; leave some out with [checkpoint] exclude", maxEntries)
	}
	if sc.onlyIfQuick && sc.seen > quickEntries {
		return ErrNotQuick
	}
	now, changed, err := stat(parent, name)
	if err != nil {
		return &fs.PathError{Op: "stat", Path: sc.project + "/" + rel, Err: err}
	}
	if now.Kind != Absent {
		now.Kind = sc.kind(parent, rel, &now, was.Kind)
	}
	written := where != nil && where.written
	switch {
	case now.Kind == File && !written && was.untouched(&now):
		now.Hash, now.content = was.Hash, was.content
	case now.Kind != File && now.Kind != Dir:
	case !canRead(parent, name, now.Kind) && !sc.unlock(parent, name, rel, &now):
		now.Kind = Unreadable
	}
	if now.hardLinked() && !inRepository(rel) {
		sc.linked = append(sc.linked, rel)
	} else if now.Kind == Repository {
		sc.repositories[rel] = true
	}
	if was.Kind == Dir && now.Kind != Dir {
		if err := sc.removeBelow(rel); err != nil {
			return err
		}
	}
	if !now.same(was) || now.relinked(was) || now.inode != was.inode {
		now.ByAgent = sc.byAgent(rel, changed)
		sc.changes = append(sc.changes, Change{rel, *was, now})
	}
	if now.Kind != Dir {
		return nil
	}
	if isNew := was.Kind != Dir || was.inode != now.inode; isNew || where != nil && where.deep {
		where = nil
	}
	return sc.enter(parent, name, rel, where)
}

// unlock makes a path readable if it lies in a tree that must be saved whole, which is about to be replaced anyway.
func (sc *scan) unlock(parent int, name, rel string, e *Entry) bool {
	e.Mode |= fs.FileMode(accessTo(e.Kind) << 6)
	return withinAny(rel, sc.whole) && unix.Fchmodat(parent, name, uint32(e.Mode.Perm()), 0) == nil
}

func (sc *scan) enter(parent int, name, rel string, where *marks) error {
	if err := context.Cause(sc.ctx); err != nil {
		return err
	}
	fd, err := unix.Openat(parent, name, dirFlags, 0)
	if vanished(err) {
		return sc.removeBelow(rel)
	} else if err != nil {
		return &fs.PathError{Op: "open", Path: sc.project + "/" + rel, Err: err}
	}
	dir := os.NewFile(uintptr(fd), sc.project+"/"+rel)
	defer dir.Close()
	if where == nil {
		return sc.visitAll(dir, fd, rel)
	}
	for _, name := range slices.Sorted(maps.Keys(where.below)) {
		was, err := latestVersion(sc.tx, join(rel, name))
		if err == nil {
			err = sc.visit(fd, name, join(rel, name), &was, where.below[name])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (sc *scan) visitAll(dir *os.File, fd int, rel string) error {
	if sc.entering != nil {
		sc.entering(fd, rel)
	}
	names, err := dir.Readdirnames(-1)
	if err != nil && !vanished(err) {
		return err
	}
	known, err := sc.known(rel)
	if err != nil {
		return err
	}
	names = slices.AppendSeq(names, maps.Keys(known))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		was := known[name]
		if err := sc.visit(fd, name, join(rel, name), &was, nil); err != nil {
			return err
		}
	}
	return nil
}

// known returns the latest versions of a directory's entries, by name.
func (sc *scan) known(rel string) (map[string]Entry, error) {
	entries, prefix := map[string]Entry{}, []byte(rel+"\x00")
	return entries, eachVersion(sc.tx, presentBucket, prefix, func(v *version) { entries[string(v.key[len(prefix):])] = v.Entry })
}

func (sc *scan) removeBelow(dir string) error {
	known, err := sc.known(dir)
	for _, name := range slices.Sorted(maps.Keys(known)) {
		rel := join(dir, name)
		if known[name].Kind == Dir && err == nil {
			err = sc.removeBelow(rel)
		}
		sc.changes = append(sc.changes, Change{rel, known[name], Entry{ByAgent: sc.byAgent(rel, time.Time{})}})
	}
	return err
}

// compareContents reads the files that may hold what one of the changed paths held before: those that were only touched,
// or moved. They then need no second copy, and the first kind is no change at all.
func (sc *scan) compareContents() error {
	sizes, contents, usersOwn := map[int64]bool{}, map[[sha256.Size]byte]uint64{}, map[uint64]bool{}
	for i := range sc.changes {
		if was := &sc.changes[i].Before; was.Kind == File {
			sizes[was.Size], contents[was.Hash] = true, was.content
		} else if was.Kind.Skipped() && !was.ByAgent {
			usersOwn[was.inode] = true
		}
	}
	files := opener{project: sc.project}
	defer files.close()
	changes := sc.changes[:0]
	for _, c := range sc.changes {
		if err := context.Cause(sc.ctx); err != nil {
			return err
		}
		was, now := &c.Before, &c.After
		if now.Kind == File && now.content == 0 && sizes[now.Size] {
			if now.Hash = hashOf(&files, c.Path); now.Hash == was.Hash {
				now.content = was.content
			} else {
				now.content = contents[now.Hash]
			}
		}
		// What is not saved stays the user's when the agent moves it or writes to it: it may be the only copy.
		wasUsers := was.Kind != Absent && !was.ByAgent
		if now.Kind.Skipped() && (wasUsers || usersOwn[now.inode]) {
			now.ByAgent = false
		}
		if !now.same(was) || now.relinked(was) {
			changes = append(changes, c)
		} else if now.ByAgent, now.since = was.ByAgent, was.since; *now != *was {
			sc.restamps = append(sc.restamps, c)
		}
	}
	sc.changes = changes
	return nil
}

// hashOf is zero for a file that cannot be read. Saving it will say why.
func hashOf(files *opener, rel string) (sum [sha256.Size]byte) {
	file, now, err := files.open(rel)
	if err != nil {
		return sum
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, io.LimitReader(file, now.Size)); err == nil {
		hash.Sum(sum[:0])
	}
	return sum
}
