// Package snapshot records small directory trees in memory, compares the
// records and puts a tree back as it was. A snapshot of an unchanged tree costs
// one lstat per entry, so the runner can afford several around each call.
package snapshot

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"agy-auto/internal/text"
)

const (
	// maxFile is the size beyond which a file is compared by its times, and cannot be restored.
	maxFile = 128 << 20
	// clockTick bounds the grain of file times: a change this soon after
	// another may leave them as they were.
	clockTick = 20 * time.Millisecond
)

// Entry is a file, directory or link. It is never changed once made.
type Entry struct {
	Mode fs.FileMode
	// Data is a file's content or a link's target.
	Data string

	names   []string
	stamp   stamp
	settled bool // any later change must show in the stamp
}

type stamp struct {
	inode        uint64
	size         int64
	mtime, ctime int64
}

// Snapshot maps absolute paths to what they held.
type Snapshot map[string]*Entry

// Tree is a set of directories, less the paths that it skips.
type Tree struct {
	Roots []string
	Skip  []string

	last Snapshot
}

// Take records the tree, reading again only what may have changed.
func (t *Tree) Take() (Snapshot, error) { return t.take(nil) }

// take neither reads nor enters what wanted, unless it is nil, does not hold.
func (t *Tree) take(wanted Snapshot) (Snapshot, error) {
	w := walk{Tree: t, found: make(Snapshot, len(t.last)), wanted: wanted, horizon: horizon()}
	for _, root := range t.Roots {
		if err := w.visit(root); err != nil {
			return nil, err
		}
	}
	t.last = w.found
	return w.found, nil
}

type walk struct {
	*Tree
	found, wanted Snapshot
	horizon       int64
}

// horizon is the latest file time that a change from now on cannot have.
func horizon() int64 { return time.Now().Add(-clockTick).UnixNano() }

func stampOf(st *unix.Stat_t) stamp { return stamp{st.Ino, st.Size, st.Mtim.Nano(), st.Ctim.Nano()} }

func (s stamp) before(horizon int64) bool { return min(s.mtime, s.ctime) < horizon }

func (w *walk) visit(path string) error {
	if slices.Contains(w.Skip, path) {
		return nil
	}
	var st unix.Stat_t
	if err := unix.Lstat(path, &st); err != nil {
		return unlessGone(&fs.PathError{Op: "lstat", Path: path, Err: err})
	}
	mode := fileMode(&st)
	if w.wanted != nil && w.wanted[path] == nil {
		w.found[path] = &Entry{Mode: mode}
		return nil
	}
	if need := ownerNeeds(mode); mode&need != need {
		// A command may have locked its owner out, which must hide nothing.
		if err := os.Chmod(path, mode|need); err != nil {
			return unlessGone(err)
		}
		defer os.Chmod(path, mode) //nolint:errcheck // a failure shows as a change in the next snapshot
	}
	now := stampOf(&st)
	entry := w.last[path]
	if old := entry; old == nil || !old.settled || old.stamp != now || old.Mode != mode {
		entry = &Entry{Mode: mode, stamp: now, settled: now.before(w.horizon)}
		if err := entry.read(path); err != nil {
			return unlessGone(err)
		}
		if entry.Same(old) {
			entry.Data = old.Data // strings that share memory compare at once
		}
	}
	w.found[path] = entry
	for _, name := range entry.names {
		if err := w.visit(name); err != nil {
			return err
		}
	}
	return nil
}

func (e *Entry) read(path string) (err error) {
	switch {
	case e.Mode.IsDir():
		children, err := os.ReadDir(path)
		for _, child := range children {
			e.names = append(e.names, path+"/"+child.Name())
		}
		return err
	case e.Mode&fs.ModeSymlink != 0:
		e.Data, err = os.Readlink(path)
	case e.Mode.IsRegular() && e.stamp.size > maxFile:
		e.Data = fmt.Sprint(e.stamp)
	case e.Mode.IsRegular():
		e.Data, err = readString(path, e.stamp.size)
	}
	return err
}

// readString reads a file into memory once, which matters for the gate's binary.
func readString(path string, size int64) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text.KeepAccessTime(int(file.Fd())) // A tripwire goes by it.
	var contents strings.Builder
	contents.Grow(int(size))
	_, err = io.CopyBuffer(&contents, io.LimitReader(file, maxFile), make([]byte, min(size+1, 64<<10)))
	return contents.String(), err
}

// unlessGone forgives a path that a background process removed during the walk.
func unlessGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func ownerNeeds(mode fs.FileMode) fs.FileMode {
	switch {
	case mode.IsDir():
		return 0o500
	case mode.IsRegular():
		return 0o400
	}
	return 0
}

func fileMode(st *unix.Stat_t) fs.FileMode {
	mode := fs.FileMode(st.Mode & 0o777)
	if st.Mode&unix.S_ISUID != 0 {
		mode |= fs.ModeSetuid
	}
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		return mode
	case unix.S_IFDIR:
		return mode | fs.ModeDir
	case unix.S_IFLNK:
		return 0o777 | fs.ModeSymlink
	}
	return mode | fs.ModeIrregular
}

// Same reports whether two entries, either of which may be nil, hold the same.
func (e *Entry) Same(other *Entry) bool {
	return e == other || e != nil && other != nil && e.Mode == other.Mode && e.Data == other.Data
}

// Text is a regular file's content, and empty for anything else.
func (e *Entry) Text() string {
	if e == nil || !e.Mode.IsRegular() {
		return ""
	}
	return e.Data
}

// Diff lists the paths that differ in content, type or permissions, parents first.
func Diff(before, after Snapshot) []string {
	var paths []string
	for path, entry := range before {
		if !entry.Same(after[path]) {
			paths = append(paths, path)
		}
	}
	for path := range after {
		if before[path] == nil {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}
