package policy

import (
	"path"
	"slices"
	"strings"

	"agy-auto/gate/vfs"
	"agy-auto/internal/fspath"
	"agy-auto/sandbox/grant"
)

// Dotenv reports whether the credential p holds variables, of which jailed code is shown a stand-in.
func (s *Scope) Dotenv(p string) bool {
	format := s.format(p)
	return format == grant.Dotenv || format == grant.TestDotenv
}

// Credential reports whether the file at the resolved path p is a credential that the policy keeps closed.
func (s *Scope) Credential(p string) (Origin, bool) {
	if found(s.Opened(p)) {
		return Origin{}, false
	}
	if origin, ok := s.userCredential(p); ok {
		return origin, true
	}
	if found(s.Globs.CoveringFolded(credentialPlaces, p)) {
		return Origin{}, true
	}
	return Origin{}, s.builtInCredential(p)
}

// LinkedCredential reports whether p is where a credential place leads, as
// ~/dotfiles/ssh is when ~/.ssh links to it.
func (s *Scope) LinkedCredential(p string) bool {
	linked := func(patterns []string) bool { return found(s.Globs.CoveringByLink(patterns, p, fspath.Fold)) }
	return (linked(credentialPlaces) || linked(s.Policy.Paths.Credential)) && !found(s.Opened(p))
}

// Opened reports whether the policy lets p be read though it looks like a credential.
func (s *Scope) Opened(p string) (Origin, bool) {
	origin, ok := s.excepted(p)
	return origin, ok && !s.Locked.credential(p)
}

func (s *Scope) excepted(p string) (Origin, bool) {
	if pattern, ok := s.Globs.Covering(s.exceptions, p); ok {
		return s.Policy.Origin("paths.credential_exceptions", strings.TrimPrefix(pattern, anywhere)), true
	}
	// A shared directory does not open the credentials in it: each must be named.
	pattern, ok := s.Globs.Naming(s.Policy.Workspace.Shared, p)
	return s.Policy.Origin("workspace.shared", pattern), ok
}

func (s *Scope) userCredential(p string) (Origin, bool) {
	pattern, ok := s.Globs.CoveringFolded(s.credentials, p)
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
	name = originalName(name)
	return named(dotenvNames, name) || named(credentialNames, name) || named(keyNames, name) || named(suspectNames, name)
}

// originalName folds a name. For a backup or a swap file, which holds what its original did, it returns the original's.
func originalName(name string) string {
	name = fspath.Fold(name)
	original := fspath.Original(name)
	undotted := strings.TrimPrefix(original, ".") // Vim hides its swap files.
	if strings.HasPrefix(path.Ext(name), ".sw") && undotted != original && CredentialName(undotted) {
		return undotted
	}
	return original
}

// builtInCredential goes by a file's name, and by its contents where the name does not decide.
func (s *Scope) builtInCredential(p string) bool {
	name := originalName(path.Base(p))
	switch {
	case name == "settings.json" && fspath.Fold(p) == fspath.Fold(s.Home.Join(".gemini/settings.json")):
		return holdsSecret(p) // Where Gemini CLI keeps its MCP servers' keys.
	case !CredentialName(name) || Template(name):
		return s.holdsKey(p)
	case named(dotenvNames, name):
		return !s.harmlessFixture(p)
	case named(credentialNames, name):
		return true
	}
	return !s.amongTestData(p) && (named(keyNames, name) || holdsSecret(p))
}

// format says how a credential is best masked. Nothing is shown of one that the user has listed.
func (s *Scope) format(p string) grant.Format {
	name := originalName(path.Base(p))
	holdsVariables := named(dotenvNames, name) || name == ".envrc"
	isSwapFile := strings.HasPrefix(path.Ext(p), ".sw")
	switch {
	case holdsVariables && !isSwapFile && !found(s.userCredential(p)):
		if s.forTests(p) {
			return grant.TestDotenv
		}
		return grant.Dotenv
	case named(settingsNames, name) || named(dotenvNames, name):
		return grant.Settings
	}
	return grant.Opaque
}

func named(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return vfs.MatchStar(pattern, name) })
}

// Template reports whether p is named like .env.example, which shows the keys but not the values.
func Template(p string) bool {
	name := fspath.Fold(path.Base(p))
	// The domain of api.example.com.env is no such word, and .env.dist.local is somebody's own copy.
	return slices.Contains(sourceExtensions, path.Ext(name)) ||
		hasWord(strings.ReplaceAll(name, "example.com", ""), templateWords) && path.Ext(name) != ".local"
}

func hasWord(name string, words []string) bool {
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == '.' || r == '-' || r == '_' }) {
		if slices.Contains(words, word) {
			return true
		}
	}
	return false
}

func (s *Scope) forTests(p string) bool {
	return s.amongTestData(p) || hasWord(fspath.Fold(path.Base(p)), testWords)
}

func (s *Scope) amongTestData(p string) bool {
	_, rel, inProject := s.Project(p)
	if !inProject {
		return s.Toolchain(p)
	}
	return inDirectory(rel, fixtureDirs) || inDirectory(rel, testDirs)
}

func inDirectory(rel string, names []string) bool {
	return slices.ContainsFunc(strings.Split(rel, "/"), func(dir string) bool { return slices.Contains(names, dir) })
}
