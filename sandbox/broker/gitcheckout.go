package broker

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agy-auto/internal/agy"
	"agy-auto/internal/text"
)

func (g *gitCall) writesWorkTree() bool {
	others := []string{"add", "commit", "tag", "branch", "config", "remote", "fetch", "push", "submodule", "worktree", "sparse-checkout"}
	return !slices.Contains(others, g.args[0])
}

// keptExtensions are agy's hooks and plugins that stay in the work tree, whatever the call checks out.
func (g *gitCall) keptExtensions() (files []string) {
	if !g.writesWorkTree() {
		return nil
	}
	for _, dir := range g.plan.AgyDirs(g.repo.Tree) {
		for _, name := range agy.Extensions {
			if _, err := os.Lstat(dir + "/" + name); err == nil {
				files = append(files, dir+"/"+name)
			}
		}
	}
	return files
}

// beginCheckout comes before git writes working files. end tells the repair which changes to guarded files were git's.
func (g *gitCall) beginCheckout(ctx context.Context) (end func(), err error) {
	if g.merges() || g.appliesPatch() {
		if g.guardedBefore, err = g.guardedFiles(); err != nil {
			return nil, err
		}
	}
	accept := g.broker.repair.BeginCheckout(g.repo.Tree)
	return func() {
		accept(func(changed []string) []string { return g.checkedOut(context.WithoutCancel(ctx), changed) })
	}, nil
}

// checkedOut picks the changed files that are git's doing.
func (g *gitCall) checkedOut(ctx context.Context, changed []string) []string {
	if len(changed) == 0 || !g.merges() {
		return g.broker.Indexed(changed)
	}
	// A merge may leave its result out of the index, and a stash may bring files that are not tracked.
	foreign, err := g.foreignFiles(ctx)
	return slices.DeleteFunc(changed, func(file string) bool {
		name, inTree := strings.CutPrefix(file, g.repo.Tree+"/")
		return err != nil || !inTree || slices.Contains(foreign, name)
	})
}

// guardedFiles reads the files that the agent may not write, by their path in the work tree.
func (g *gitCall) guardedFiles() (map[string]fileState, error) {
	found, err := g.plan.Scan(g.repo.Tree)
	files := map[string]fileState{}
	for _, top := range found.Guarded {
		_ = filepath.WalkDir(top, func(file string, entry fs.DirEntry, _ error) error { // What cannot be listed, git cannot write.
			if entry != nil && !entry.IsDir() {
				files[strings.TrimPrefix(file, g.repo.Tree+"/")] = readState(file)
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
