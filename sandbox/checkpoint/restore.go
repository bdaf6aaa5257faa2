package checkpoint

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strconv"

	bolt "go.etcd.io/bbolt"
	"golang.org/x/sys/unix"
)

// Restore takes the project, or the trees at paths, back to a checkpoint. One that was killed can be run again.
//
// It first saves the present, with all that it will replace and whatever the limits say, and returns that checkpoint as before.
// If before is zero, it has changed nothing. Otherwise an error names the paths that failed, and the others have been restored.
func (s *Store) Restore(to ID, paths []string) (before ID, p Plan, err error) {
	s.unsaved = nil
	c, err := s.compare(to)
	if err == nil {
		p, err = s.plan(c, paths)
	}
	if err != nil || p.Empty() {
		return 0, p, err
	}
	if err := s.saveReplaced(p); err != nil {
		return 0, p, fmt.Errorf("nothing was changed, since the present files could not be saved first: %w", err)
	}
	before = s.meta.Latest
	if c, err = s.between(to, before); err != nil {
		return 0, p, err
	}
	c.findChanges()
	if p, err = s.plan(c, paths); err != nil {
		return 0, p, err
	}
	if err := os.MkdirAll(s.project, 0o700); err != nil {
		return 0, p, err
	}
	dir, err := os.OpenRoot(s.project)
	if err != nil {
		return 0, p, err
	}
	defer dir.Close()
	r := &restorer{store: s, root: dir, dirModes: map[string]fs.FileMode{}}
	r.apply(p)
	for _, dir := range p.damaged {
		p.Refs = append(p.Refs, s.laterRefs(c, dir)...)
	}
	for _, ref := range p.Refs {
		r.try(ref.Name, s.addRef(ref))
	}
	return before, p, errors.Join(r.failures...)
}

// saveReplaced makes a checkpoint of the present. It looks again at what the last scan found, and at all that p will replace.
func (s *Store) saveReplaced(p Plan) error {
	sc, err := s.scanUnsaved()
	if err != nil {
		return err
	}
	where, repositories := &marks{}, sc.repositories
	for _, c := range slices.Concat(sc.changes, sc.restamps) {
		where.at(c.Path)
	}
	for _, c := range p.Changes {
		where.at(c.Path).deep = c.After.Kind.Skipped() || c.After.Kind == Dir && c.Before.Kind != Dir
		if givesWayToFile := c.After.Kind == Dir && c.Before.Kind.isLeaf(); givesWayToFile || c.After.Kind.Skipped() {
			sc.whole = append(sc.whole, c.Path)
		}
	}
	err = s.update(func(_ *bolt.Tx, m *meta) error {
		m.Epoch = rand.Uint64()
		return nil
	})
	if err = cmp.Or(err, s.scan(sc, where)); err != nil {
		return err
	}
	sc.repositories = repositories // This scan has seen only some.
	if err := s.restamp(sc.restamps); err != nil {
		return err
	}
	return s.save(sc, Checkpoint{Call: "agy-auto undo"})
}

// restorer changes nothing outside the project, wherever its links lead.
type restorer struct {
	store *Store
	root  *os.Root
	// dir is the directory that files were last put in, and dirPath its path. It spares each file the way there.
	dir     *os.Root
	dirPath string
	// dirModes are set last, since a directory may not be writable by its own.
	dirModes map[string]fs.FileMode
	failures []error
}

func (r *restorer) apply(p Plan) {
	var changes []Change
	for _, c := range p.Changes {
		if c.After.Kind.Skipped() {
			r.try(c.Path, errors.New("it cannot be saved, so it is not replaced"))
		} else {
			changes = append(changes, c)
		}
	}
	r.restoreDirectories(changes, p.Moves)
	for _, hardLinks := range [...]bool{false, true} { // A hard link needs its other name first.
		for _, c := range changes {
			if other, isLink := p.linkTo[c.Path]; c.Before.Kind.isLeaf() && isLink == hardLinks {
				r.try(c.Path, r.replace(c.Path, &c.Before, other))
			}
		}
	}
	r.leave()
	for _, dir := range slices.Backward(slices.SortedFunc(maps.Keys(r.dirModes), comparePaths)) {
		r.try(dir, r.root.Chmod(dir, r.dirModes[dir]))
	}
}

