// Package cache keeps each project's build caches: it finds the user's own, lets jailed code start from
// them without changing them, and bounds what jailed code adds.
package cache

import (
	"crypto/rand"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"agy-auto/internal/agy"
	"agy-auto/internal/filelock"
	"agy-auto/internal/fspath"
	"agy-auto/internal/state"
	"agy-auto/sandbox/jail"
)

// Dir holds the caches of one set of projects. Jailed code reaches only Own directly.
type Dir string

func storesDir(home agy.Home) string { return home.CacheDir() + "/caches" }

// DirOf names the caches of a set of projects. They need not exist.
func DirOf(home agy.Home, projects []string) Dir {
	return Dir(storesDir(home) + "/" + state.Key(slices.Sorted(slices.Values(projects))...)[:16])
}

// Own holds the caches that do not lie over one of the user's.
func (d Dir) Own() string { return string(d) + "/own" }

// Shows reports whether a path is among what the projects' jailed code has put in its caches.
func (d Dir) Shows(p string) bool {
	layer, inLayers := strings.CutPrefix(p, string(d)+"/layers/")
	layer, _, _ = strings.Cut(layer, "/")
	return fspath.Within(p, d.Own()) || inLayers && fspath.Within(p, jail.Overlay{Layers: string(d) + "/layers/" + layer}.Upper())
}

// record lists the projects. Its time is that of the last use, and it is locked for as long as that lasts.
func (d Dir) record() string { return string(d) + "/projects" }

// NewDraft names a place for the layers of an overlay that lasts for one command.
func (d Dir) NewDraft() string { return string(d) + "/drafts/" + rand.Text() }

func (d Dir) layers(p Place) string {
	return string(d) + "/layers/" + strings.ReplaceAll(p.name, "/", "-") + "-" + state.Key(p.Path)[:4]
}

// Store is a Dir in use, which no cleaning removes.
type Store struct {
	Dir
	home     agy.Home
	projects []string
	lock     *os.File

	mu sync.Mutex
	// withheld holds what is hidden of each cache that has no overlay, by its path.
	withheld map[string][]string
	// prepared holds the caches whose part of Own has been linked or seeded, and whether they then had an overlay.
	prepared map[string]bool
}

// Open creates the projects' caches if need be. Close them in the end.
func Open(home agy.Home, projects []string) (*Store, error) {
	s := &Store{
		Dir: DirOf(home, projects), home: home, projects: projects,
		withheld: map[string][]string{}, prepared: map[string]bool{},
	}
	var err error
	for range 5 { // A cleaning may take the directory away between any two steps.
		if err = s.enter(); err == nil {
			return s, nil
		}
	}
	return nil, err
}

func (s *Store) enter() (err error) {
	if err := os.MkdirAll(s.Own(), 0o700); err != nil {
		return err
	}
	if s.lock, err = filelock.Claim(s.record(), filelock.Shared); err != nil {
		return err
	}
	if _, err = s.lock.WriteAt([]byte(strings.Join(s.projects, "\x00")), 0); err != nil && !errors.Is(err, unix.ENOSPC) {
		s.lock.Close()
		return err
	}
	return nil
}

// Close ends the use.
func (s *Store) Close() {
	_ = os.Chtimes(s.record(), time.Time{}, time.Now()) // It only makes the caches last longer.
	s.lock.Close()
}
