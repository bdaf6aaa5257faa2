package namespaces

import (
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

func (b *builder) do(what, path string, step func() error) {
	if b.err == nil {
		if err := step(); err != nil {
			b.err = &os.PathError{Op: what, Path: path, Err: err}
		}
	}
}

func (b *builder) mount(source, target, kind string, flags uintptr, options string) {
	b.do("mount", target, func() error { return unix.Mount(source, target, kind, flags, options) })
}

// openPath refuses links on the way: they were all resolved a moment ago, so
// one that is there now was put there to mislead.
func openPath(dir int, path string) (int, error) {
	if dir != unix.AT_FDCWD {
		path = "." + path
	}
	return unix.Openat2(dir, path, &unix.OpenHow{
		Flags:   unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC,
		Resolve: unix.RESOLVE_NO_SYMLINKS,
	})
}

// open returns -1 after an error.
func (b *builder) open(path string) int {
	fd := -1
	b.do("open", path, func() (err error) {
		fd, err = openPath(unix.AT_FDCWD, path)
		return err
	})
	return fd
}

func (b *builder) copyTree(dir int, path string, attr uint64) (tree int) {
	b.do("bind", path, func() error {
		fd, err := openPath(dir, path)
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		const whole = unix.AT_EMPTY_PATH | unix.AT_RECURSIVE
		if tree, err = unix.OpenTree(fd, "", whole|unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC); err != nil || attr == 0 {
			return err
		}
		return unix.MountSetattr(tree, "", whole, &unix.MountAttr{Attr_set: attr})
	})
	return tree
}

func (b *builder) attach(tree int, path string) {
	b.do("attach", path, func() error {
		defer unix.Close(tree)
		target, err := openPath(b.root, path)
		if err != nil {
			return err
		}
		defer unix.Close(target)
		return unix.MoveMount(tree, "", target, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
	})
	if path == "/" {
		unix.Close(b.root)
		b.root = b.open(newRoot)
	}
}

// copyNamed is copyTree for a path of the jail's own, which may lie behind links.
func (b *builder) copyNamed(path string, attr uint64) int {
	if r, ok := b.resolver.Resolve(path); ok {
		path = r.Path
	}
	return b.copyTree(unix.AT_FDCWD, path, attr)
}

// free reports whether a file can be made at path: nothing is there, and no link lies on the way.
func (b *builder) free(path string) bool {
	fd, err := openPath(b.root, path)
	if err == nil {
		unix.Close(fd)
	}
	return errors.Is(err, unix.ENOENT)
}

// create makes path and the directories above it, following no link.
func (b *builder) create(path string, with func(dir int, name string) error) {
	dir, err := openPath(b.root, filepath.Dir(path))
	if errors.Is(err, unix.ENOENT) {
		b.mountPoint(filepath.Dir(path), true)
		dir, err = openPath(b.root, filepath.Dir(path))
	}
	b.do("create", path, func() error {
		if err != nil {
			return err
		}
		defer unix.Close(dir)
		if err := with(dir, filepath.Base(path)); !errors.Is(err, unix.EEXIST) {
			return err
		}
		return nil
	})
}

func (b *builder) mountPoint(path string, isDir bool) {
	b.create(path, func(dir int, name string) error {
		if isDir {
			return unix.Mkdirat(dir, name, 0o755)
		}
		return unix.Mknodat(dir, name, unix.S_IFREG|0o444, 0)
	})
}

func (b *builder) symlink(path, target string) {
	b.create(path, func(dir int, name string) error { return unix.Symlinkat(target, dir, name) })
}
