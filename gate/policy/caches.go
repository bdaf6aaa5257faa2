package policy

import (
	"slices"
	"strings"

	"agy-auto/internal/fspath"
	"agy-auto/sandbox/cache"
	"agy-auto/sandbox/plan"
)

// MovedCaches returns a Grant's Caches.
func (s *Scope) MovedCaches() []string { return s.caches() }

func (s *Scope) findMovedCaches() []string {
	if !s.OpensSettings {
		return cache.Moved(s.Home, s.Env, []string{"/"})
	}
	return cache.Moved(s.Home, s.Env, s.Projects)
}

// usersCache returns the user's build cache that holds p, if jailed code is shown one, and p relative to it.
func (s *Scope) usersCache(p string) (_ cache.Place, rel string, ok bool) {
	for _, place := range cache.Places(s.Home, s.MovedCaches()) {
		if place.Path == "" {
			continue
		}
		if target, err := fspath.Resolve("/", place.Path, true); err == nil && fspath.Within(p, target) {
			place.Path, ok = plan.AdmitCache(s.Sandbox(), s.Where, s.Projects, place.Path)
			return place, strings.TrimPrefix(p, target), ok
		}
	}
	return cache.Place{}, "", false
}

// readableTool reports whether p is part of a toolchain or of a build cache, less the parts that may hold a login.
func (s *Scope) readableTool(p string) bool {
	toolchain := s.Toolchain(p)
	if toolchain && !fspath.Within(p, string(s.Home)) || cache.DirOf(s.Home, s.Projects).Shows(p) {
		return true
	}
	place, _, ok := s.usersCache(p)
	if !ok {
		return toolchain
	}
	return !slices.ContainsFunc(place.Withheld(), func(part string) bool {
		return fspath.Within(p, part) || !toolchain && fspath.Within(part, p)
	})
}

// JailsCopy returns where a file of a build cache lies that only jailed commands find at p.
func (s *Scope) JailsCopy(p string) (file string, ok bool) {
	if fspath.Exists(p) {
		return "", false
	}
	place, rel, ok := s.usersCache(p)
	if !ok {
		return "", false
	}
	return cache.DirOf(s.Home, s.Projects).Added(place, rel)
}
