package sandbox

import (
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"agy-auto/gate/policy"
	"agy-auto/internal/fspath"
	"agy-auto/internal/state"
	"agy-auto/sandbox/finder"
)

// holdsPackages names the directories that hold other people's files or git's
// own. They are most of a large tree, and no search enters them.
func holdsPackages(name string) bool {
	return name == "node_modules" || name == "site-packages" || name == "__pycache__" || name == ".git"
}

// Credentials returns the credential files beneath the resolved directory dir.
// If it gave up after budget entries (0 is no limit), complete is false.
func Credentials(scope *policy.Scope, dir string, budget int) (files []string, complete bool) {
	own := lastNames(scope.Policy.Paths.Credential)
	wanted := func(name string) bool { return policy.CredentialName(name) || own.match(name) }
	result, err := finder.Search{Root: dir, Wanted: wanted, Skipped: holdsPackages, Budget: budget}.Run()
	return slices.DeleteFunc(result.Found, func(p string) bool { return !isCredential(scope, p) }), err == nil
}

func isCredential(scope *policy.Scope, p string) bool {
	if _, ok := scope.Credential(p); !ok {
		return false
	}
	// A directory called .env is a Python environment.
	info, err := os.Stat(p)
	return err == nil && (!info.IsDir() || !policy.CredentialName(path.Base(p)))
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

// survey is what a tree holds that a jail must treat apart.
type survey struct {
	credentials []string
	// steering files may not change: the gate's own, frozen rails, CI files and agent rules.
	steering []string
	// gitEntries are the directories and files called .git.
	gitEntries []string
	// shut directories could not be searched, so they may hold anything.
	shut []string
	// directories is how many were searched.
	directories int
}

// steeringPatterns name what confined code may not change.
func steeringPatterns(scope *policy.Scope) []string {
	p := scope.Policy
	return slices.Concat(scope.SensitivePlaces(), scope.GateFilePlaces(), p.Rails.Frozen, p.Workspace.Protected, p.Paths.SystemWrite)
}

func namesOnePlace(pattern string) bool { return !fspath.IsGlob(strings.TrimSuffix(pattern, "/**")) }

func steers(scope *policy.Scope, p string) bool {
	_, sensitive := scope.Sensitive(p)
	_, system := scope.System(p)
	return sensitive || system || locked(scope, p)
}

// locked reports whether not even a person's approval opens p for writing.
func locked(scope *policy.Scope, p string) bool {
	_, frozen := scope.Frozen(p)
	_, protected := scope.Protected(p)
	return frozen || protected || scope.GateFile(p)
}

func (s *survey) add(scope *policy.Scope, root string) error {
	patterns := slices.Concat(scope.Policy.Paths.Credential, steeringPatterns(scope), []string{".git"})
	names, indexes := lastNames(patterns), CacheDir(scope.Home)+"/index"
	result, err := finder.Search{
		Root: root, Skipped: holdsPackages,
		Wanted: func(name string) bool { return names.match(name) || policy.CredentialName(name) },
		Index:  indexes + "/" + state.Key(append(patterns, root, binaryID())...),
	}.Run()
	state.Tidy(indexes, time.Now().AddDate(0, -1, 0))
	if err != nil {
		return err
	}
	s.shut, s.directories = append(s.shut, result.Shut...), s.directories+result.Directories
	for _, p := range result.Found {
		switch {
		case path.Base(p) == ".git":
			s.gitEntries = append(s.gitEntries, p)
		case isCredential(scope, p):
			if target, err := fspath.Resolve("/", p, true); err == nil && !isOpened(scope, target) {
				s.credentials = append(s.credentials, p)
			}
		case steers(scope, p):
			s.steering = append(s.steering, p)
		}
	}
	return nil
}

func isOpened(scope *policy.Scope, p string) bool {
	_, ok := scope.Opened(p)
	return ok
}
