package checkpoint

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	bolt "go.etcd.io/bbolt"
)

// tree is the project at one moment. It may list a path that is Absent, to say who removed it.
type tree map[string]Entry

// treeAt returns the project at a checkpoint. Any later id gives the latest versions.
func (s *Store) treeAt(id ID) (tree, error) {
	t := tree{}
	return t, s.view(func(tx *bolt.Tx) error {
		return allVersions(tx, func(v *version) {
			if v.holds(id) {
				t[v.path()] = v.Entry
			} else if v.until <= id {
				t[v.path()] = Entry{ByAgent: v.endedByAgent} // A later version comes after this one.
			}
		})
	})
}

// comparison is a checkpoint beside the project as it is now.
type comparison struct {
	id        ID
	then, now tree
	// changes are in order, so a directory comes before its entries.
	changes []Change
}

// Get returns a checkpoint that is still kept.
func (s *Store) Get(id ID) (Checkpoint, error) {
	all, err := s.List()
	if i := slices.IndexFunc(all, func(c Checkpoint) bool { return c.ID == id }); i >= 0 {
		return all[i], err
	}
	return Checkpoint{}, cmp.Or(err, fmt.Errorf("%s has no checkpoint %d; `agy-auto undo --list` shows those that are kept", s.project, id))
}

// compare saves nothing.
func (s *Store) compare(id ID) (*comparison, error) {
	_, err := s.Get(id)
	if err != nil {
		return nil, err
	}
	c := comparison{id: id}
	if c.then, err = s.treeAt(id); err != nil {
		return nil, err
	}
	if c.now, err = s.treeAt(s.meta.Latest + 1); err != nil {
		return nil, err
	}
	sc := s.newScan(context.Background(), readCall(s.dir))
	if err := s.scan(sc, nil); err != nil {
		return nil, err
	}
	files := opener{project: s.project}
	defer files.close()
	for _, change := range slices.Concat(sc.changes, sc.restamps) {
		now, then := change.After, c.then[change.Path]
		if now.Kind == File && now.content == 0 && then.Kind == File && now.Size == then.Size {
			now.Hash = hashOf(&files, change.Path)
		}
		c.now[change.Path] = now
	}
	c.findChanges()
	return &c, nil
}

func (c *comparison) findChanges() {
	c.changes = nil
	for rel, now := range c.now { // It lists every path that has ever been.
		if then := c.then[rel]; !now.same(&then) && !c.wasLeftOut(path.Dir(rel)) {
			c.changes = append(c.changes, Change{rel, then, now})
		}
	}
	if !slices.ContainsFunc(c.changes, func(change Change) bool { return path.Dir(change.Path) == placeholder }) {
		c.changes = slices.DeleteFunc(c.changes, isPlaceholder)
	}
	slices.SortFunc(c.changes, byPath)
}

// placeholder is the empty directory that a jail makes for a mount to stand on. Its coming and going is nobody's work.
const placeholder = ".agents"

func isPlaceholder(c Change) bool {
	before, after := c.Before.Kind, c.After.Kind
	return c.Path == placeholder && (before == Absent && after == Dir || before == Dir && after == Absent)
}

// wasLeftOut reports whether the checkpoint knows nothing of a directory's entries, so that none can be called new.
func (c *comparison) wasLeftOut(dir string) bool {
	for c.then[dir].Kind == Absent && dir != root {
		dir = path.Dir(dir)
	}
	return c.then[dir].Kind.Skipped()
}

// repositoryOf is the function of that name, but passes over the file by which a work tree names its repository.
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
func (s *Store) Between(from, to ID) (_ []Change, err error) {
	var c comparison
	if c.then, err = s.treeAt(from); err != nil {
		return nil, err
	}
	if c.now, err = s.treeAt(to); err != nil {
		return nil, err
	}
	c.findChanges()
	return c.workingChanges(), nil
}

func (c *comparison) workingChanges() []Change {
	return slices.DeleteFunc(c.changes, func(change Change) bool {
		dir, inRepository := c.repositoryOf(change.Path)
		return inRepository && (change.Path != dir || change.Before.Kind != Absent && change.After.Kind != Absent)
	})
}

// Unsaved returns what the next checkpoint would show its Observer.
func (s *Store) Unsaved() ([]Change, error) {
	sc := s.newScan(context.Background(), readCall(s.dir))
	err := s.scan(sc, nil)
	return sc.changes, err
}
