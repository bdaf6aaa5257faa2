package pathglob

import (
	"slices"
	"syscall"

	"agy-auto/internal/fspath"
)

// Link is a pattern that passes a symbolic link, as /tmp does on macOS and ~/.ssh under a dotfile manager.
// Paths arrive resolved, so the pattern's own directories must be resolved to meet them.
type Link struct {
	Pattern string
	// Target is where the pattern's fixed part leads, and wild is the rest of the pattern.
	Target, wild string
}

// CoveringByLink finds a pattern that covers p once its own links are resolved. spell is Exact or fspath.Fold.
func (m *Matcher) CoveringByLink(patterns []string, p string, spell func(string) string) (string, bool) {
	for _, l := range m.Links(patterns) {
		if rel, ok := fspath.Rel(spell(p), spell(l.Target)); ok && Covers(spell(l.wild), rel) {
			return l.Pattern, true
		}
	}
	return "", false
}

type linksOfList struct {
	patterns []string
	links    []Link
}

// Links looks at the disk once for each list, however many paths are judged.
func (m *Matcher) Links(patterns []string) (links []Link) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, known := range m.links {
		if slices.Equal(known.patterns, patterns) {
			return known.links
		}
	}
	for _, pattern := range patterns {
		dirs, rest := m.split(pattern)
		fixed, wild := SplitFixed(rest)
		for _, dir := range dirs {
			if !m.passesLink(dir, fixed) {
				continue
			}
			if target, err := fspath.Resolve(dir, fixed, true); err == nil {
				links = append(links, Link{pattern, target, wild})
			}
		}
	}
	m.links = append(m.links, linksOfList{patterns, links})
	return links
}

// PassesLink reports whether an absolute path has a link in it. For many paths that are mostly missing, it is cheaper than a stat of each.
func (m *Matcher) PassesLink(p string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.passesLink("", p[1:])
}

// passesLink goes down from dir, and stops at the first part of rel that is no directory.
func (m *Matcher) passesLink(dir, rel string) bool {
	whole := dir + "/" + rel
	for end := len(dir) + 2; end <= len(whole); end++ {
		if end < len(whole) && whole[end] != '/' {
			continue
		}
		if kind := m.fileType(whole[:end], end < len(whole)); kind != syscall.S_IFDIR {
			return kind == syscall.S_IFLNK
		}
	}
	return false
}

// fileType is 0 for a path that is missing.
func (m *Matcher) fileType(path string, isParent bool) uint32 {
	if kind, known := m.parents[path]; known {
		return kind
	}
	kind := fspath.Type(path, false)
	if isParent {
		m.parents[path] = kind
	}
	return kind
}
