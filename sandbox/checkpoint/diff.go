package checkpoint

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"
)

// tree is the project at one moment. It may list a path that is Absent, to say who removed it.
type tree map[string]Entry

// comparison is a checkpoint beside a later one, or beside the project as it is now.
type comparison struct {
	id ID
	// then and now leave out most of a project: the ordinary files that have had one version since the checkpoint.
	then, now tree
	// changes are in order, so a directory comes before its entries.
	changes []Change
}

// between compares two checkpoints. An id after the last stands for the latest versions.
func (s *Store) between(from, to ID) (*comparison, error) {
	c := &comparison{id: from, then: tree{}, now: tree{}}
	err := s.view(func(tx *bolt.Tx) error {
		return allVersions(tx, func(v *version) {
			rel := v.path()
			ordinary := v.Kind == File && !v.hardLinked() && !inRepository(rel)
			if _, listed := c.now[rel]; listed || !ordinary || v.since > from || v.until != stillPresent {
				c.then.note(rel, v, from)
				c.now.note(rel, v, to)
			}
		})
	})
	return c, err
}

// note adds a version to the tree of a checkpoint. Those of one path must come oldest first.
func (t tree) note(rel string, v *version, id ID) {
	if v.holds(id) {
		t[rel] = v.Entry
	} else if v.until <= id {
		t[rel] = Entry{ByAgent: v.endedByAgent}
	}
}

// include lists a path that may have been left out. latest is its last saved version.
func (c *comparison) include(rel string, latest Entry) {
	if _, listed := c.now[rel]; !listed && latest.Kind != Absent {
		c.then[rel], c.now[rel] = latest, latest
	}
}

// Get returns a checkpoint that is still kept.
func (s *Store) Get(id ID) (Checkpoint, error) {
	all, err := s.List()
	if i := slices.IndexFunc(all, func(c Checkpoint) bool { return c.ID == id }); i >= 0 {
		return all[i], err
	}
	return Checkpoint{}, cmp.Or(err, fmt.Errorf("%s has no checkpoint %d; `agy-auto undo --list` shows those that are kept", s.project, id))
}

// compare sets a checkpoint beside the project as it is now. It saves nothing.
func (s *Store) compare(id ID) (*comparison, error) {
	if _, err := s.Get(id); err != nil {
		return nil, err
	}
	c, err := s.between(id, s.meta.Latest+1)
	if err != nil {
		return nil, err
	}
	sc, err := s.scanUnsaved()
	if err != nil {
		return nil, err
	}
	files := opener{project: s.project}
	defer files.close()
	for _, change := range slices.Concat(sc.changes, sc.restamps) {
		c.include(change.Path, change.Before)
		now, then := change.After, c.then[change.Path]
		if now.Kind == File && now.content == 0 && then.Kind == File && now.Size == then.Size {
			now.Hash = hashOf(&files, change.Path)
		}
		c.now[change.Path] = now
	}
	c.findChanges()
	return c, nil
}

func (c *comparison) findChanges() {
	c.changes = nil
	for rel, now := range c.now { // It also lists the paths that are gone.
		if then := c.then[rel]; !now.same(&then) && !c.wasLeftOut(path.Dir(rel)) {
			c.changes = append(c.changes, Change{rel, then, now})
		}
	}
	if !slices.ContainsFunc(c.changes, func(change Change) bool { return path.Dir(change.Path) == placeholder }) {
		c.changes = slices.DeleteFunc(c.changes, isPlaceholder)
	}
	slices.SortFunc(c.changes, byPath)
}

// placeholder is the empty directory that a jail makes as a mount point. It is not the agent's work, so no change lists it.
const placeholder = ".agents"

func isPlaceholder(c Change) bool {
	return c.Path == placeholder && c.cameOrWent() && (c.Before.Kind == Dir || c.After.Kind == Dir)
}

// wasLeftOut reports whether the checkpoint knows nothing of a directory's entries, so that none can be called new.
func (c *comparison) wasLeftOut(dir string) bool {
	for c.then[dir].Kind == Absent && dir != root {
		dir = path.Dir(dir)
	}
	return c.then[dir].Kind.Skipped()
}

// repositoryOf returns the git directory that holds a path. A .git that is a file, as in a linked work tree, is none.
func (c *comparison) repositoryOf(rel string) (dir string, found bool) {
	dir, found = repositoryOf(rel)
	isDir := func(e Entry) bool { return e.Kind == Dir || e.Kind == Repository }
	return dir, found && (isDir(c.then[dir]) || isDir(c.now[dir]))
}

// Since returns how the project differs now from a checkpoint, in the order of paths. It saves nothing.
// Of a git directory it tells only whether that has come or gone.
func (s *Store) Since(id ID) ([]Change, error) {
	c, err := s.compare(id)
	if err != nil {
		return nil, err
	}
	return c.workingChanges(), nil
}

// Between is Since for a later checkpoint in place of the present.
func (s *Store) Between(from, to ID) ([]Change, error) {
	c, err := s.between(from, to)
	if err != nil {
		return nil, err
	}
	c.findChanges()
	return c.workingChanges(), nil
}

func (c *comparison) workingChanges() []Change {
	return slices.DeleteFunc(c.changes, func(change Change) bool {
		dir, inRepository := c.repositoryOf(change.Path)
		return inRepository && (change.Path != dir || !change.cameOrWent())
	})
}

// Unsaved returns what the next checkpoint would show its Observer. An open Store looks at the project only once.
func (s *Store) Unsaved() ([]Change, error) {
	sc, err := s.scanUnsaved()
	if err != nil {
		return nil, err
	}
	return sc.changes, nil
}

// UnsavedAt is the part of Unsaved that it takes to know these paths. It spares a look at the rest of the project.
func (s *Store) UnsavedAt(rels []string) ([]Change, error) {
	last := readCall(s.dir)
	sc, where := s.newScan(context.Background(), last), &marks{}
	for _, rel := range rels {
		where.at(rel)
	}
	// A file that a call has moved is known only by the one that is gone.
	for _, paths := range []map[string]time.Time{last.Writes, last.Removals} {
		for rel := range paths {
			where.at(rel).deep = true
		}
	}
	err := s.scan(sc, where)
	return sc.changes, err
}

func (s *Store) scanUnsaved() (*scan, error) {
	if s.unsaved == nil {
		sc := s.newScan(context.Background(), readCall(s.dir))
		if err := s.scan(sc, nil); err != nil {
			return nil, err
		}
		s.unsaved = sc
	}
	return s.unsaved, nil
}
