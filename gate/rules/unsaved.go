package rules

import (
	"os"
	"path"
	"slices"

	"agy-auto/gate/effect"
	"agy-auto/internal/fspath"
	"agy-auto/sandbox/checkpoint"
)

// overwriters replace all that a file holds. A file tool has no program.
var overwriters = []string{
	">", ">|", "&>", ">&", "tee", "cp", "mv", "dd", "truncate", "shred", "install", "ln", "curl", "wget", "tar", "sort", "rsync", "",
}

func destroysUnsaved(s *subject) hit {
	deletes := s.Kind == effect.Delete && s.Extent != effect.Some && s.Program != "mv" && s.Program != "git"
	overwrites := s.Kind == effect.Write && s.Extent == effect.Exact && slices.Contains(overwriters, s.Program)
	if !s.inProject() || !deletes && !overwrites || s.Scope.Policy.Checkpoint.Mode == "off" {
		return hit{}
	}
	var victims []string
	if info, err := os.Lstat(s.Path); err == nil && (!info.IsDir() || s.Extent == effect.Tree) {
		victims = []string{s.Path}
	}
	if deletes {
		victims = append(victims, s.movedHere()...)
	}
	for _, victim := range victims {
		if why := s.whyUnsaved(victim, deletes); why != "" {
			return hit{what: s.does() + " for good: no checkpoint holds " + why}
		}
	}
	return hit{}
}

// movedHere returns what the line has moved, if it has moved anything to the path.
func (s *subject) movedHere() (sources []string) {
	arrived := false
	for _, e := range s.earlier {
		if e.Program == "mv" && e.Kind == effect.Delete {
			sources = append(sources, e.Path)
		}
		arrived = arrived || e.Program == "mv" && e.Kind == effect.Write && (fspath.Within(e.Path, s.Path) || fspath.Within(s.Path, e.Path))
	}
	if !arrived {
		return nil
	}
	return sources
}

func (s *subject) whyUnsaved(file string, deletes bool) string {
	project, rel, ok := s.Scope.Project(file)
	if !ok {
		return ""
	}
	switch rel, kind := checkpoint.Uncovered(s.Scope.Home, project, s.Scope.Policy.Checkpoint.Settings(), path.Clean(rel)); {
	case kind == checkpoint.Large:
		return rel + ", which is over [checkpoint] max_file_mb"
	case kind == checkpoint.Excluded && deletes:
		return rel + ", which is under [checkpoint] exclude"
	case kind == checkpoint.Unreadable:
		return rel + ", which cannot be read"
	}
	return ""
}
