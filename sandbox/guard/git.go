package guard

import (
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"agy-auto/internal/git"
)

// repositoryWatches covers what git obeys in the .git entry at name, and in
// the git directories of its submodules and linked work trees.
func repositoryWatches(root *os.Root, name string) []*watch {
	watches := []*watch{{root: root, name: name, part: gitEntry}}
	for dirs := []string{name}; len(dirs) > 0; dirs = dirs[1:] {
		dir := dirs[0]
		if _, err := root.Lstat(dir + "/HEAD"); err != nil && dir != name {
			dirs = append(dirs, subdirs(root, dir)...) // A submodule's name may have slashes.
			continue
		}
		watches = append(watches,
			&watch{root: root, name: dir + "/commondir", part: gitCommonDir},
			&watch{root: root, name: dir + "/hooks", part: gitHooks},
			&watch{root: root, name: dir + "/config", part: gitConfig},
			&watch{root: root, name: dir + "/config.worktree", part: gitConfig})
		dirs = slices.Concat(dirs, subdirs(root, dir+"/modules"), subdirs(root, dir+"/worktrees"))
	}
	return watches
}

func subdirs(root *os.Root, dir string) (dirs []string) {
	entries, _ := fs.ReadDir(root.FS(), dir) // Most repositories have none.
	for _, entry := range entries {
		if entry.IsDir() {
			dirs = append(dirs, dir+"/"+entry.Name())
		}
	}
	return dirs
}

// repairEntry lets .git be a directory, but not become a pointer to another.
func repairEntry(was, is tree) tree {
	for _, f := range is {
		if !f.mode.IsDir() {
			return was
		}
	}
	return is
}

// repairHooks accepts changes to what git never runs.
func repairHooks(was, is tree) tree {
	live := func(t tree) tree {
		t = maps.Clone(t)
		maps.DeleteFunc(t, func(name string, f file) bool {
			return f.mode.Type() == fs.ModeDir || strings.HasSuffix(name, ".sample")
		})
		return t
	}
	if maps.Equal(live(was), live(is)) {
		return is
	}
	return was
}

// repairConfig accepts a configuration that has only gained harmless settings.
// Otherwise it returns the old one or, for a new repository, the harmless part.
func repairConfig(was, is tree) tree {
	for name, f := range is {
		known, _ := git.Parse(was[name].text) // After an error, nothing counts as known.
		settings, err := git.Parse(f.text)
		isNew := func(s git.Setting) bool { return !harmless(s) && !slices.ContainsFunc(known, s.Equal) }
		// A last line that is continued would swallow the next header that git adds, and move its keys to another section.
		whole := f.mode.IsRegular() && err == nil && !strings.HasSuffix(strings.TrimRight(f.text, "\r\n"), `\`)
		switch {
		case f == was[name], whole && !slices.ContainsFunc(settings, isNew):
		case len(was) > 0:
			return was
		default:
			return tree{name: {mode: 0o644, text: git.Format(slices.DeleteFunc(settings, isNew))}}
		}
	}
	return is
}

func harmless(s git.Setting) bool {
	// A branch's remote may be a URL or a path.
	return s.Key.Is(git.Routine) && (s.Key.Name() != "remote" || !strings.ContainsAny(s.Value, ":/"))
}
