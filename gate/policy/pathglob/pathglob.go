// Package pathglob matches resolved paths against a policy's globs. A glob starts from the home ("~/x"),
// from the root ("/x") or else from each project, and covers all that lies beneath what it matches.
package pathglob

import (
	"os"
	"path"
	"slices"
	"strings"
	"sync"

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

// IsRelative reports whether a glob starts from the projects.
func IsRelative(pattern string) bool { return pattern[0] != '/' && pattern[0] != '~' }

// Matcher matches for one home and its projects. It remembers which places are links, so it serves one call.
// Its methods that take several patterns return the first that fits.
type Matcher struct {
	home, root, projects []string

	mu    sync.Mutex
	links []linksOfList
	// parents holds the file type of each directory on the way to a pattern, since many patterns share a few.
	parents map[string]uint32
}

// New returns a Matcher that has not looked at the disk yet.
func New(home string, projects []string) *Matcher {
	return &Matcher{home: []string{home}, root: []string{"/"}, projects: projects, parents: map[string]uint32{}}
}

// split returns the directories that a pattern starts from, and the rest of it.
// They are kept apart so that a bracket in a directory's name is not read as a wildcard.
func (m *Matcher) split(pattern string) (dirs []string, rest string) {
	switch {
	case pattern == "~":
		return m.home, "."
	case pattern == "/":
		return m.root, "."
	case strings.HasPrefix(pattern, "~/"):
		return m.home, pattern[2:]
	case strings.HasPrefix(pattern, "/"):
		return m.root, pattern[1:]
	}
	return m.projects, pattern
}

// Covering finds a pattern that covers p as both are spelled. It is for lists that allow.
func (m *Matcher) Covering(patterns []string, p string) (string, bool) {
	return m.find(patterns, p, Exact, Covers)
}

// CoveringFolded is Covering for lists that deny: names are folded, since another spelling may be the same file.
func (m *Matcher) CoveringFolded(patterns []string, p string) (string, bool) {
	return m.find(patterns, p, fspath.Fold, Covers)
}

// Naming finds a pattern that matches p itself, and not merely a directory above it.
func (m *Matcher) Naming(patterns []string, p string) (string, bool) {
	return m.find(patterns, p, Exact, func(pattern, rel string) bool {
		return !strings.HasSuffix(pattern, "**") && doublestar.MatchUnvalidated(pattern, rel)
	})
}

// Exact is the spelling of a name that folds nothing.
func Exact(name string) string { return name }

func (m *Matcher) find(patterns []string, p string, spell func(string) string, matches func(pattern, rel string) bool) (string, bool) {
	// Most patterns start from the same directory, so p is placed in it once for them all.
	var last, rel string
	var beneath bool
	p = spell(p)
	for _, pattern := range patterns {
		dirs, rest := m.split(pattern)
		for _, dir := range dirs {
			if dir != last {
				last = dir
				rel, beneath = fspath.Rel(p, spell(dir))
			}
			if beneath && matches(spell(rest), rel) {
				return pattern, true
			}
		}
	}
	return "", false
}

// Expand returns the resolved paths that patterns name. A pattern without
// wildcards is returned whether or not it exists; one that ends in "/**" gives its directory.
func (m *Matcher) Expand(patterns []string) []string {
	var paths []string
	for _, pattern := range patterns {
		dirs, rest := m.split(strings.TrimSuffix(pattern, "/**"))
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

// Beneath returns an existing path that one of the patterns names inside the tree dir.
func (m *Matcher) Beneath(patterns []string, dir string) (string, bool) {
	links := m.Links(patterns)
	for _, pattern := range patterns {
		if !m.mayEnter(pattern, dir) && !slices.ContainsFunc(links, func(l Link) bool { return l.Pattern == pattern }) {
			continue
		}
		for _, p := range m.Expand([]string{pattern}) {
			if fspath.Within(p, dir) && fspath.Lexists(p) {
				return p, true
			}
		}
	}
	return "", false
}

// mayEnter reports whether a pattern, as it is spelled, can name something in the tree dir.
func (m *Matcher) mayEnter(pattern, dir string) bool {
	dirs, rest := m.split(pattern)
	fixed, wild := SplitFixed(rest)
	return slices.ContainsFunc(dirs, func(from string) bool {
		start := path.Join(from, fixed)
		return fspath.Within(start, dir) || wild != "." && fspath.Within(dir, start)
	})
}

// SplitFixed returns the part of a pattern before its wildcards, and the rest, which is "." if it has none.
func SplitFixed(pattern string) (fixed, wild string) {
	if fspath.IsGlob(pattern) {
		return doublestar.SplitPattern(pattern)
	}
	return pattern, "."
}

// WouldHold is Beneath whether or not the path exists: a tree that is moved or copied to dir may bring it along.
func (m *Matcher) WouldHold(patterns []string, dir string) (string, bool) {
	for _, pattern := range patterns {
		dirs, rest := m.split(pattern)
		fixed, _ := doublestar.SplitPattern(rest)
		for _, from := range dirs {
			if fspath.Within(fspath.Fold(path.Join(from, fixed)), fspath.Fold(dir)) {
				return path.Join(from, rest), true
			}
		}
	}
	return "", false
}
