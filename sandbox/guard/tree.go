package guard

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"agy-auto/internal/fspath"
)

// Tree holds files by their path from a root. An empty tree is a path that does not exist.
type Tree map[string]file

// file is a directory, a link and its target, or a file and its text.
type file struct {
	Mode fs.FileMode
	Text string
}

// maxFile bounds the memory that a planted file can take.
const maxFile = 16 << 20

// readFlags never wait: a path may have become a pipe since it was looked at.
const readFlags = os.O_RDONLY | syscall.O_NONBLOCK

// Add reads what stands at a path, and with deep all that is beneath it. It follows no link at the end of a path.
func (t Tree) Add(root *os.Root, name string, deep bool) {
	info, err := root.Lstat(name)
	if err != nil {
		return
	}
	f := file{Mode: info.Mode()}
	switch {
	case f.Mode&fs.ModeSymlink != 0:
		f.Text, err = root.Readlink(name)
	case f.Mode.IsRegular():
		f.Text, err = contents(root, name)
	case f.Mode.IsDir() && deep:
		for _, child := range entries(root, name) {
			t.Add(root, name+"/"+child, true)
		}
		if f.Mode&0o500 != 0o500 {
			err = fs.ErrPermission
		}
	}
	if err != nil { // What cannot be read is never taken for harmless.
		f = file{f.Mode | fs.ModeIrregular, info.ModTime().String()}
	}
	t[name] = f
}

// addFirstLink adds the first link among a path's parts, and reports whether there is one.
func (t Tree) addFirstLink(root *os.Root, name string) bool {
	way := ""
	for part := range strings.SplitSeq(name, "/") {
		way = path.Join(way, part)
		if info, err := root.Lstat(way); err == nil && info.Mode().Type() == fs.ModeSymlink {
			t.Add(root, way, false)
			return true
		}
	}
	return false
}

func entries(root *os.Root, dir string) (names []string) {
	if f, err := root.OpenFile(dir, readFlags, 0); err == nil {
		defer f.Close()
		names, _ = f.Readdirnames(0) // It may be no directory.
	}
	return names
}

func contents(root *os.Root, name string) (string, error) {
	f, err := root.OpenFile(name, readFlags, 0)
	if err != nil {
		return "", err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFile))
	if len(data) == maxFile {
		return "", errors.New("too large")
	}
	return string(data), err
}

func (t Tree) names() []string { return slices.Sorted(maps.Keys(t)) }

// under returns the part of the tree at and beneath top.
func (t Tree) under(top string) Tree {
	part := maps.Clone(t)
	maps.DeleteFunc(part, func(name string, _ file) bool { return !fspath.Within(name, top) })
	return part
}

// accepting returns a copy of t in which the files that may change are those of actual.
func (t Tree) accepting(actual Tree, mayChange func(name string, f file) bool) Tree {
	merged := Tree{}
	for name, f := range actual {
		if mayChange(name, f) {
			merged[name] = f
		}
	}
	for name, f := range t {
		if !mayChange(name, f) {
			merged[name] = f
		}
	}
	return merged
}

// Write makes the files, none of which may exist yet.
func (t Tree) Write(root *os.Root) error {
	for _, name := range t.names() {
		f, err := t[name], root.MkdirAll(path.Dir(name), 0o755)
		switch {
		case err != nil:
		case f.Mode.Type() == fs.ModeDir:
			err = errors.Join(root.Mkdir(name, 0o700), root.Chmod(name, f.Mode|0o700))
		case f.Mode.IsRegular():
			err = writeWhole(root, name, f)
		case f.Mode.Type() == fs.ModeSymlink:
			err = root.Symlink(f.Text, name)
		default:
			err = errors.New(name + " is no file that can be copied")
		}
		if err != nil {
			return err
		}
	}
	return nil
}
