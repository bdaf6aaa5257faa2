package repair

import (
	"io/fs"
	"path"
	"path/filepath"
	"slices"

	"agy-auto/internal/fileclock"
	"agy-auto/internal/fspath"
	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/plan"
)

// identity tells a file from a later one with the same path, which often gets the same inode.
type identity struct {
	Inode uint64
	Born  int64
}

// stamp changes whenever a file does, and no unprivileged program can set it back.
type stamp struct {
	ID            identity
	Changed, Size int64
	// Linked says that its contents can be changed by another name.
	Linked bool
}

// baseline is how one command found the guarded files.
type baseline struct {
	// Mounts are read-only to the command, until they are replaced from outside.
	Mounts map[string]identity
	// Files are the others.
	Files map[string]stamp
}

func newBaseline(p *plan.Plan) baseline {
	b, unmounted := baseline{Mounts: map[string]identity{}}, slices.Concat(p.Existing, p.Found.Guarded)
	if !p.Base.Backend.Gaps().Has(jail.NoExceptions) {
		for _, file := range p.Found.Guarded {
			if s := stampOf(file); s != (stamp{}) {
				b.Mounts[file] = s.ID
			}
		}
		unmounted = p.Existing // The others are mounted or missing.
	}
	b.Files = b.unsealed(p, unmounted)
	for _, s := range b.Files {
		fileclock.Outwait(s.Changed)
	}
	return b
}

// sealed reports whether the command cannot write to a path.
func (b baseline) sealed(file string) bool {
	for ; file != "/"; file = path.Dir(file) {
		if id, mounted := b.Mounts[file]; mounted && stampOf(file).ID == id {
			return true
		}
	}
	return false
}

// unsealed stamps the files at and beneath the guarded paths that the command can write.
func (b baseline) unsealed(p *plan.Plan, guarded []string) map[string]stamp {
	files := map[string]stamp{}
	for _, top := range slices.Compact(slices.Sorted(slices.Values(guarded))) {
		if !fspath.WithinAny(top, p.Grant.Where.Projects) || b.sealed(top) {
			continue
		}
		for _, file := range filesIn(top) {
			files[file] = stampOf(file)
		}
	}
	return files
}

// filesIn lists all but the directories at and beneath top.
func filesIn(top string) (files []string) {
	_ = filepath.WalkDir(top, func(file string, entry fs.DirEntry, _ error) error { // What cannot be listed, git cannot add.
		switch {
		case entry == nil:
		case !entry.IsDir():
			files = append(files, file)
		case plan.HoldsPackages(entry.Name()):
			return fs.SkipDir
		}
		return nil
	})
	return files
}
