package policy

import (
	"slices"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"

	"agy-auto/internal/fspath"
)

// detour is a place that a pattern names through a link, as /tmp is on macOS
// and ~/.ssh is under a dotfile manager. Paths arrive resolved, so the
// pattern's own directories must be resolved to meet them.
type detour struct {
	pattern string
	// target is where the pattern's fixed part leads, and wild is the rest of it.
	target, wild string
}

// linked returns the first pattern that covers p by a detour. Names are compared as spell gives them.
func (s *Scope) linked(patterns []string, p string, spell func(string) string) (string, bool) {
	for _, d := range s.detoursOf(patterns) {
		if rel, ok := relative(spell(p), spell(d.target)); ok && Covers(spell(d.wild), rel) {
			return d.pattern, true
		}
	}
	return "", false
}

func exactly(name string) string { return name }

// listDetours are the detours of one list of patterns.
type listDetours struct {
	patterns []string
	detours  []detour
}

// detoursOf looks at the disk once for each list, however many paths are judged.
func (s *Scope) detoursOf(patterns []string) []detour {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, known := range s.detours {
		if slices.Equal(known.patterns, patterns) {
			return known.detours
		}
	}
	var detours []detour
	for _, pattern := range patterns {
		dirs, rest := s.anchors(pattern)
		fixed, wild := rest, "."
		if fspath.IsGlob(rest) {
			fixed, wild = doublestar.SplitPattern(rest)
		}
		for _, dir := range dirs {
			if !s.throughLink(dir, fixed) {
				continue
			}
			if target, err := fspath.Resolve(dir, fixed, true); err == nil {
				detours = append(detours, detour{pattern, target, wild})
			}
		}
	}
	s.detours = append(s.detours, listDetours{patterns, detours})
	return detours
}

// throughLink reports whether rel passes a link on its way down from dir. It
// stops at the first part that is missing, as most are.
func (s *Scope) throughLink(dir, rel string) bool {
	whole := dir + "/" + rel
	for end := len(dir) + 2; end <= len(whole); end++ {
		if end < len(whole) && whole[end] != '/' {
			continue
		}
		if kind := s.kindOf(whole[:end], end < len(whole)); kind != syscall.S_IFDIR {
			return kind == syscall.S_IFLNK
		}
	}
	return false
}

// place is a path and its type, which is 0 if it is missing.
type place struct {
	path string
	kind uint32
}

// kindOf remembers the first parents, since many patterns share a few. A vfs.FS would remember every path, which makes a hook call 2% slower.
func (s *Scope) kindOf(path string, parent bool) uint32 {
	const remembered = 32
	if i := slices.IndexFunc(s.parents, func(p place) bool { return p.path == path }); i >= 0 {
		return s.parents[i].kind
	}
	var info syscall.Stat_t
	_ = syscall.Lstat(path, &info)
	kind := uint32(info.Mode) & syscall.S_IFMT //nolint:unconvert // it is narrower on macOS
	if parent && len(s.parents) < remembered {
		s.parents = append(s.parents, place{path, kind})
	}
	return kind
}
