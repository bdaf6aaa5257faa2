package rules

import (
	"os"
	"path"
	"slices"

	"agy-auto/gate/effect"
	"agy-auto/gate/policy"
	"agy-auto/internal/fspath"
)

// emptiedProjects returns the deletion of each project whose visible entries
// are all deleted one by one, as by `rm -rf *`.
func (j *Judge) emptiedProjects(effects []effect.Effect) []effect.Effect {
	var emptied []effect.Effect
	for _, project := range j.Scope.Projects {
		deleted := map[string]bool{}
		for _, e := range effects {
			if e.Kind == effect.Delete && e.Extent == effect.Tree && !e.Conditional && path.Dir(e.Path) == project {
				deleted[path.Base(e.Path)] = true
			}
		}
		if len(deleted) < 2 {
			continue
		}
		entries, _ := os.ReadDir(project) // unreadable: then nothing is known to be spared
		existing := 0
		spared := slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
			if deleted[entry.Name()] {
				existing++
			}
			return !deleted[entry.Name()] && entry.Name()[0] != '.'
		})
		if !spared && existing >= 2 {
			emptied = append(emptied, effect.Effect{Kind: effect.Delete, Path: project, Extent: effect.Tree})
		}
	}
	return emptied
}

func deletesProject(s *subject) hit {
	if s.Kind != effect.Delete || s.Extent == effect.Some {
		return hit{}
	}
	return when(slices.ContainsFunc(s.Scope.Projects, func(project string) bool { return fspath.Within(project, s.Path) }),
		s.phrase()+", and with it the whole project")
}

func deletesTreeOutside(s *subject) hit {
	if s.Kind != effect.Delete || s.Path == "" || s.Extent == effect.Exact || s.inProject() {
		return hit{}
	}
	return when(s.onTree() && !s.Scope.Disposable(s.Path), s.phrase()+" recursively, outside the project")
}

func deletesUnresolved(s *subject) hit {
	return when(s.Kind == effect.Delete && s.Path == "", "deletes a path that cannot be resolved ("+s.Detail+")")
}

func evaluatesUnresolved(s *subject) hit {
	return s.ofKind(effect.Eval, "runs shell code that cannot be resolved")
}

func publishes(s *subject) hit     { return s.ofKind(effect.Publish, "publishes") }
func elevates(s *subject) hit      { return s.ofKind(effect.Elevate, "takes another user's rights") }
func changesSystem(s *subject) hit { return s.ofKind(effect.ChangeSystem, "changes the system") }

func writesSystem(s *subject) hit {
	if !s.changes {
		return hit{}
	}
	const what = "a system or start-up file"
	origin, ok := s.Scope.System(s.Path)
	// The user may open a built-in place, such as /dev/shm, as scratch.
	if !ok || origin.File == "" && s.inScratch() {
		return s.holdsListed(s.Scope.System, s.Scope.Policy.Paths.SystemWrite, what)
	}
	return hit{message: s.phrase() + ", " + what, origin: origin}
}

// changesListed matches a change to a path that listed names, or to a tree that holds one of the patterns.
func (s *subject) changesListed(listed func(string) (policy.Origin, bool), patterns []string, what string) hit {
	if !s.changes {
		return hit{}
	}
	for _, p := range []string{s.Path, s.Link} {
		if p == "" {
			continue
		}
		if origin, ok := listed(p); ok {
			return hit{message: s.phrase() + ", " + what, origin: origin}
		}
	}
	return s.holdsListed(listed, patterns, what)
}

// holdsListed matches a change to a tree that holds one of the patterns.
func (s *subject) holdsListed(listed func(string) (policy.Origin, bool), patterns []string, what string) hit {
	// A selection, or a write to the whole project, is confined; the jail protects these files.
	if s.Extent != effect.Tree || s.isProjectRoot() {
		return hit{}
	}
	patterns = s.Scope.Locked.FromRepositories(patterns, s.Path)
	held, ok := s.Scope.Globs.Beneath(patterns, s.Path)
	if !ok && s.Kind == effect.Write {
		held, ok = s.Scope.Globs.WouldHold(patterns, s.Path)
	}
	if !ok {
		return hit{}
	}
	origin, _ := listed(held)
	return hit{message: s.phrase() + ", and with it " + s.show(held) + ", " + what, origin: origin}
}

func changesFrozen(s *subject) hit {
	return s.changesListed(s.Scope.Frozen, s.Scope.Policy.Rails.Frozen, "a frozen rail")
}

func changesProtected(s *subject) hit {
	return s.changesListed(s.Scope.Protected, s.Scope.Policy.Workspace.Protected, "a protected path")
}

func changesSensitive(s *subject) hit {
	if !s.changes {
		return hit{}
	}
	return s.changesListed(s.Scope.Sensitive, s.Scope.SensitivePlaces(), "which CI, git or an agent will obey")
}