// restoreDirectories gives the tree its old shape: it removes new files and directories, makes the missing ones and takes moves back.
func (r *restorer) restoreDirectories(changes []Change, moves []Move) {
	for _, c := range changes {
		if c.After.Kind.isLeaf() && !c.Before.Kind.isLeaf() {
			r.try(c.Path, r.remove(c.Path))
		}
		if c.Before.Kind == Dir {
			r.try(c.Path, r.makeDir(c.Path, &c.Before))
		}
	}
	for _, m := range moves {
		r.try(m.To, cmp.Or(r.unlock(path.Dir(m.From)), r.unlock(path.Dir(m.To)), r.root.Rename(m.From, m.To)))
	}
	for _, c := range slices.Backward(changes) {
		if c.After.Kind == Dir && c.Before.Kind != Dir {
			r.try(c.Path, r.remove(c.Path))
			delete(r.dirModes, c.Path)
		}
	}
}

func (r *restorer) try(rel string, err error) {
	if err != nil {
		r.failures = append(r.failures, fmt.Errorf("%q: %w", rel, err))
	}
}

const ownerAll = 0o700

// unlock makes a directory writable for the time being.
func (r *restorer) unlock(dir string) error {
	info, err := r.root.Lstat(dir)
	if err != nil || info.Mode()&ownerAll == ownerAll {
		return err
	}
	if _, known := r.dirModes[dir]; !known {
		r.dirModes[dir] = info.Mode()
	}
	return r.root.Chmod(dir, info.Mode()|ownerAll)
}

func (r *restorer) remove(rel string) error {
	if err := r.unlock(path.Dir(rel)); err != nil {
		return err
	}
	return r.root.Remove(rel)
}

func (r *restorer) makeDir(rel string, e *Entry) error {
	r.dirModes[rel] = e.Mode
	err := cmp.Or(r.unlock(path.Dir(rel)), r.root.MkdirAll(rel, ownerAll))
	chown(r.root, rel, e)
	return err
}

// chown has an effect only for root, or among a user's own groups.
func chown(dir *os.Root, name string, e *Entry) { _ = dir.Lchown(name, int(e.uid), int(e.gid)) }

// enter opens a directory as r.dir, and makes it writable.
func (r *restorer) enter(rel string) (err error) {
	if r.dir != nil && rel == r.dirPath {
		return nil
	}
	r.leave()
	if err = r.unlock(rel); err == nil {
		r.dir, err = r.root.OpenRoot(rel)
	}
	r.dirPath = rel
	return err
}

func (r *restorer) leave() {
	if r.dir != nil {
		r.dir.Close()
	}
	r.dir = nil
}

// replace puts a whole file, link or pipe in place, or leaves what is there. It has the present time, so that builds see it as new.
func (r *restorer) replace(rel string, e *Entry, linkTo string) (err error) {
	if err := r.enter(path.Dir(rel)); err != nil {
		return err
	}
	draft := ".agy-undo-" + strconv.FormatUint(rand.Uint64(), 36)
	switch {
	case linkTo != "":
		err = r.root.Link(linkTo, join(r.dirPath, draft))
	case e.Kind == Link:
		err = r.dir.Symlink(e.Target, draft)
	case e.Kind == Pipe:
		err = unix.Mkfifo(r.store.project+"/"+join(r.dirPath, draft), 0o600)
	default:
		err = r.writeFile(draft, e)
	}
	if chown(r.dir, draft, e); err == nil && e.Kind != Link {
		err = r.dir.Chmod(draft, e.Mode)
	}
	if err == nil {
		err = r.dir.Rename(draft, path.Base(rel))
	}
	if err != nil {
		_ = r.dir.Remove(draft) // It may not have been made.
	}
	return err
}

func (r *restorer) writeFile(name string, e *Entry) error {
	file, err := r.dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(r.store.copyContents(file, *e), file.Close())
}
