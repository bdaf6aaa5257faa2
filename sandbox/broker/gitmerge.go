package broker

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
	"agy-auto/sandbox/guard"
)

// revertMerged takes foreign contents out of the guarded working files and the index.
func (ig *indexGuard) revertMerged(ctx context.Context) error {
	names, err := ig.foreignFiles(ctx)
	for _, name := range names {
		err = errors.Join(err, ig.restore(name))
	}
	unstaged := ig.unstageGuarded(ctx)
	for _, name := range names {
		if _, existed := ig.files[name]; !existed {
			_ = ig.g.runOwn(ctx, "", "checkout", "HEAD", "--", name) // It fails unless the call moved to a branch with the file.
		}
	}
	return errors.Join(cmp.Or(unstaged, guardedError(names)), err)
}

// foreignFiles lists the guarded working files to which the call brought foreign contents.
// git checkout --merge and git stash pop leave their result there, and not in the index.
func (ig *indexGuard) foreignFiles(ctx context.Context) ([]string, error) {
	after, err := ig.guardedFiles()
	if err != nil {
		return nil, err
	}
	index, err := ig.g.readIndex(ctx)
	if err != nil {
		return nil, err
	}
	var written []git.Entry
	for name, f := range after {
		switch entries := index.entries.At(name); {
		case f == ig.files[name] || !ig.mayNotStage(name):
		case len(entries) > 0 && entries[0].Stage > 0: // A file with conflict markers is as good as the sides that it shows.
			written = append(written, entries...)
		default:
			written = append(written, git.Entry{Name: name, ID: ig.history.hash(ctx, name)})
		}
	}
	return namesOf(ig.history.foreign(ctx, written)), nil
}

// checkedOut picks, of the guarded files that have changed during the call, those that are git's doing.
func (ig *indexGuard) checkedOut(ctx context.Context, changed []string) []string {
	g := ig.g
	if len(changed) == 0 || !g.args.merges() {
		return g.broker.Indexed(changed)
	}
	// A merge may leave its result out of the index, and a stash may bring files that are not tracked.
	foreign, err := ig.foreignFiles(ctx)
	return slices.DeleteFunc(changed, func(file string) bool {
		name, inTree := strings.CutPrefix(file, g.repo.Tree+"/")
		return err != nil || !inTree || slices.Contains(foreign, name)
	})
}

// guardedFiles reads the files that the agent may not write.
func (ig *indexGuard) guardedFiles() (guard.Tree, error) {
	found, err := ig.g.plan.Scan(ig.g.repo.Tree)
	return readFiles(ig.g.repo.Tree, ig.g.namesInTree(found.Guarded)...), err
}

// readFiles reads all but the directories at and beneath some paths in dir.
func readFiles(dir string, names ...string) guard.Tree {
	files := guard.Tree{}
	if root, err := os.OpenRoot(dir); err == nil { // What cannot be opened, git cannot write.
		defer root.Close()
		for _, name := range names {
			files.Add(root, name, true)
		}
	}
	for name, f := range files {
		if f.Mode.IsDir() {
			delete(files, name)
		}
	}
	return files
}

// restore makes a working file what it was before the call. It follows no link out of the work tree.
func (ig *indexGuard) restore(name string) error {
	g := ig.g
	root, err := os.OpenRoot(g.repo.Tree)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := g.broker.repair.Supersede(root, name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if was, existed := ig.files[name]; existed {
		return guard.Tree{name: was}.Write(root)
	}
	for dir := path.Dir(name); !fspath.WithinAny(g.repo.Tree+"/"+dir, g.plan.Existing) && root.Remove(dir) == nil; {
		dir = path.Dir(dir)
	}
	return nil
}
