package policy

import (
	"path"
	"slices"
	"strings"

	"agy-auto/gate/vfs"
	"agy-auto/internal/fspath"
	"agy-auto/internal/redact"
	"agy-auto/internal/text"
)

// Credential reports whether the file at the resolved path p is a credential that the policy keeps closed.
func (s *Scope) Credential(p string) (Origin, bool) {
	if _, ok := s.Opened(p); ok {
		return Origin{}, false
	}
	if origin, ok := s.userCredential(p); ok {
		return origin, true
	}
	if _, ok := s.closes(credentialPlaces, p); ok {
		return Origin{}, true
	}
	return Origin{}, s.credentialByName(p)
}

// LinkedCredential reports whether p is where a credential place leads, as
// ~/dotfiles/ssh is when ~/.ssh links to it.
func (s *Scope) LinkedCredential(p string) bool {
	_, builtIn := s.linked(credentialPlaces, p, fspath.Fold)
	_, own := s.linked(s.Policy.Paths.Credential, p, fspath.Fold)
	if !builtIn && !own {
		return false
	}
	_, opened := s.Opened(p)
	return !opened
}

// Opened reports whether the policy lets p be read though it looks like a credential.
func (s *Scope) Opened(p string) (Origin, bool) {
	if pattern, ok := s.opens(s.exceptions, p); ok {
		return s.Policy.Origin("paths.credential_exceptions", strings.TrimPrefix(pattern, anywhere)), true
	}
	// A shared directory does not open the credentials in it: each must be named.
	pattern, ok := s.first(s.Policy.Workspace.Shared, p, matchesItself)
	return s.Policy.Origin("workspace.shared", pattern), ok
}

func (s *Scope) userCredential(p string) (Origin, bool) {
	pattern, ok := s.closes(s.credentials, p)
	return s.Policy.Origin("paths.credential", strings.TrimPrefix(pattern, anywhere)), ok
}

// CredentialPlaces returns the patterns, built in and the user's, that name a
// credential by its place rather than by its name. Expand turns them into paths.
func (s *Scope) CredentialPlaces() []string {
	return slices.DeleteFunc(slices.Concat(credentialPlaces, s.credentials), func(pattern string) bool {
		return strings.Contains(pattern, "**/")
	})
}

// CredentialName reports whether a file of this name may be a credential by the
// built-in lists. It is a quick filter for walks; Credential has the last word.
func CredentialName(name string) bool {
	name = fspath.Fold(name)
	return named(credentialNames, name) || named(keyNames, name) || named(suspectNames, name)
}

func (s *Scope) credentialByName(p string) bool {
	name := fspath.Fold(path.Base(p))
	switch {
	case name == "settings.json" && fspath.Fold(p) == fspath.Fold(s.Home.Join(".gemini/settings.json")):
		// Where Gemini CLI keeps its MCP servers' keys.
	case !CredentialName(name) || Template(name):
		return false
	case named(credentialNames, name):
		return true
	case s.amongTestData(p):
		return false
	case named(keyNames, name):
		return true
	}
	data, whole, err := text.ReadHead(p, text.MaxFile)
	if err == nil && !whole && !slices.Contains(data, 0) {
		return true // The rest of a text may hold anything. A binary is more likely a slide deck.
	}
	return redact.Contains(strings.ReplaceAll(string(data), "\x00", "")) // It may be UTF-16.
}

func named(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return vfs.MatchStar(pattern, name) })
}

// Template reports whether p is named like .env.example, which shows the keys but not the values.
func Template(p string) bool {
	name := fspath.Fold(path.Base(p))
	words := strings.FieldsFunc(name, func(r rune) bool { return r == '.' || r == '-' || r == '_' })
	return slices.Contains(sourceExtensions, path.Ext(name)) ||
		slices.ContainsFunc(words, func(word string) bool { return slices.Contains(templateWords, word) })
}

func (s *Scope) amongTestData(p string) bool {
	_, rel, inProject := s.Project(p)
	if !inProject {
		return s.Toolchain(p)
	}
	return slices.ContainsFunc(strings.Split(rel, "/"), func(dir string) bool { return slices.Contains(testDirs, dir) })
}
