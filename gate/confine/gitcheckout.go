package confine

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agy-auto/gate/policy"
	"agy-auto/gate/vfs"
	"agy-auto/internal/agy"
	"agy-auto/internal/text"
)

// A branch's own rules and CI files come and go with it, but what agy would run does not: git may write
// a directory such as .agents, while the guard keeps the hooks, plugins and MCP servers in it as they are.

// workingFile is what stands at a path. The zero value is nothing.
type workingFile struct {
	mode fs.FileMode
	// text is a file's contents or a link's target. Of a file that cannot be read, stamp stands for it.
	text  string
	stamp [2]int64
}

func readWorkingFile(file string) workingFile {
	info, err := os.Lstat(file)
	if err != nil {
		return workingFile{}
	}
	f := workingFile{mode: info.Mode()}
	if f.mode.Type() == fs.ModeSymlink {
		f.text, err = os.Readlink(file)
	} else if !f.mode.IsDir() {
		var data []byte
		data, err = text.ReadFile(file)
		f.text = string(data)
	}
	if err != nil {
		f.stamp = [2]int64{info.Size(), info.ModTime().UnixNano()}
	}
	return f
}

func (g *gitCall) writesWorkTree() bool {
	others := []string{"add", "commit", "tag", "branch", "config", "remote", "fetch", "push", "submodule", "worktree", "sparse-checkout"}
	return !slices.Contains(others, g.args[0])
}

func isCustomisationDir(file string) bool {
	return slices.Contains(agy.CustomisationDirs, vfs.Fold(path.Base(file)))
}

// comesWithBranch reports whether a checkout may change a path that is protected from other code.
func (p *plan) comesWithBranch(file string) bool {
	dir := path.Dir(file)
	return !p.scope.Guarded(file) || isCustomisationDir(file) ||
		isCustomisationDir(dir) && file != p.Extra && path.Base(file) == policy.FileName
}

// extensions lists the paths in the work tree from which agy would load something to run.
func (g *gitCall) extensions() (files []string) {
	dirs := slices.DeleteFunc(slices.Clone(g.steering), func(file string) bool { return !isCustomisationDir(file) })
	for _, root := range append(slices.Clone(g.Projects), g.repo.tree) {
		for _, name := range agy.CustomisationDirs {
			dirs = append(dirs, root+"/"+name)
		}
	}
	slices.Sort(dirs)
	for _, dir := range slices.Compact(dirs) {
		for _, name := range policy.Extensions {
			if vfs.Within(dir, g.repo.tree) {
				files = append(files, dir+"/"+name)
			}
		}
	}
	return files
}

func (g *gitCall) standingExtensions() []string {
	return slices.DeleteFunc(g.extensions(), func(file string) bool { return !g.writesWorkTree() || !exists(file) })
}

func (g *gitCall) beginCheckout() (err error) {
	names := g.extensions()
	for i := range names {
		names[i] = strings.TrimPrefix(names[i], g.repo.tree+"/")
	}
	if err := g.guard.Keep(g.repo.tree, names); err != nil {
		return err
	}
	if g.guardedBefore, err = g.guardedFiles(); err != nil {
		return err
	}
	g.broker.mu.Lock()
	defer g.broker.mu.Unlock()
	g.broker.checkouts++
	return nil
}

// endCheckout tells the guard which changes were git's.
func (g *gitCall) endCheckout(ctx context.Context) {
	written := map[string]workingFile{}
	after, _ := g.guardedFiles() // Without them, the guard undoes git's changes too.
	index, _ := g.readIndex(context.WithoutCancel(ctx))
	tracked := g.before.entries + index.entries
	for _, name := range slices.Concat(slices.Collect(maps.Keys(after)), slices.Collect(maps.Keys(g.guardedBefore))) {
		// A merge has been checked in full, and a stash may bring files that are not tracked.
		if after[name] != g.guardedBefore[name] && (g.merges() || strings.Contains(tracked, "\t"+name+"\x00")) {
			for ; name != "."; name = path.Dir(name) {
				written[g.repo.tree+"/"+name] = readWorkingFile(g.repo.tree + "/" + name)
			}
		}
	}
	g.broker.mu.Lock()
	maps.Copy(g.broker.checkedOut, written)
	g.broker.checkouts--
	g.broker.mu.Unlock()
	g.guard.Check()
}

// guardedFiles reads the files that the agent may not write, by their path in the work tree.
// Unless the call merges, only those that the guard watches are needed.
func (g *gitCall) guardedFiles() (map[string]workingFile, error) {
	var found survey
	if err := found.add(g.scope, g.repo.tree); err != nil {
		return nil, err
	}
	files := map[string]workingFile{}
	for _, top := range found.steering {
		if !g.merges() && !isCustomisationDir(top) {
			continue
		}
		_ = filepath.WalkDir(top, func(file string, entry fs.DirEntry, _ error) error { // What cannot be listed, git cannot write.
			if entry != nil && !entry.IsDir() {
				files[strings.TrimPrefix(file, g.repo.tree+"/")] = readWorkingFile(file)
			}
			return nil
		})
	}
	return files, nil
}

// mayChange is guard.Approved: a person approved the change, or it is a branch's own and git made it.
func (s *session) mayChange(file string) bool {
	s.broker.mu.Lock()
	written, known := s.broker.checkedOut[file]
	writing := s.broker.checkouts > 0
	s.broker.mu.Unlock()
	return s.approved(file) || (writing || known && written == readWorkingFile(file)) && s.comesWithBranch(file)
}
