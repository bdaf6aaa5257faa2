package rules

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agy-auto/gate/effect"
	"agy-auto/internal/fspath"
)

// outOfScope returns the path by which an effect leaves the project and all else that is open to it.
func (s *subject) outOfScope() (p, what string) {
	switch {
	case s.Kind == effect.Run:
		return s.codeOutOfScope()
	case s.Path == "" || s.inProject():
	case s.Kind.OnRepository():
		if !s.ownRepository() && !s.inScratch() && (s.Kind == effect.ChangeRepository || !s.readable(s.Path)) {
			return s.Path, "runs git on " + s.show(s.Path)
		}
	case s.changes && !s.inScratch():
		return s.Path, s.phrase()
	case s.Kind.OnPath() && !s.changes && !s.readable(s.Path):
		return s.Path, s.phrase()
	}
	return "", ""
}

// stagesOwnRepository reports whether git takes in the whole work tree that a project is one folder of, as `git add -A` does.
// The jail shows that tree in any case, less its credentials and the other repositories in it.
func (s *subject) stagesOwnRepository() bool {
	return s.Kind == effect.Read && s.Program == "git" && s.Extent == effect.Tree && s.Scope.Encloses(s.Path)
}

// codeOutOfScope is outOfScope for unknown code, which the jail would not even let start there.
func (s *subject) codeOutOfScope() (p, what string) {
	onPath := slices.Contains(filepath.SplitList(Getenv(s.Env, "PATH")), path.Dir(s.Path))
	if s.Path != "" && !onPath && !s.readable(s.Path) && !s.InUsersTools(s.Path) {
		return s.Path, "runs " + s.show(s.Path)
	}
	above := slices.ContainsFunc(s.Scope.Projects, func(project string) bool { return fspath.Within(project, s.Dir) })
	if s.Dir != "" && !above && !s.readable(s.Dir) {
		return s.Dir, "runs code in " + s.show(s.Dir)
	}
	return "", ""
}

func (s *subject) readable(p string) bool {
	if _, _, ok := s.Scope.Project(p); ok {
		return true
	}
	if _, ok := s.Scope.Scratch(p); ok || fspath.Within(p, s.Scope.Artifacts) {
		return true
	}
	_, ok := s.Scope.Readable(p)
	return ok
}

func lacksProject(s *subject) hit {
	if len(s.Scope.Projects) > 0 {
		return hit{}
	}
	p, what := s.outOfScope()
	if what == "" && (s.Kind == effect.Run || s.Kind.OnPath() && s.Path == "") {
		what = "needs a project (" + s.Detail + ")"
	}
	if what == "" {
		return hit{}
	}
	return hit{outside: p, message: what, boundary: ", but agy names no project (the home and / are never one)"}
}

func reachesOtherProject(s *subject) hit {
	p, what := s.outOfScope()
	if p == "" {
		return hit{}
	}
	if _, inWorkspace := s.Scope.Root(p); !inWorkspace {
		return hit{}
	}
	return hit{outside: p, message: what, boundary: ", which fails isInProject: the active project is " + s.projects()}
}

func leavesWorkspace(s *subject) hit {
	p, what := s.outOfScope()
	if p == "" {
		return hit{}
	}
	if _, inWorkspace := s.Scope.Root(p); inWorkspace {
		return hit{}
	}
	scratch := "a git-ignored folder of the project"
	if s.Scope.Artifacts != "" {
		scratch = s.Scope.Artifacts + "/scratch"
	}
	boundary := ", which fails isInWorkspace: the project is " + s.projects() + ", and scratch files can go in " + scratch
	return hit{outside: p, message: what, boundary: boundary}
}

// Temporary reports whether p lies in the jail's temporary directory or in /tmp, and in no place that the user has named there.
func (j *Judge) Temporary(p string) bool {
	_, _, inProject := j.Scope.Project(p)
	_, scratch := j.Scope.Scratch(p)
	return fspath.Within(p, j.Scope.Temp) || j.inMachineTmp(p) && !inProject && !scratch
}

func (s *subject) projects() string {
	var shown []string
	for _, project := range s.Scope.Projects {
		shown = append(shown, s.show(project))
	}
	return cmp.Or(strings.Join(shown, " and "), "none")
}

func runsUnknownCode(s *subject) hit {
	switch s.Kind {
	case effect.Listen:
		return s.ofKind(effect.Listen, "opens a port")
	case effect.Install:
		return s.ofKind(effect.Install, "installs packages")
	case effect.Eval:
		return evaluatesUnresolved(s)
	}
	return s.ofKind(effect.Run, "runs code that the gate cannot see into")
}

func touchesUnresolved(s *subject) hit {
	switch {
	case !s.Kind.OnPath():
		return hit{}
	case s.Path == "":
		return hit{message: "uses a path that cannot be resolved (" + s.Detail + ")"}
	case s.Kind == effect.List:
		return when(s.FollowsLinks, s.phrase()+" through its links")
	}
	// Such an effect may fall on a link, a credential or a protected file.
	changesAnything := s.changes && s.Extent == effect.Tree && (s.FollowsLinks || s.isProjectRoot())
	wide := s.Extent == effect.Some || changesAnything
	return when(wide, s.phrase()+", in ways that cannot be told in advance")
}
