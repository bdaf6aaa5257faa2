package checkpoint

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"

	bolt "go.etcd.io/bbolt"
)

// Plan is what a Restore does. In each Change, Before is the checkpoint's and After is what stands there now.
type Plan struct {
	// Changes are undone. They come in the order of paths.
	Changes []Change
	// Moves take back what no checkpoint covers, and was only moved.
	Moves []Move
	// Left are the differences that stay: what was not covered then or is not now, and new repositories.
	Left []Change
	// Repositories are the git directories among the Changes: they are damaged, or were asked for by name.
	Repositories []string
	// Refs are the branches and stashes that come back in the others.
	Refs []Ref
	// Later gives, for a file that the user has changed since and the agent after them, a checkpoint with the user's version.
	Later map[string]ID

	// damaged are the Repositories that were not asked for.
	damaged []string
	// linkTo gives, for a file that is to be a hard link, its other name.
	linkTo map[string]string
}

// Empty reports whether there is nothing to do.
func (p *Plan) Empty() bool { return len(p.Changes)+len(p.Moves)+len(p.Refs) == 0 }

// Move takes a file or a directory from where it is now to where it was.
type Move struct{ From, To string }

// Plan returns what Restore would do now. paths, relative to the project, limit it to those trees.
func (s *Store) Plan(to ID, paths []string) (Plan, error) {
	c, err := s.compare(to)
	if err != nil {
		return Plan{}, err
	}
	return s.plan(c, paths)
}

func (s *Store) plan(c *comparison, paths []string) (Plan, error) {
	trees, err := s.expand(c, paths)
	if err != nil {
		return Plan{}, err
	}
	var p Plan
	moved, restored := c.moves(trees), map[string]bool{}
	for _, change := range c.changes {
		rel, then, now := change.Path, change.Before.Kind, change.After.Kind
		// What is asked for needs the directories above it.
		isWayDown := then == Dir && now != Dir && slices.ContainsFunc(trees, func(tree string) bool { return within(tree, rel) })
		if !withinAny(rel, trees) && !isWayDown {
			continue
		}
		dir, inRepository := c.repositoryOf(rel)
		if _, decided := restored[dir]; inRepository && !decided {
			restored[dir] = s.planRepository(&p, c, dir, trees)
		}
		switch other, isMoved := moved[rel]; {
		case isMoved && now == Absent:
			p.Moves = append(p.Moves, Move{other, rel})
		case isMoved: // This is where it was moved to.
		case inRepository && !restored[dir]:
			if rel == dir && change.cameOrWent() {
				p.Left = append(p.Left, change)
			}
		case inRepository && then == Absent && c.then[dir].Kind == Dir && isObject(rel):
			// New objects stay, so that later commits can still be named.
		case then.Skipped() || then == Absent && now.Skipped():
			p.Left = append(p.Left, change)
		default:
			p.Changes = append(p.Changes, change)
		}
	}
	p.keepDirectoriesOfLeft()
	p.planLinks(c, trees)
	if p.Later, err = s.laterVersions(c, trees); err != nil {
		return Plan{}, err
	}
	stashes, err := s.lostStashes(c, trees)
	p.Refs = append(p.Refs, stashes...)
	return p, err
}

// planRepository reports whether a git directory's files are restored like any others.
func (s *Store) planRepository(p *Plan, c *comparison, dir string, trees []string) (whole bool) {
	whole = slices.ContainsFunc(trees, func(tree string) bool { return within(tree, dir) })
	if c.then[dir].Kind != Dir {
		return whole || c.repositoryMoved(dir)
	}
	if !whole {
		var lost []Ref
		if whole, lost = s.examine(c, dir); whole {
			p.damaged = append(p.damaged, dir)
		}
		p.Refs = append(p.Refs, lost...)
	}
	if whole {
		p.Repositories = append(p.Repositories, dir)
	}
	return whole
}

// laterVersions finds Plan.Later.
func (s *Store) laterVersions(c *comparison, trees []string) (map[string]ID, error) {
	all, err := s.List()
	if err != nil {
		return nil, err
	}
	later := map[string]ID{}
	return later, s.view(func(tx *bolt.Tx) error {
		return allVersions(tx, func(v *version) { // The versions of one path come oldest first.
			if holdsData := v.Kind == File || v.Kind == Link; v.ByAgent || v.since <= c.id || !holdsData {
				return
			}
			rel := v.path()
			delete(later, rel)
			if then := c.then[rel]; !c.now[rel].ByAgent || v.same(&then) || inRepository(rel) || !withinAny(rel, trees) {
				return
			}
			i, _ := slices.BinarySearchFunc(all, v.since, func(saved Checkpoint, id ID) int { return cmp.Compare(saved.ID, id) })
			if i < len(all) && v.holds(all[i].ID) {
				later[rel] = all[i].ID
			}
		})
	})
}

