package policy

import (
	"slices"
	"strings"
	"sync"

	"agy-auto/internal/fspath"
	"agy-auto/sandbox/cache"
	"agy-auto/sandbox/plan"
)

// BuildCaches finds the user's build caches, such as Go's module cache, of which jailed code is shown a copy.
type BuildCaches struct {
	// Moved returns a Grant's Caches: those that the user's settings put in another place.
	Moved func() []string

	scope    *Scope
	resolved func() []resolvedCache
}

// resolvedCache is a cache with where its path leads.
type resolvedCache struct {
	cache.Place
	target string
}

func newBuildCaches(s *Scope) *BuildCaches {
	b := &BuildCaches{scope: s}
	b.Moved = sync.OnceValue(func() []string {
		if !s.OpensSettings {
			return cache.Moved(s.Home, s.Env, []string{"/"}) // With "/" untrusted, no settings file is read.
		}
		return cache.Moved(s.Home, s.Env, s.Projects)
	})
	b.resolved = sync.OnceValue(b.resolve)
	return b
}

func (b *BuildCaches) resolve() (all []resolvedCache) {
	for _, place := range cache.Places(b.scope.Home, b.Moved()) {
		target := place.Path
		if target != "" && b.scope.Globs.PassesLink(target) && fspath.Exists(target) {
			target, _ = fspath.Resolve("/", target, true)
		}
		if target != "" {
			all = append(all, resolvedCache{place, target})
		}
	}
	return all
}

// holding returns the cache that holds p, if jailed code is shown it, and p relative to it.
func (b *BuildCaches) holding(p string) (_ cache.Place, rel string, ok bool) {
	for _, c := range b.resolved() {
		if fspath.Within(p, c.target) {
			c.Path, ok = plan.AdmitCache(b.scope.Sandbox(), b.scope.Where, b.scope.Projects, c.Path)
			return c.Place, strings.TrimPrefix(p, c.target), ok
		}
	}
	return cache.Place{}, "", false
}

// JailsCopy returns where a file of a cache lies that only jailed commands find at p.
func (b *BuildCaches) JailsCopy(p string) (file string, ok bool) {
	if fspath.Exists(p) {
		return "", false
	}
	place, rel, ok := b.holding(p)
	if !ok {
		return "", false
	}
	return cache.DirOf(b.scope.Home, b.scope.Projects).Added(place, rel)
}

// readableTool reports whether p is part of a toolchain or of a build cache, less the parts that may hold a login.
func (s *Scope) readableTool(p string) bool {
	toolchain := s.Toolchain(p)
	systemToolchain := toolchain && !fspath.Within(p, string(s.Home))
	if systemToolchain || cache.DirOf(s.Home, s.Projects).Shows(p) {
		return true
	}
	place, _, ok := s.Caches.holding(p)
	if !ok {
		return toolchain
	}
	return !slices.ContainsFunc(place.Withheld(), func(part string) bool {
		return fspath.Within(p, part) || !toolchain && fspath.Within(part, p)
	})
}
