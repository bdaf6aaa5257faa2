package policy

import (
	"cmp"
	"os"
	"path"
	"slices"
	"strings"

	"agy-auto/gate/policy/pathglob"
	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
)

// gitFiles are the working files that the user's own git obeys, because a project's repository names them.
type gitFiles struct {
	// patterns cover them all, from a project's root.
	patterns []string
	// includes are configuration files. generated are directories that a hook installer writes anew each time.
	includes, generated []string
}

// clientHooks are those that git runs for work in a clone.
var clientHooks = strings.Fields(`applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg
	commit-msg post-commit pre-rebase post-checkout post-merge pre-push pre-auto-gc post-rewrite post-index-change
	reference-transaction sendemail-validate`)

func (s *Scope) findGitFiles() (files gitFiles) {
	for _, project := range s.Projects {
		gitDir, tree := git.Own(project, string(s.Home))
		if gitDir == "" {
			continue
		}
		repo := git.OpenDir(git.Disk{}, gitDir)
		config := git.Config{Home: string(s.Home), Skip: func(file string) bool {
			file = path.Clean(file)
			return !fspath.Within(file, repo.Common) && (!fspath.Within(file, tree) || found(s.Credential(file)))
		}}
		config.LoadRepository(repo)
		add := func(file string) bool {
			_, rel, inProject := s.Project(file)
			ok := inProject && rel != "" && !fspath.Within(file, repo.Common) && !fspath.Disposable(rel) && !fspath.IsGlob(rel) && pathglob.IsRelative(rel)
			if ok {
				files.patterns = append(files.patterns, rel)
			}
			return ok
		}
		for _, file := range config.Files {
			if name := path.Clean(file.Path); file.IncludedBy != nil && add(name) {
				files.includes = append(files.includes, name)
			}
		}
		dir, ok := git.ExpandPath(config.Settings.Get("core.hookspath"), config.Home)
		dir = path.Clean(fspath.Under(tree, cmp.Or(dir, os.DevNull)))
		if _, rel, _ := s.Project(dir); !ok || hasSensitiveName(rel) {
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
			add(dir + "/" + hook)
		}
	}
	files.patterns = slices.Compact(slices.Sorted(slices.Values(files.patterns)))
	return files
}
