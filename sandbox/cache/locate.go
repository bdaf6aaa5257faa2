package cache

import (
	"cmp"
	"path"
	"runtime"
	"slices"
	"strings"

	"agy-auto/internal/agy"
	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/registry"
)

// Place is where the user has one tool's cache, or would have it.
type Place struct {
	*kind
	// Path is empty for a cache that is never shared.
	Path string
}

// Moved returns NAME=PATH for each cache that the user's variables or settings have taken from its usual place.
// env must be the user's own, since the agent can set variables in a terminal. No file in the untrusted trees counts.
func Moved(home agy.Home, env, untrusted []string) (moved []string) {
	settings := registry.Source{Home: string(home), Writable: untrusted, Env: env}
	users, usual := locator{home, env, settings.Lookup()}, locator{home: home}
	for i := range kinds {
		if place := users.first(kinds[i].places); place != usual.first(kinds[i].places) {
			moved = append(moved, kinds[i].name+"="+place)
		}
	}
	return moved
}

// Places returns one for each kind of cache, given those that have Moved.
func Places(home agy.Home, moved []string) []Place {
	places := make([]Place, len(kinds))
	for i := range kinds {
		places[i] = Place{&kinds[i], cmp.Or(lookup(moved, kinds[i].name), locator{home: home}.first(kinds[i].places))}
	}
	return places
}

func lookup(entries []string, name string) string {
	for _, entry := range entries {
		if key, value, _ := strings.Cut(entry, "="); key == name {
			return value
		}
	}
	return ""
}

// locator expands a kind's places. With only a home, it finds the usual ones.
type locator struct {
	home      agy.Home
	variables []string
	setting   func(tool registry.Tool, name string) string
}

func (l locator) first(places []string) string {
	for _, place := range places {
		start, rest, _ := strings.Cut(place, "/")
		if start, _, _ = strings.Cut(l.expand(start), ":"); path.IsAbs(start) { // GOPATH is a list.
			return path.Join(start, rest)
		}
	}
	return ""
}

func (l locator) expand(start string) string {
	usual := func(variable, linux, darwin string) string {
		if runtime.GOOS == "darwin" {
			return l.home.Join(darwin)
		}
		return cmp.Or(l.expand(variable), l.home.Join(linux))
	}
	switch start {
	case "~":
		return string(l.home)
	case "$CACHE":
		return usual("$XDG_CACHE_HOME", ".cache", "Library/Caches")
	case "$DATA":
		return usual("$XDG_DATA_HOME", ".local/share", "Library")
	}
	if tool, key, ok := strings.Cut(start, "#"); ok && l.setting != nil {
		value := l.setting(registry.Tool(tool), key)
		for _, home := range []string{"~/", "${HOME}/", "${user.home}/", "${env.HOME}/"} {
			if rest, ok := strings.CutPrefix(value, home); ok {
				return l.home.Join(rest)
			}
		}
		return value
	}
	return lookup(l.variables, strings.TrimPrefix(start, "$"))
}

// Withheld lists the parts of the cache that may hold a login.
func (p Place) Withheld() []string {
	return jail.Overlay{Path: p.Path, Omitted: p.omitted, Censored: p.censored}.Withheld()
}

func (p Place) isCensored(rel string) bool {
	return slices.ContainsFunc(p.censored, func(pattern string) bool {
		matched, _ := path.Match(pattern, rel)
		return matched
	})
}
