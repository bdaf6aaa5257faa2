package rules

import (
	"os"
	"path"
	"slices"
	"strings"

	"agy-auto/gate/effect"
	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
)

// subject is an effect under judgement, with what several rules ask of it.
type subject struct {
	*Judge
	effect.Effect
	// earlier are the effects that the call has before this one.
	earlier []effect.Effect
	// project holds Path, and rel is Path within it.
	project, rel string
	// reads and changes are set for a resolved path.
	reads, changes bool

	walked      bool
	credentials []string
	complete    bool
}

func (j *Judge) newSubject(e effect.Effect) *subject {
	s := &subject{Judge: j, Effect: e}
	if e.Path == "" {
		return s
	}
	s.project, s.rel, _ = j.Scope.Project(e.Path)
	s.reads = e.Kind == effect.Read
	s.changes = e.Kind == effect.Write || e.Kind == effect.Delete
	return s
}

func (s *subject) inProject() bool { return s.project != "" }

func (s *subject) isProjectRoot() bool { return s.inProject() && s.rel == "" }

// onTree reports whether the effect reaches beneath its path.
func (s *subject) onTree() bool {
	if s.Extent == effect.Exact {
		return false
	}
	info, err := os.Stat(s.Path)
	return err != nil || info.IsDir()
}

// inScratch reports whether the path is outside the project but free to use.
func (s *subject) inScratch() bool {
	_, ok := s.Scope.Scratch(s.Path)
	return ok
}

// credentialsBeneath walks the effect's tree, once.
func (s *subject) credentialsBeneath() (files []string, complete bool) {
	if !s.walked {
		s.credentials, s.complete = s.Credentials(s.Effect)
		s.credentials = slices.DeleteFunc(s.credentials, func(file string) bool { return git.Ignored(s.Unignored, file) })
		// The walk passes over git's directory, but grep -r does not.
		if s.reads && s.Unignored == "" {
			s.credentials = append(s.credentials, s.tokenFiles()...)
		}
		s.walked = true
	}
	return s.credentials, s.complete
}

// phrase names the effect for a reason: "reads ~/.ssh/config".
func (s *subject) phrase() string {
	verb := [...]string{effect.List: "lists ", effect.Read: "reads ", effect.Write: "writes ", effect.Delete: "deletes "}
	if !s.Kind.OnPath() {
		return "uses " + s.show(s.Path)
	}
	if s.Link != "" {
		return verb[s.Kind] + s.show(s.Path) + " (through the link " + s.show(s.Link) + ")"
	}
	return verb[s.Kind] + s.show(s.Path)
}

// show shortens a path under the home.
func (j *Judge) show(p string) string {
	if home := string(j.Scope.Home); home != "/" && fspath.Within(p, home) {
		return "~" + p[len(home):]
	}
	return p
}

// when is the hit of a rule that needs no more than a condition.
func when(condition bool, what string) hit {
	if !condition {
		return hit{}
	}
	return hit{message: what}
}

// ofKind is the hit of a rule that matches every effect of one kind.
func (s *subject) ofKind(kind effect.Kind, what string) hit {
	if s.Kind != kind {
		return hit{}
	}
	return hit{message: what + " (" + s.Detail + ")"}
}

// Getenv returns a variable of an environment.
func Getenv(env []string, name string) string {
	for _, pair := range env {
		if len(pair) > len(name) && pair[len(name)] == '=' && strings.HasPrefix(pair, name) {
			return pair[len(name)+1:]
		}
	}
	return ""
}

func exists(elem ...string) bool {
	_, err := os.Lstat(path.Join(elem...))
	return err == nil
}