// expand returns the trees that paths stand for.
func (s *Store) expand(c *comparison, paths []string) (trees []string, err error) {
	if len(paths) == 0 {
		return []string{root}, nil
	}
	for _, rel := range paths {
		rel = path.Clean(rel)
		latest, err := s.Latest(rel)
		if err != nil {
			return nil, err
		}
		c.include(rel, latest)
		if _, known := c.now[rel]; !known {
			return nil, fmt.Errorf("no checkpoint knows %q", rel)
		}
		if trees = append(trees, rel); c.then[rel].Kind == File {
			trees = append(trees, sqliteFiles(sqliteDatabase(rel))...) // A later journal would be played over the restored database.
		}
	}
	return trees, nil
}

// moves pairs, both ways, the old and the new path of what is not covered. An inode's number alone may have been used again.
func (c *comparison) moves(trees []string) map[string]string {
	type identity struct {
		kind          Kind
		inode         uint64
		size, modTime int64
		name          string
	}
	identify := func(rel string, e *Entry) identity {
		if e.Kind == Large {
			return identity{e.Kind, e.inode, e.Size, e.ModTime, ""}
		}
		return identity{e.Kind, e.inode, e.Size, e.ModTime, path.Base(rel)}
	}
	gone, pairs := map[identity]string{}, map[string]string{}
	for _, change := range c.changes {
		if change.Before.Kind.Skipped() && change.After.Kind == Absent && withinAny(change.Path, trees) {
			gone[identify(change.Path, &change.Before)] = change.Path
		}
	}
	for _, change := range c.changes {
		if old, found := gone[identify(change.Path, &change.After)]; found && change.Before.Kind == Absent {
			pairs[old], pairs[change.Path] = change.Path, old
		}
	}
	return pairs
}

// repositoryMoved reports whether a new git directory is one that the checkpoint has under another path.
func (c *comparison) repositoryMoved(dir string) bool {
	return c.then[dir].Kind == Absent && slices.ContainsFunc(c.changes, func(old Change) bool {
		return old.Before.Kind == Dir && old.After.Kind == Absent && old.Before.inode == c.now[dir].inode && path.Base(old.Path) == gitDir
	})
}

func (p *Plan) keepDirectoriesOfLeft() {
	holds := map[string]bool{}
	for _, left := range p.Left {
		for dir := path.Dir(left.Path); left.After.Kind != Absent && dir != root; dir = path.Dir(dir) {
			holds[dir] = true
		}
	}
	p.Changes = slices.DeleteFunc(p.Changes, func(c Change) bool { return c.Before.Kind == Absent && holds[c.Path] })
}

// planLinks makes the names that one file had the names of one file again.
func (p *Plan) planLinks(c *comparison, trees []string) {
	sets := map[uint64][]string{}
	for rel, e := range c.then {
		if e.hardLinked() && !inRepository(rel) {
			sets[e.inode] = append(sets[e.inode], rel)
		}
	}
	p.linkTo = map[string]string{}
	for _, inode := range slices.Sorted(maps.Keys(sets)) {
		names := slices.Sorted(slices.Values(sets[inode]))
		intact := func(rel string) bool { then, now := c.then[rel], c.now[rel]; return now.same(&then) }
		names = slices.DeleteFunc(names, func(rel string) bool { return !intact(rel) && !withinAny(rel, trees) })
		if len(names) == 0 {
			continue
		}
		first := names[max(0, slices.IndexFunc(names, intact))]
		for _, rel := range names {
			switch {
			case rel == first || c.then[rel].Hash != c.then[first].Hash:
			case !intact(rel):
				p.linkTo[rel] = first
			case c.now[rel].inode != c.now[first].inode && withinAny(rel, trees):
				p.linkTo[rel], p.Changes = first, append(p.Changes, Change{rel, c.then[rel], c.now[rel]})
			}
		}
	}
	slices.SortFunc(p.Changes, byPath)
}
