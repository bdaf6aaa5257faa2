package plan

import (
	"errors"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"agy-auto/internal/fspath"
	"agy-auto/internal/state"
	"agy-auto/sandbox/finder"
	"agy-auto/sandbox/grant"
)

// HoldsPackages names the directories that hold other people's files or git's
// own. They are most of a large tree, and no search enters them.
func HoldsPackages(name string) bool {
	return name == "node_modules" || name == "site-packages" || name == "__pycache__" || name == ".git"
}

// Credentials returns the credential files beneath the resolved directory dir.
// If it gave up after budget entries (0 is no limit), complete is false.
func Credentials(pol *grant.Policy, dir string, budget int) (files []string, complete bool) {
	own := lastNames(pol.Credentials)
	wanted := func(name string) bool { return pol.Paths.CredentialName(name) || own.match(name) }
	result, err := finder.Search{
		Root: dir, Wanted: wanted, Suspect: pol.Paths.MayHoldKey, Confirm: pol.Paths.Credential, Skipped: HoldsPackages, Budget: budget,
	}.Run()
	return slices.DeleteFunc(result.Found, func(p string) bool { return !isCredential(pol, p) }), err == nil
}

func isCredential(pol *grant.Policy, p string) bool {
	if !pol.Paths.Credential(p) {
		return false
	}
	// A directory called .env is a Python environment.
	info, err := os.Stat(p)
	return err == nil && (!info.IsDir() || !pol.Paths.CredentialName(path.Base(p)))
}

// nameFilter holds patterns for the last part of a path, in lower case.
type nameFilter struct {
	exact map[string]bool
	globs []string
}

func lastNames(patterns []string) nameFilter {
	f := nameFilter{exact: map[string]bool{}}
	for _, pattern := range patterns {
		pattern = fspath.Fold(pattern)
		name := path.Base(strings.TrimSuffix(pattern, "/**"))
		switch {
		case !doublestar.ValidatePattern(name) || strings.Count(name, "{") != strings.Count(name, "}"):
			f.globs = append(f.globs, "*") // The cut fell inside braces.
		case fspath.IsGlob(name):
			f.globs = append(f.globs, name)
		default:
			f.exact[name] = true
		}
	}
	return f
}

func (f nameFilter) match(name string) bool {
	name = fspath.Fold(name)
	return f.exact[name] || slices.ContainsFunc(f.globs, func(glob string) bool { return doublestar.MatchUnvalidated(glob, name) })
}

// Scan is what a tree holds that a jail must treat apart.
type Scan struct {
	Credentials []string
	// Guarded are the gate's own, frozen rails, CI files and agent rules.
	Guarded []string
	// gitEntries are the directories and files called .git.
	gitEntries []string
	// Unreadable directories could not be searched, so they may hold anything.
	Unreadable []string
	// Unwatched says that nothing will tell of changes to one of the trees.
	Unwatched bool
}

// NamesOnePlace reports whether a pattern is a plain path, with or without all that lies beneath it.
func NamesOnePlace(pattern string) bool { return !fspath.IsGlob(strings.TrimSuffix(pattern, "/**")) }

// Scan looks through trees as they are now.
func (p *Plan) Scan(trees ...string) (found Scan, err error) {
	for _, tree := range trees {
		err = errors.Join(err, p.scan(&found, tree))
	}
	return found, err
}

// mostLooks is how many new files a command waits to have searched for a key: about a second's worth.
// Source files do not count, so only a tree that holds a data set has more.
const mostLooks = 50_000

func (p *Plan) scan(s *Scan, root string) error {
	pol := p.Policy
	patterns := slices.Concat(pol.Credentials, pol.Guarded, []string{".git"})
	names, indexes := lastNames(patterns), p.Grant.Where.Home.CacheDir()+"/index"
	result, err := p.search(finder.Search{
		Root: root, Skipped: HoldsPackages, Suspect: pol.Paths.MayHoldKey, Confirm: pol.Paths.Credential, Looks: mostLooks,
		Wanted: func(name string) bool { return names.match(name) || pol.Paths.CredentialName(name) },
		Index:  indexes + "/" + state.Key(append(patterns, root, state.BinaryID())...),
	})
	state.Tidy(indexes, time.Now().AddDate(0, -1, 0))
	if err != nil {
		return err
	}
	s.Unreadable, s.Unwatched = append(s.Unreadable, result.Unreadable...), s.Unwatched || !result.Watched
	for _, file := range result.Found {
		switch {
		case path.Base(file) == ".git":
			s.gitEntries = append(s.gitEntries, file)
		case isCredential(pol, file):
			if target, err := fspath.Resolve("/", file, true); err == nil && !pol.Paths.CredentialException(target) {
				s.Credentials = append(s.Credentials, file)
			}
		case pol.Paths.Guarded(file):
			s.Guarded = append(s.Guarded, file)
		}
	}
	return nil
}
