package policy

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
)

// gitFiles are the working files that the user's own git obeys in a project, because its configuration names them.
type gitFiles struct {
	// patterns cover them all, and hookPatterns all but the includes.
	patterns, hookPatterns []string
	// includes are configuration files.
	includes []string
	// hooks are directories of them, and the files that they link to. A hook installer writes those in generated anew each time.
	hooks, generated []string
}

func (s *Scope) findGitFiles() (files gitFiles) {
	includes, hookDirs := s.namedByGit()
	files.includes = s.workingFiles(spellings(includes))
	var links, guarded []string
	for _, dir := range spellings(hookDirs) {
		held := hooksIn(dir)
		for _, hook := range held {
			if hook.Type() == fs.ModeSymlink {
				links = append(links, dir+"/"+hook.Name())
			}
		}
		if !s.isWorkingFile(path.Join(dir, git.ClientHooks[0])) {
			continue
		}
		files.hooks = append(files.hooks, dir)
		name := fspath.Fold(path.Base(dir))
		switch _, rel, _ := s.Project(dir); {
		case hasSensitiveName(rel):
		case name == git.HuskyDir:
			guarded, files.generated = append(guarded, dir), append(files.generated, dir)
		case rel != "" && len(held) > 0 && (strings.Contains(name, "hooks") || strings.Contains(name, "husky")):
			guarded = append(guarded, dir)
		default: // It holds ordinary files too, as "scripts" does.
			for _, hook := range git.ClientHooks {
				guarded = append(guarded, path.Join(dir, hook))
			}
		}
	}
	linked := s.workingFiles(spellings(links))
	files.hooks, files.hookPatterns = append(files.hooks, linked...), literals(append(guarded, linked...))
	files.patterns = append(literals(files.includes), files.hookPatterns...)
	return files
}

func hooksIn(dir string) []fs.DirEntry {
	entries, _ := os.ReadDir(dir) // It need not exist.
	return slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return !git.IsClientHook(entry.Name()) })
}

func literals(files []string) (patterns []string) {
	for _, file := range files {
		patterns = append(patterns, fspath.Literal(file))
	}
	return patterns
}

// spellings lists each of the paths' fspath.Spellings once.
func spellings(paths []string) (all []string) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		all = append(all, fspath.Spellings(name)...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func (s *Scope) workingFiles(files []string) []string {
	return slices.DeleteFunc(files, func(file string) bool { return !s.isWorkingFile(file) })
}

// namedByGit returns the files that git may include, and each directory that it may take hooks from,
// in the projects' repositories and in their linked work trees and submodules.
func (s *Scope) namedByGit() (includes, hookDirs []string) {
	for _, project := range s.Projects {
		ownDir, ownTree := git.Own(project, string(s.Home))
		if ownDir == "" {
			continue
		}
		own := git.OpenDir(git.Disk{}, ownDir)
		for _, repo := range own.Family() {
			config := s.gitConfig(repo)
			for _, file := range config.Files {
				if file.IncludedBy != nil {
					includes = append(includes, path.Clean(file.Path))
				}
			}
			tree := ownTree
			if repo != own {
				tree = config.NamedTree(repo)
			}
			if tree != "" {
				hookDirs = append(append(hookDirs, repo.Common+"/hooks"), configuredHookDirs(config, tree)...)
			}
		}
	}
	return includes, hookDirs
}

func (s *Scope) gitConfig(repo git.Repository) *git.Config {
	config := &git.Config{Home: string(s.Home), Skip: func(file *git.File) bool {
		return file.IncludedBy != nil && found(s.Credential(path.Clean(file.Path)))
	}}
	config.LoadGlobal(git.NoEnv)
	config.LoadRepository(repo)
	return config
}

func configuredHookDirs(config *git.Config, tree string) (dirs []string) {
	for _, value := range config.Settings.Matching("core.hookspath") {
		if dir, ok := git.ExpandPath(value, config.Home); ok && dir != "" {
			dir = path.Clean(fspath.Under(tree, dir))
			if dirs = append(dirs, dir); path.Base(dir) == git.HuskyDir {
				dirs = append(dirs, path.Dir(dir))
			}
		}
	}
	return dirs
}

// isWorkingFile reports whether a file is a project's, and neither git's own nor where builds and installs must be free to write.
func (s *Scope) isWorkingFile(file string) bool {
	_, rel, inProject := s.Project(file)
	parts := strings.Split(rel, "/")
	return inProject && rel != "" && !fspath.Disposable(rel) && !slices.Contains(parts, ".git") && !slices.Contains(parts, "node_modules")
}
