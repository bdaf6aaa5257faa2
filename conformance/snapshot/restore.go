package snapshot

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"agy-auto/sandbox/jail"
)

// Restore makes the tree hold what want does, touching only what differs.
func (t *Tree) Restore(want Snapshot) error {
	have, err := t.take(want)
	if err != nil {
		return err
	}
	paths := Diff(have, want)
	if len(paths) == 0 {
		return nil
	}
	dirs, err := unlock(have)
	if err != nil {
		return err
	}
	for _, path := range slices.Backward(paths) {
		if have[path] != nil && !reusable(have[path], want[path]) {
			if err := jail.RemoveAll(path); err != nil {
				return err
			}
		}
	}
	for _, path := range paths {
		if entry := want[path]; entry != nil {
			if err := entry.write(path); err != nil {
				return err
			}
			t.noteWritten(path, entry)
			dirs = append(dirs, path)
		}
	}
	// Directories get their modes last, since one may forbid the writes above.
	slices.Sort(dirs)
	for _, path := range slices.Backward(dirs) {
		if entry := want[path]; entry != nil && entry.Mode.IsDir() {
			if err := os.Chmod(path, entry.Mode); err != nil {
				return err
			}
		}
	}
	return nil
}

// noteWritten spares the next snapshot from reading a file that has just been restored.
func (t *Tree) noteWritten(path string, entry *Entry) {
	var st unix.Stat_t
	if entry.Mode.IsRegular() && unix.Lstat(path, &st) == nil {
		now := stampOf(&st)
		t.last[path] = &Entry{Mode: entry.Mode, Data: entry.Data, stamp: now, settled: now.before(horizon())}
	}
}

// unlock opens the directories that their owner cannot change, and lists them.
func unlock(have Snapshot) ([]string, error) {
	var locked []string
	for path, entry := range have {
		if entry.Mode.IsDir() && entry.Mode&0o700 != 0o700 {
			locked = append(locked, path)
		}
	}
	slices.Sort(locked)
	for _, path := range locked {
		if err := os.Chmod(path, 0o700); err != nil {
			return nil, err
		}
	}
	return locked, nil
}

// reusable reports whether want can be written over have. A file keeps its
// inode where it can, and with it its hard links.
func reusable(have, want *Entry) bool {
	if want == nil || have.Mode.Type() != want.Mode.Type() {
		return false
	}
	return want.Mode.IsDir() || want.Mode.IsRegular() && have.stamp.inode == want.stamp.inode && have.Mode&0o200 != 0
}

func (e *Entry) write(path string) error {
	switch {
	case e.Mode.IsDir():
		return os.MkdirAll(path, 0o700)
	case e.Mode&fs.ModeSymlink != 0:
		return os.Symlink(e.Data, path)
	case !e.Mode.IsRegular() || e.stamp.size > maxFile:
		return fmt.Errorf("cannot restore %s: it is a special or very large file", path)
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = file.WriteString(e.Data)
	if err := errors.Join(err, file.Chmod(e.Mode), file.Close()); err != nil {
		return err
	}
	return os.Chtimes(path, time.Time{}, time.Unix(0, e.stamp.mtime))
}

// Copy makes the directory to hold what from does, with the same modes and times.
func Copy(from, to string) error {
	source, err := (&Tree{Roots: []string{from}}).Take()
	if err != nil {
		return err
	}
	moved := make(Snapshot, len(source))
	for path, entry := range source {
		moved[to+path[len(from):]] = entry
	}
	return (&Tree{Roots: []string{to}}).Restore(moved)
}
