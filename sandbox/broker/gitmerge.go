package broker

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
	"agy-auto/internal/text"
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

// guardedFiles reads the files that the agent may not write, by their path in the work tree.
func (ig *indexGuard) guardedFiles() (map[string]fileState, error) {
	tree := ig.g.repo.Tree
	found, err := ig.g.plan.Scan(tree)
	files := map[string]fileState{}
	for _, top := range found.Guarded {
		_ = filepath.WalkDir(top, func(file string, entry fs.DirEntry, _ error) error { // What cannot be listed, git cannot write.
			if entry != nil && !entry.IsDir() {
				files[strings.TrimPrefix(file, tree+"/")] = readState(file)
			}
			return nil
		})
	}
	return files, err
}

// fileState is what stands at a path. The zero value is nothing.
type fileState struct {
	Mode fs.FileMode
	// Text is a file's contents or a link's target.
	Text string
	// Stamp is the size and time of a file whose contents cannot be read.
	Stamp [2]int64
}

// readState follows no link at the end of the path.
func readState(file string) fileState {
	info, err := os.Lstat(file)
	if err != nil {
		return fileState{}
	}
	s := fileState{Mode: info.Mode()}
	if s.Mode.Type() == fs.ModeSymlink {
		s.Text, err = os.Readlink(file)
	} else if !s.Mode.IsDir() {
		var data []byte
		data, err = text.ReadFile(file)
		s.Text = string(data)
	}
	if err != nil {
		s.Stamp = [2]int64{info.Size(), info.ModTime().UnixNano()}
	}
	return s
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
	switch was := ig.files[name]; {
	case was == fileState{}:
		for dir := path.Dir(name); !fspath.WithinAny(g.repo.Tree+"/"+dir, g.plan.Existing) && root.Remove(dir) == nil; {
			dir = path.Dir(dir)
		}
		return nil
	case was.Stamp != [2]int64{}:
		return errors.New(name + " was too large to keep; ask the user to restore it")
	case was.Mode.Type() == fs.ModeSymlink:
		return root.Symlink(was.Text, name)
	default:
		return root.WriteFile(name, []byte(was.Text), was.Mode)
	}
}
