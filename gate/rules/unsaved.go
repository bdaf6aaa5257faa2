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
	var lost []string
	if info, err := os.Lstat(s.Path); err == nil && (!info.IsDir() || s.Extent == effect.Tree) {
		lost = []string{s.Path}
	}
	if deletes {
		lost = append(lost, s.movedHere()...)
	}
	for _, file := range lost {
		if why := s.whyUnsaved(file, deletes); why != "" {
			return hit{message: s.phrase() + " for good: no checkpoint holds " + why}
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
		if e.Program == "mv" && e.Kind == effect.Write && fspath.Overlap(e.Path, s.Path) {
			arrived = true
		}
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
