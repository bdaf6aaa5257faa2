package guard

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

// parts of a Repository are what git obeys in it, and in the git directories of its submodules and linked work trees.
func (w *Watch) parts(root *os.Root) []Watch {
	watches := []Watch{*w}
	for dirs := []string{w.Name}; w.Kind == Repository && len(dirs) > 0; dirs = dirs[1:] {
		dir := dirs[0]
		if _, err := root.Lstat(dir + "/HEAD"); err != nil && dir != w.Name {
			dirs = append(dirs, subdirs(root, dir)...) // A submodule's name may have slashes.
			continue
		}
		watches = append(watches,
			Watch{Base: w.Base, Name: dir + "/commondir", Kind: gitCommonDir},
			Watch{Base: w.Base, Name: dir + "/hooks", Kind: gitHooks},
			Watch{Base: w.Base, Name: dir + "/config", Kind: gitConfig},
			Watch{Base: w.Base, Name: dir + "/config.worktree", Kind: gitConfig})
		dirs = slices.Concat(dirs, subdirs(root, dir+"/modules"), subdirs(root, dir+"/worktrees"))
	}
	return watches
}

func subdirs(root *os.Root, dir string) (dirs []string) {
	for _, name := range entries(root, dir) {
		if info, err := root.Lstat(dir + "/" + name); err == nil && info.IsDir() {
			dirs = append(dirs, dir+"/"+name)
		}
	}
	return dirs
}

// isInertHook holds for what git never runs: directories, samples and an editor's own files.
func isInertHook(name string, f file) bool {
	return f.Mode.Type() == fs.ModeDir || strings.HasSuffix(name, "~") || slices.Contains([]string{".sample", ".swp"}, path.Ext(name))
}
