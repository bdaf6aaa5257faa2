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

// resolvedCache is one of the user's build caches, with where its path leads.
type resolvedCache struct {
	cache.Place
	target string
}

func (s *Scope) resolveCaches() (all []resolvedCache) {
	for _, place := range cache.Places(s.Home, s.MovedCaches()) {
		target := place.Path
		if fspath.Exists(target) { // Most do not, and resolving takes a system call for each part.
			target, _ = fspath.Resolve("/", target, true)
		}
		if target != "" {
			all = append(all, resolvedCache{place, target})
		}
	}
	return all
}

// usersCache returns the user's build cache that holds p, if jailed code is shown one, and p relative to it.
func (s *Scope) usersCache(p string) (_ cache.Place, rel string, ok bool) {
	for _, c := range s.resolvedCaches() {
		if fspath.Within(p, c.target) {
			c.Path, ok = plan.AdmitCache(s.Sandbox(), s.Where, s.Projects, c.Path)
			return c.Place, strings.TrimPrefix(p, c.target), ok
		}
	}
	return cache.Place{}, "", false
}

// readableTool reports whether p is part of a toolchain or of a build cache, less the parts that may hold a login.
func (s *Scope) readableTool(p string) bool {
	if fspath.Within(string(s.Home), p) {
		return false
	}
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
