package checkpoint

import (
	"io/fs"
	"path"
	"path/filepath"

	bolt "go.etcd.io/bbolt"

	"agy-auto/internal/agy"
)

// Uncovered returns the first path at, above or beneath rel that is the user's, that no checkpoint holds and that no tool can
// make again. Its kind is Large, Excluded or Unreadable, or Absent if there is none.
func Uncovered(home agy.Home, project string, settings Settings, rel string) (found string, kind Kind) {
	covers, files := newCoverage(home, project, settings), opener{project: project}
	defer files.close()
	look := func(rel string) (e Entry) {
		if files.enter(path.Dir(rel)) == nil {
			e, _, _ = stat(files.dir, path.Base(rel)) // What cannot be seen cannot be deleted.
		}
		if e.Kind == File || e.Kind == Dir {
			if e.Kind = covers.kind(files.dir, rel, &e, Absent); !e.Kind.Skipped() && !canRead(files.dir, path.Base(rel), e.Kind) {
				e.Kind = Unreadable
			}
			if e.Kind.Skipped() && e.Kind != Rebuildable && e.Kind != Repository && !agentMade(home, project, rel, &e) {
				found, kind = rel, e.Kind
			}
		}
		return e
	}
	for i := range len(rel) {
		if rel[i] == '/' && look(rel[:i]).Kind != Dir {
			return found, kind
		}
	}
	_ = filepath.WalkDir(path.Join(project, rel), func(name string, entry fs.DirEntry, _ error) error {
		switch e := look(relativeTo(project, []string{name})[0]); {
		case kind != Absent || entry == nil:
			return fs.SkipAll
		case e.Kind != Dir && entry.IsDir():
			return fs.SkipDir
		}
		return nil
	})
	return found, kind
}

// agentMade reports whether the store knows what stands at a path as the agent's own.
func agentMade(home agy.Home, project, rel string, now *Entry) (made bool) {
	s, err := open(home, project, false)
	if err != nil {
		return false
	}
	defer s.Close()
	return s.view(func(tx *bolt.Tx) error {
		saved, err := latestVersion(tx, rel)
		made = saved.ByAgent && saved.inode == now.inode && saved.same(now)
		return err
	}) == nil && made
}
