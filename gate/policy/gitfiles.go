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
	// includes are configuration files. generated are directories that a hook installer writes anew each time.
	includes, generated []string
}

// clientHooks are those that git runs for work in a clone.
var clientHooks = strings.Fields(`applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg
	commit-msg post-commit pre-rebase post-checkout post-merge pre-push pre-auto-gc post-rewrite post-index-change
	reference-transaction sendemail-validate`)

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
			if _, rel, _ := s.Project(dir); hasSensitiveName(rel) {
				continue
			}
			// husky generates the hooks in "_", each of which runs the file of its name beside that directory.
			if path.Base(dir) == "_" {
				if add(dir) {
					files.generated = append(files.generated, dir)
				}
				dir = path.Dir(dir)
			}
			for _, hook := range clientHooks { // The directory may hold ordinary scripts too.
				add(path.Join(dir, hook))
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
	config.LoadRepository(git.OpenDir(git.Disk{}, gitDir))
	for _, file := range config.Files {
		if file.IncludedBy != nil {
			includes = append(includes, path.Clean(file.Path))
		}
	}
	for _, value := range config.Settings.Matching("core.hookspath") {
		if dir, ok := git.ExpandPath(value, config.Home); ok && dir != "" {
			hookDirs = append(hookDirs, path.Clean(fspath.Under(tree, dir)))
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
