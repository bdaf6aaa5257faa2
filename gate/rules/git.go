package rules

import (
	"path"
	"slices"
	"strings"

	"agy-auto/gate/effect"
	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
)

func rewritesHistory(s *subject) hit { return s.ofKind(effect.RewriteHistory, "rewrites history") }

func configuresCode(s *subject) hit {
	return s.ofKind(effect.ConfigureCode, "makes a tool run a program later")
}

func changesGitDir(s *subject) hit {
	if !s.changes {
		return hit{}
	}
	rest, ok := inGitDir(s.Path)
	// Removing a stale lock and editing the private ignore list are ordinary work.
	harmless := s.Kind == effect.Delete && rest == "index.lock" || s.Kind == effect.Write && rest == "info/exclude"
	return when(ok && !harmless, s.phrase()+", in git's own directory")
}

// tokenFiles returns git's configuration files, at or below the path, with a secret that the policy keeps closed.
func (s *subject) tokenFiles() []string {
	gitDir := s.Path + "/.git"
	for dir := s.Path; path.IsAbs(dir) && dir != "/"; dir = path.Dir(dir) {
		if fspath.Fold(path.Base(dir)) == ".git" {
			gitDir = dir
			break
		}
	}
	return slices.DeleteFunc(git.ConfigFiles(gitDir, string(s.Scope.Home)), func(file string) bool {
		_, secret := git.CensorFile(file)
		_, opened := s.Scope.Opened(file)
		return !secret || opened || !fspath.Within(fspath.Fold(file), fspath.Fold(s.Path))
	})
}

// changesIgnores reports whether an effect may change what git ignores.
func changesIgnores(e effect.Effect) bool {
	return e.Kind.Is(effect.Write, effect.Delete) && (e.Extent != effect.Exact || strings.EqualFold(path.Base(e.Path), ".gitignore"))
}

// inGitDir returns the part of a path after its last .git, if it has one.
func inGitDir(p string) (rest string, ok bool) {
	p = strings.ToLower(p) + "/"
	i := strings.LastIndex(p, "/.git/")
	if i < 0 {
		return "", false
	}
	return strings.TrimSuffix(p[i+len("/.git/"):], "/"), true
}

// attachesTemporary lets a repository that is itself temporary have its parts there too.
func attachesTemporary(s *subject) hit {
	if s.Kind != effect.Attach || s.Path != "" && !s.Temporary(s.Path) || s.Temporary(s.WorkTree) {
		return hit{}
	}
	return s.ofKind(effect.Attach, "puts a part of the repository in a temporary directory, where work is lost when the jail ends")
}

// importsObjects keeps the agent's content out of history unless it went through the working files, where
// the other rules judged it. So whatever a ref leads to may be checked out, CI files and rails included.
func importsObjects(s *subject) hit {
	if s.Kind == effect.Untrack {
		return s.changesGuarded("stages a removal ("+s.Detail+") that ", "", s.Files)
	}
	if s.Kind != effect.UseObject {
		return s.ofKind(effect.ImportObjects, "gives git contents for paths that the gate cannot check")
	}
	if !s.inProject() && !s.ownRepository() {
		return hit{} // leaving the project is a finding of its own
	}
	names, err := git.Unreferenced(s.Scope.TrustedGit(), s.Path, s.Name)
	if err != nil {
		return hit{message: "uses an object that cannot be checked (" + s.Detail + "): " + err.Error()}
	}
	return s.changesGuarded("uses a commit that is on no branch ("+s.Detail+") and ", s.WorkTree, names)
}

// changesGuarded objects to the first of the files in dir that the agent may not write. Its message starts with prefix.
func (s *subject) changesGuarded(prefix, dir string, names []string) hit {
	for _, name := range names {
		write := s.newSubject(effect.Effect{Kind: effect.Write, Path: path.Join(dir, name)})
		for _, rule := range [...]func(*subject) hit{changesGate, changesFrozen, changesProtected, changesSensitive} {
			if h := rule(write); h.message != "" {
				return hit{message: prefix + h.message, origin: h.origin}
			}
		}
	}
	return hit{}
}

func merges(s *subject) hit {
	return s.ofKind(effect.Merge, "merges, which can move a change to a file that the agent may not write")
}

// ownRepository reports whether git is at work on a repository that the agent cannot have made or configured.
func (s *subject) ownRepository() bool {
	return s.Path != "" && slices.ContainsFunc(s.Scope.Projects, func(project string) bool {
		gitDir, workTree := git.Own(project, string(s.Scope.Home))
		if child := path.Dir(s.Path); s.Path != gitDir && s.childOfRoot(project, child) && s.InertRepository(s.Path) {
			gitDir, workTree = child+"/.git", child
		}
		return s.Path == gitDir && (s.Kind == effect.ChangeRepository || s.WorkTree == workTree || s.WorkTree == "")
	})
}

// childOfRoot reports whether agy was launched at a workspace root, and dir is one of the projects in it.
func (s *subject) childOfRoot(project, dir string) bool {
	if path.Dir(dir) != project {
		return false
	}
	root, _ := s.Scope.Root(project)
	return root == project
}

func usesForeignRepository(s *subject) hit {
	if !s.Kind.OnRepository() || s.ownRepository() {
		return hit{}
	}
	return hit{message: "runs git on " + s.show(s.Path) + ", whose configuration can run programs"}
}
