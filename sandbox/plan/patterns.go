package plan

import (
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"agy-auto/internal/fspath"
)

// opens expands patterns that widen the jail. Unlike Paths.Expand, it follows no
// link that lies in one of the writable trees: confined code could have put it
// where a pattern looks, and pointed it anywhere.
func (p *Plan) opens(writable, patterns []string, sealed func(string) bool) (paths []string) {
	for _, pattern := range patterns {
		fixed, glob := strings.TrimSuffix(pattern, "/**"), ""
		if fspath.IsGlob(fixed) {
			fixed, glob = doublestar.SplitPattern(fixed)
		}
		for _, base := range p.Anchored(fixed) {
			matches := []string{"."}
			if glob != "" {
				matches, _ = doublestar.Glob(os.DirFS(base), glob, doublestar.WithNoFollow()) // Patterns are validated when read.
			}
			for _, match := range matches {
				if target, ok := fspath.ResolveAround(writable, path.Join(base, match)); ok && !sealed(target) {
					paths = append(paths, target)
				}
			}
		}
	}
	return paths
}

// openLinks shows the links by which patterns name what they open, so that a command can use the same names.
func (p *Plan) openLinks(writable, opened []string, patterns ...[]string) {
	for _, pattern := range slices.Concat(patterns...) {
		for _, name := range p.Anchored(strings.TrimSuffix(pattern, "/**")) {
			target, ok := fspath.ResolveAround(writable, name)
			if ok && target != name && NamesOnePlace(pattern) && slices.Contains(opened, target) {
				p.Base.Read = append(p.Base.Read, name)
			}
		}
	}
}

// Anchored returns the paths that a pattern without wildcards names, unresolved.
func (p *Plan) Anchored(pattern string) (paths []string) {
	if rest, ok := strings.CutPrefix(pattern+"/", "~/"); ok {
		return []string{p.Grant.Where.Home.Join(rest)}
	}
	if path.IsAbs(pattern) {
		return []string{path.Clean(pattern)}
	}
	for _, project := range p.Grant.Where.Projects {
		paths = append(paths, path.Join(project, pattern))
	}
	return paths
}

// closes is Paths.Expand for long lists of places, most of which do not exist
// and so need no resolving.
func (p *Plan) closes(patterns []string) (paths []string) {
	for _, pattern := range patterns {
		if plain := p.Anchored(strings.TrimSuffix(pattern, "/**")); fspath.IsGlob(pattern) || slices.ContainsFunc(plain, fspath.Exists) {
			paths = append(paths, p.Policy.Paths.Expand([]string{pattern})...)
		} else {
			paths = append(paths, slices.DeleteFunc(plain, func(file string) bool { return !fspath.WithinAny(file, p.Base.Write) })...)
		}
	}
	return paths
}

// OpenAlias shows the link by which the shell reached a project, if it did, so
// that the command finds itself under the same name. It opens nothing new.
func (p *Plan) OpenAlias(workingDir string) {
	for i := range len(workingDir) + 1 {
		if i < len(workingDir) && workingDir[i] != '/' || !path.IsAbs(workingDir[:i]) {
			continue
		}
		if target, ok := fspath.ResolveAround(p.Base.Write, workingDir[:i]); ok && slices.Contains(p.Grant.Where.Projects, target) {
			p.Base.Read = append(p.Base.Read, workingDir[:i])
			return
		}
	}
}

// OpenHomeAlias shows the links by which $HOME leads to the home, so that programs find what is open there.
func (p *Plan) OpenHomeAlias(home string) {
	resolved := string(p.Grant.Where.Home)
	if target, ok := fspath.ResolveAround(p.Base.Write, home); ok && path.IsAbs(home) && home != resolved && target == resolved {
		// A jail shows the way to each path that it is given, and this one is open already.
		p.Base.Read = append(p.Base.Read, home+strings.TrimPrefix(p.Cache, resolved))
	}
}
