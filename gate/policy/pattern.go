package policy

import (
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"agy-auto/internal/fspath"
)

// Covers reports whether a relative glob matches the relative path rel or a directory above it.
func Covers(pattern, rel string) bool {
	wild := strings.IndexAny(pattern, fspath.GlobCharacters)
	if wild < 0 {
		return pattern == "." || fspath.Within(rel, pattern)
	}
	if !strings.HasPrefix(rel, strings.TrimSuffix(pattern[:wild], "/")) {
		return false
	}
	return doublestar.MatchUnvalidated(pattern, rel) || doublestar.MatchUnvalidated(pattern+"/**", rel)
}

// Literal returns the glob that matches exactly the path p.
func Literal(p string) string { return fspath.Literal(p) }

// anchors returns the directories that a pattern starts from, and the rest of
// it. They are kept apart so that a bracket in a directory's name stays a bracket.
func (s *Scope) anchors(pattern string) (dirs []string, rest string) {
	switch {
	case pattern == "~":
		return s.home, "."
	case pattern == "/":
		return s.root, "."
	case strings.HasPrefix(pattern, "~/"):
		return s.home, pattern[2:]
	case strings.HasPrefix(pattern, "/"):
		return s.root, pattern[1:]
	}
	return s.Projects, pattern
}

// relative returns p as seen from dir, if it lies there.
func relative(p, dir string) (string, bool) {
	if !fspath.Within(p, dir) {
		return "", false
	}
	return strings.TrimPrefix(p[len(dir):], "/"), true
}

// opens returns the first pattern that covers p. It is for lists that allow, so letter case counts.
func (s *Scope) opens(patterns []string, p string) (string, bool) {
	return s.first(patterns, p, Covers)
}

// closes is opens for lists that deny: names are folded, since another spelling may be the same file.
func (s *Scope) closes(patterns []string, p string) (string, bool) {
	// Most patterns start from the same directory, so it is folded once for them all.
	var last, rel string
	var beneath bool
	p = fspath.Fold(p)
	for _, pattern := range patterns {
		dirs, rest := s.anchors(pattern)
		for _, dir := range dirs {
			if dir != last {
				last = dir
				rel, beneath = relative(p, fspath.Fold(dir))
			}
			if beneath && Covers(fspath.Fold(rest), rel) {
				return pattern, true
			}
		}
	}
	return "", false
}

func (s *Scope) first(patterns []string, p string, covers func(pattern, rel string) bool) (string, bool) {
	for _, pattern := range patterns {
		dirs, rest := s.anchors(pattern)
		for _, dir := range dirs {
			if rel, ok := relative(p, dir); ok && covers(rest, rel) {
				return pattern, true
			}
		}
	}
	return "", false
}

// Expand returns the resolved paths that patterns name. A pattern without
// wildcards is returned whether or not it exists; one that ends in "/**" gives its directory.
func (s *Scope) Expand(patterns []string) []string {
	var paths []string
	for _, pattern := range patterns {
		dirs, rest := s.anchors(strings.TrimSuffix(pattern, "/**"))
		for _, dir := range dirs {
			matches := []string{rest}
			if fspath.IsGlob(rest) {
				matches, _ = doublestar.Glob(os.DirFS(dir), rest, doublestar.WithNoFollow()) // patterns are validated when read
			}
			for _, rel := range matches {
				if resolved, err := fspath.Resolve(dir, rel, true); err == nil {
					paths = append(paths, resolved)
				}
			}
		}
	}
	return paths
}

// Beneath returns a path that one of the patterns names inside the tree dir.
func (s *Scope) Beneath(patterns []string, dir string) (string, bool) {
	detours := s.detoursOf(patterns)
	for _, pattern := range patterns {
		if !s.mayEnter(pattern, dir) && !slices.ContainsFunc(detours, func(d detour) bool { return d.pattern == pattern }) {
			continue
		}
		for _, p := range s.Expand([]string{pattern}) {
			if _, err := os.Lstat(p); err == nil && fspath.Within(p, dir) {
				return p, true
			}
		}
	}
	return "", false
}

// mayEnter reports whether a pattern, as it is spelled, can name something in the tree dir.
func (s *Scope) mayEnter(pattern, dir string) bool {
	dirs, fixed := s.anchors(pattern)
	wild := fspath.IsGlob(fixed)
	if wild {
		fixed, _ = doublestar.SplitPattern(fixed)
	}
	return slices.ContainsFunc(dirs, func(anchor string) bool {
		start := path.Join(anchor, fixed)
		return fspath.Within(start, dir) || wild && fspath.Within(dir, start)
	})
}

// WouldHold returns a path that one of the patterns names inside dir, whether
// or not it exists: a tree that is moved or copied to dir may bring it along.
func (s *Scope) WouldHold(patterns []string, dir string) (string, bool) {
	for _, pattern := range patterns {
		dirs, rest := s.anchors(pattern)
		fixed, _ := doublestar.SplitPattern(rest)
		for _, anchor := range dirs {
			if fspath.Within(fspath.Fold(path.Join(anchor, fixed)), fspath.Fold(dir)) {
				return path.Join(anchor, rest), true
			}
		}
	}
	return "", false
}

// Reaches reports whether a pattern from outside the policy covers p or, for a tree, something in it.
func (s *Scope) Reaches(pattern, p string, tree bool) bool {
	pattern, err := glob.clean(pattern)
	if err != nil {
		return false
	}
	_, ok := s.deniedBy("", []string{pattern}, p)
	if !ok && tree {
		_, ok = s.Beneath([]string{pattern}, p)
	}
	return ok
}
