package policy

import (
	"path"
	"slices"
	"strings"

	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
)

// gitFiles are the working files that the user's own git obeys in a project, because its configuration names them.
type gitFiles struct {
	// patterns cover them all.
	patterns []string
	// includes are configuration files.
	includes []string
	// hookDirs hold hooks. generated are those of them that a hook installer writes anew each time.
	hookDirs, generated []string
}

func (s *Scope) findGitFiles() (files gitFiles) {
	includes, hookDirs := s.namedByGit()
	files.includes = slices.DeleteFunc(withTargets(includes), func(file string) bool { return !s.isWorkingFile(file) })
	guarded := slices.Clone(files.includes)
	for _, dir := range withTargets(hookDirs) {
		if !s.isWorkingFile(path.Join(dir, git.ClientHooks[0])) {
			continue
		}
		files.hookDirs = append(files.hookDirs, dir)
		switch _, rel, _ := s.Project(dir); {
		case hasSensitiveName(rel):
		case path.Base(dir) == git.HuskyDir:
			guarded, files.generated = append(guarded, dir), append(files.generated, dir)
		default:
			for _, hook := range git.ClientHooks { // The directory may hold ordinary scripts too.
				guarded = append(guarded, path.Join(dir, hook))
			}
		}
	}
	for _, file := range guarded {
		files.patterns = append(files.patterns, fspath.Literal(file))
	}
	return files
}

// withTargets lists each path once, and where it leads if there is a link in it.
func withTargets(paths []string) []string {
	for _, name := range paths {
		if resolved, err := fspath.Resolve("/", name, true); err == nil {
			paths = append(paths, resolved)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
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
