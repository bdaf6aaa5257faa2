package guard

import (
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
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
			&watch{root: root, name: dir + "/commondir"},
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
		known := settings(was[name].text)
		var kept strings.Builder
		acceptable := f.mode.IsRegular()
		for _, s := range settings(f.text) {
			if s.harmless() {
				kept.WriteString(s.section + "\n\t" + s.line + "\n")
			} else if !slices.Contains(known, s) {
				acceptable = false
			}
		}
		switch {
		case acceptable:
		case len(was) > 0:
			return was
		default:
			return tree{name: {mode: 0o644, text: kept.String()}}
		}
	}
	return is
}

// setting is a line of git's configuration and the header above it.
type setting struct{ section, line string }

// settings splits by line. A header that is not plainly one counts as a
// setting too, so whatever git might read into it is never found harmless.
func settings(config string) (list []setting) {
	section := ""
	for line := range strings.Lines(config) {
		line = strings.Trim(line, " \t\r\n")
		if strings.HasPrefix(line, "[") {
			section = line
		}
		if line != "" && line[0] != '#' && line[0] != ';' && (line != section || !plainHeader(line)) {
			list = append(list, setting{section, line})
		}
	}
	return list
}

func plainHeader(line string) bool {
	return strings.HasPrefix(line, "[") && strings.IndexByte(line, ']') == len(line)-1 && !strings.Contains(line, `\`)
}

// harmlessKeys are what git init, checkout and a new user's first steps write.
var harmlessKeys = []string{
	"core.repositoryformatversion", "core.filemode", "core.bare", "core.logallrefupdates", "core.ignorecase", "core.precomposeunicode",
	"core.symlinks", "core.autocrlf", "extensions.objectformat", "extensions.refstorage", "user.name", "user.email",
	"branch.remote", "branch.merge", "branch.rebase", "branch.vscode-merge-base", "lfs.repositoryformatversion",
}

func (s setting) harmless() bool {
	if !plainHeader(s.section) || strings.Contains(s.line, `\`) {
		return false
	}
	section, _, _ := strings.Cut(strings.Trim(s.section, "[]"), " ")
	name, value, _ := strings.Cut(s.line, "=")
	key := strings.ToLower(section + "." + strings.TrimSpace(name))
	// A branch's remote may be a URL or a path.
	return slices.Contains(harmlessKeys, key) && (key != "branch.remote" || !strings.ContainsAny(value, ":/"))
}
