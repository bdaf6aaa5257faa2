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
	add := func(file string) bool {
		pattern, ok := fspath.Literal(file), s.isWorkingFile(file)
		if ok && !slices.Contains(files.patterns, pattern) {
			files.patterns = append(files.patterns, pattern)
		}
		return ok
	}
	for _, project := range s.Projects {
		includes, hookDirs := s.namedByGit(project)
		for _, file := range includes {
			if add(file) {
				files.includes = append(files.includes, file)
			}
		}
		for _, dir := range hookDirs {
			if !s.isWorkingFile(path.Join(dir, git.ClientHooks[0])) {
				continue
			}
			files.hookDirs = append(files.hookDirs, dir)
			_, rel, _ := s.Project(dir)
			switch {
			case hasSensitiveName(rel):
			case path.Base(dir) == git.HuskyDir:
				if add(dir) {
					files.generated = append(files.generated, dir)
				}
			default:
				for _, hook := range git.ClientHooks { // The directory may hold ordinary scripts too.
					add(path.Join(dir, hook))
				}
			}
		}
	}
	return files
}

// namedByGit returns the files that git may include in a project, and each directory that it may take hooks from.
func (s *Scope) namedByGit(project string) (includes, hookDirs []string) {
	gitDir, tree := git.Own(project, string(s.Home))
	if gitDir == "" {
		return nil, nil
	}
	config := git.Config{Home: string(s.Home), Skip: func(file *git.File) bool {
		return file.IncludedBy != nil && found(s.Credential(path.Clean(file.Path)))
	}}
	config.LoadGlobal(git.NoEnv)
	repo := git.OpenDir(git.Disk{}, gitDir)
	config.LoadRepository(repo)
	for _, file := range config.Files {
		if file.IncludedBy != nil {
			includes = append(includes, path.Clean(file.Path))
		}
	}
	hookDirs = []string{repo.Common + "/hooks"}
	for _, value := range config.Settings.Matching("core.hookspath") {
		if dir, ok := git.ExpandPath(value, config.Home); ok && dir != "" {
			dir = path.Clean(fspath.Under(tree, dir))
			if hookDirs = append(hookDirs, dir); path.Base(dir) == git.HuskyDir {
				hookDirs = append(hookDirs, path.Dir(dir))
			}
		}
	}
	for _, dir := range hookDirs {
		if resolved, err := fspath.Resolve("/", dir, true); err == nil && resolved != dir {
			hookDirs = append(hookDirs, resolved)
		}
	}
	return includes, hookDirs
}

// isWorkingFile reports whether a file is a project's, and neither git's own nor where builds and installs must be free to write.
func (s *Scope) isWorkingFile(file string) bool {
	_, rel, inProject := s.Project(file)
	parts := strings.Split(rel, "/")
	return inProject && rel != "" && !fspath.Disposable(rel) && !slices.Contains(parts, ".git") && !slices.Contains(parts, "node_modules")
}
