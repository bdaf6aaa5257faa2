package guard

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"syscall"
)

// tree holds files by their path from a root. An empty tree is a path that does not exist.
type tree map[string]file

// file is a directory, a link and its target, or a file and its text.
type file struct {
	mode fs.FileMode
	text string
}

// maxFile bounds the memory that a planted file can take.
const maxFile = 64 << 20

func (t tree) add(root *os.Root, name string, deep bool) {
	info, err := root.Lstat(name)
	if err != nil {
		return
	}
	f := file{mode: info.Mode()}
	switch {
	case f.mode&fs.ModeSymlink != 0:
		f.text, err = root.Readlink(name)
	case f.mode.IsRegular() || f.mode.IsDir() && deep:
		f.text, err = t.addContents(root, name, f.mode.IsDir())
	}
	if err != nil {
		f.mode |= fs.ModeIrregular // What cannot be read is never taken for harmless.
	}
	t[name] = f
}

func (t tree) addContents(root *os.Root, name string, isDir bool) (string, error) {
	// It may have become a pipe since it was looked at.
	f, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer f.Close()
	if isDir {
		names, err := f.Readdirnames(0)
		for _, child := range names {
			t.add(root, name+"/"+child, true)
		}
		return "", err
	}
	data, err := io.ReadAll(io.LimitReader(f, maxFile))
	if len(data) == maxFile {
		return "", errors.New("too large")
	}
	return string(data), err
}

func (t tree) write(root *os.Root) error {
	for _, name := range slices.Sorted(maps.Keys(t)) {
		f, err := t[name], root.MkdirAll(path.Dir(name), 0o755)
		switch {
		case err != nil:
		case f.mode&fs.ModeIrregular != 0:
			continue
		case f.mode.IsDir():
			err = errors.Join(root.Mkdir(name, 0o700), root.Chmod(name, f.mode))
		case f.mode.IsRegular():
			err = errors.Join(root.WriteFile(name, []byte(f.text), 0o600), root.Chmod(name, f.mode))
		case f.mode&fs.ModeSymlink != 0:
			err = root.Symlink(f.text, name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
