package policy

import (
	"bytes"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"agy-auto/internal/dotenv"
	"agy-auto/internal/fileclock"
	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
	"agy-auto/internal/redact"
	"agy-auto/internal/text"
)

// largestKeyFile is the size of the largest file that is searched for a key whatever its name, or that may be a fixture.
const largestKeyFile = 32 << 10

// holdsSecret is for a file whose name makes it suspect.
func holdsSecret(p string) bool {
	data, whole, err := text.ReadHead(p, text.MaxFile)
	if err == nil && !whole && !slices.Contains(data, 0) {
		return true // The rest of a text may hold anything. A binary is more likely a slide deck.
	}
	return redact.Contains(withoutNULs(data))
}

// withoutNULs is enough to search UTF-16, and an editor's swap file.
func withoutNULs(data []byte) string { return strings.ReplaceAll(string(data), "\x00", "") }

// mayHoldKey reports whether a file of this name is searched for a private key. To hide a source file would break the build.
func mayHoldKey(name string) bool {
	name = fspath.Original(fspath.Fold(name))
	return !slices.Contains(keylessExtensions, path.Ext(name)) && !Template(name) && !hasWord(name, testWords)
}

func (s *Scope) holdsKey(p string) bool {
	if !mayHoldKey(path.Base(p)) {
		return false
	}
	data, _ := text.PeekFile(p, largestKeyFile) // What cannot be read gives nothing away.
	contents := withoutNULs(data)
	// Editors' and agents' settings have many a "key" and "token" that is none, so only a token's shape counts.
	hasToken := fspath.Fold(path.Base(p)) == "settings.json" && redact.SecretVariable("", contents)
	return (hasToken || redact.HoldsPrivateKey(contents)) && !s.amongTestData(p)
}

// harmlessFixture reports whether the dotenv file p is a project's test data, with nothing in it that looks secret.
//
// A file that git ignores holds the user's own settings, and one that the tests load (.env.test, tests/.env) usually does.
// So those count only as they are tracked. But the agent can edit what git ignores, so more is asked of any untracked file.
func (s *Scope) harmlessFixture(p string) bool {
	project, rel, inProject := s.Project(p)
	name := fspath.Fold(path.Base(p))
	if !inProject || fspath.Original(name) != name || !s.forTests(p) {
		return false
	}
	data, err := text.PeekFile(p, largestKeyFile)
	if err != nil || dotenv.LooksSecret(data) {
		return false
	}
	loadedByTests := strings.HasPrefix(name, ".")
	isFixture := inDirectory(rel, fixtureDirs) || inDirectory(rel, testDirs) && !loadedByTests
	if isFixture && dotenv.LooksMadeUp(data) && !git.Ignored(project, p) {
		return true
	}
	return asTracked(p)
}

// asTracked reports whether git's index has the file as it is now.
func asTracked(p string) bool {
	repo, ok := git.Open(git.Disk{}, git.Top(path.Dir(p)))
	info, err := os.Lstat(p)
	if !ok || err != nil {
		return false
	}
	rel := strings.TrimPrefix(p, repo.Tree+"/")
	return slices.ContainsFunc(entriesNamed(repo, path.Base(p)), func(e git.IndexEntry) bool { return string(e.Name) == rel && e.Describes(info) })
}

// knownEntries holds what entriesNamed has found, by index and name. A jail's holder asks about each fixture before each command.
var knownEntries sync.Map

// entriesNamed returns the index's entries that end in a name, or none if it cannot be read.
func entriesNamed(repo git.Repository, name string) []git.IndexEntry {
	type known struct {
		stamp   string
		entries []git.IndexEntry
	}
	key, now := [2]string{repo.Dir, name}, known{stamp: fileclock.Stamp(repo.Dir + "/index")}
	if last, ok := knownEntries.Load(key); ok && now.stamp != "" && last.(known).stamp == now.stamp {
		return last.(known).entries
	}
	err := repo.WalkIndex(func(e git.IndexEntry) {
		if bytes.HasSuffix(e.Name, []byte(name)) {
			now.entries = append(now.entries, e.Clone())
		}
	})
	if err != nil {
		return nil
	}
	knownEntries.Store(key, now)
	return now.entries
}
