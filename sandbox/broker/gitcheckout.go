package broker

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agy-auto/sandbox/plan"
	"agy-auto/sandbox/repair"
)

func (g *gitCall) writesWorkTree() bool {
	others := []string{"add", "commit", "tag", "branch", "config", "remote", "fetch", "push", "submodule", "worktree", "sparse-checkout"}
	return !slices.Contains(others, g.args[0])
}

// keptExtensions are agy's hooks and plugins that stay in the work tree, whatever the call checks out.
func (g *gitCall) keptExtensions() []string {
	if !g.writesWorkTree() {
		return nil
	}
	return slices.DeleteFunc(g.plan.Extensions(g.repo.Tree), func(file string) bool {
		_, err := os.Lstat(file)
		return err != nil
	})
}

// beginCheckout notes the guarded files before git writes working files. end tells the repair which changes were git's.
func (g *gitCall) beginCheckout(ctx context.Context) (end func(), err error) {
	if g.guardedBefore, err = g.guardedFiles(); err != nil {
		return nil, err
	}
	accept, err := g.broker.repair.BeginCheckout(g.repo.Tree)
	return func() { accept(g.checkedOut(context.WithoutCancel(ctx))) }, err
}

// checkedOut lists the guarded files that the call changed. Those that cannot be told are left to be undone.
func (g *gitCall) checkedOut(ctx context.Context) (names []string) {
	after, _ := g.guardedFiles()
	either := maps.Clone(g.guardedBefore)
	maps.Copy(either, after)
	for name := range either {
		if after[name] != g.guardedBefore[name] {
			names = append(names, name)
		}
	}
	// A merge has been checked in full, and a stash may bring files that are not tracked.
	if len(names) == 0 || g.merges() {
		return names
	}
	index, _ := g.readIndex(ctx)
	tracked := g.before.entries + index.entries
	return slices.DeleteFunc(names, func(name string) bool { return !strings.Contains(tracked, "\t"+name+"\x00") })
}

// guardedFiles reads the files that the agent may not write, by their path in the work tree.
// Unless the call merges, only those in agy's own directories are needed.
func (g *gitCall) guardedFiles() (map[string]repair.State, error) {
	found, err := g.plan.Scan(g.repo.Tree)
	files := map[string]repair.State{}
	for _, top := range found.Guarded {
		if !g.merges() && !plan.IsCustomisationDir(top) {
			continue
		}
		_ = filepath.WalkDir(top, func(file string, entry fs.DirEntry, _ error) error { // What cannot be listed, git cannot write.
			if entry != nil && !entry.IsDir() {
				files[strings.TrimPrefix(file, g.repo.Tree+"/")] = repair.ReadState(file)
			}
			return nil
		})
	}
	return files, err
}
