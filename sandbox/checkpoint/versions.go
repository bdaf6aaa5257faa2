package checkpoint

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"math"
	"path"
	"strings"

	bolt "go.etcd.io/bbolt"
	"golang.org/x/sys/unix"

	"agy-auto/internal/agy"
	"agy-auto/internal/fspath"
)

// root is the path of the project's own directory.
const root = "."

// join is path.Join for names that need no cleaning.
func join(dir, name string) string {
	if dir == root {
		return name
	}
	return dir + "/" + name
}

// within reports whether one path of the project is another, or lies beneath it.
func within(rel, dir string) bool {
	return dir == root || fspath.Within(rel, dir)
}

// comparePaths puts a directory before its entries.
func comparePaths(a, b string) int {
	if a == root {
		a = ""
	}
	if b == root {
		b = ""
	}
	return strings.Compare(a, b)
}

func byPath(a, b Change) int { return comparePaths(a.Path, b.Path) }

// pathKey has a NUL between directory and name, so that a directory's entries lie together.
func pathKey(rel string) []byte {
	if rel == root {
		return []byte("\x00" + root)
	}
	return []byte(path.Dir(rel) + "\x00" + path.Base(rel))
}

func pastKey(rel string, until ID) []byte {
	return append(append(pathKey(rel), 0), numberKey(until)...)
}

// version is an Entry with its place in the store.
type version struct {
	Entry
	// key is good until its transaction ends.
	key []byte
	// until is the first checkpoint that no longer holds it.
	until ID
}

// stillPresent is the until of a path's latest version.
const stillPresent ID = math.MaxUint64

func (v *version) holds(id ID) bool { return v.since <= id && id < v.until }

func (v *version) path() string {
	dir, rest, _ := bytes.Cut(v.key, []byte{0})
	name, _, _ := bytes.Cut(rest, []byte{0})
	if len(dir) == 0 {
		return root
	}
	return join(string(dir), string(name))
}

// eachVersion visits those in a bucket whose key starts with prefix.
func eachVersion(tx *bolt.Tx, name string, prefix []byte, visit func(*version)) (err error) {
	cursor, v := bucket(tx, name).Cursor(), new(version)
	for key, value := cursor.Seek(prefix); key != nil && bytes.HasPrefix(key, prefix); key, value = cursor.Next() {
		if v.Entry, err = decodeEntry(value); err != nil {
			return err
		}
		if v.key, v.until = key, stillPresent; name == pastBucket {
			v.until = ID(binary.BigEndian.Uint64(key[len(key)-8:]))
		}
		visit(v)
	}
	return nil
}

func allVersions(tx *bolt.Tx, visit func(*version)) error {
	if err := eachVersion(tx, pastBucket, nil, visit); err != nil {
		return err
	}
	return eachVersion(tx, presentBucket, nil, visit)
}

func latestVersion(tx *bolt.Tx, rel string) (Entry, error) {
	if value := bucket(tx, presentBucket).Get(pathKey(rel)); value != nil {
		return decodeEntry(value)
	}
	return Entry{}, nil
}

// Latest returns the last saved version of a path.
func (s *Store) Latest(rel string) (latest Entry, err error) {
	err = s.view(func(tx *bolt.Tx) (err error) {
		latest, err = latestVersion(tx, rel)
		return err
	})
	return latest, err
}

// LinksSince returns, by the path that they lead to, the links within the project that there have been at or after a checkpoint.
func (s *Store) LinksSince(id ID) (map[string][]string, error) {
	links := map[string][]string{}
	return links, s.view(func(tx *bolt.Tx) error {
		return allVersions(tx, func(v *version) {
			if v.Kind != Link || v.until <= id {
				return
			}
			target := path.Clean(v.Target)
			if !path.IsAbs(target) {
				target = path.Join(s.project, path.Dir(v.path()), target)
			}
			for _, rel := range relativeTo(s.project, []string{target}) {
				links[rel] = append(links[rel], v.path())
			}
		})
	})
}

// UsersFormerPaths returns, by their contents, where the user's files were that have been moved or deleted since a checkpoint.
func (s *Store) UsersFormerPaths(start ID) (map[[sha256.Size]byte]string, error) {
	paths := map[[sha256.Size]byte]string{}
	return paths, s.view(func(tx *bolt.Tx) error {
		present := bucket(tx, presentBucket)
		return eachVersion(tx, pastBucket, nil, func(v *version) {
			if v.Kind == File && v.wasUsers(start) && present.Get(pathKey(v.path())) == nil {
				paths[v.Hash] = v.path()
			}
		})
	})
}

// wasUsers reports whether the conversation that began at start found this version, or it came to be outside the calls.
func (v *version) wasUsers(start ID) bool {
	return v.Kind != Absent && v.until > start && (v.since <= start || !v.ByAgent)
}

// OnlyAgents reports whether a conversation has made a file, and nobody else has touched it.
func OnlyAgents(home agy.Home, project, rel, conversation string) bool {
	s, err := Open(home, project)
	if err != nil {
		return false
	}
	defer s.Close()
	latest, err := s.Latest(rel)
	users, usersErr := s.UsersVersion(rel, conversation)
	now, _, _ := stat(unix.AT_FDCWD, project+"/"+rel)
	return err == nil && usersErr == nil && users.Kind == Absent && latest.ByAgent && latest.untouched(&now) && now.links == 1
}

// UsersVersion returns the last saved version of a path that a conversation found, or that came to be outside its calls.
// It is Absent if the path has only ever been that conversation's own.
func (s *Store) UsersVersion(rel, conversation string) (Entry, error) {
	start, err := s.Start(conversation)
	if err != nil {
		return Entry{}, err
	}
	return s.usersVersion(rel, start.ID)
}

// LastByUser returns the last saved version of a path that came to be outside the calls of every conversation.
func (s *Store) LastByUser(rel string) (Entry, error) { return s.usersVersion(rel, 0) }

func (s *Store) usersVersion(rel string, start ID) (users Entry, err error) {
	consider := func(v *version) {
		if v.wasUsers(start) {
			users = v.Entry
		}
	}
	err = s.view(func(tx *bolt.Tx) error {
		if err := eachVersion(tx, pastBucket, append(pathKey(rel), 0), consider); err != nil {
			return err
		}
		latest, err := latestVersion(tx, rel)
		consider(&version{Entry: latest, until: stillPresent})
		return err
	})
	return users, err
}
