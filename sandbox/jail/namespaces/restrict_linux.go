package namespaces

import (
	"errors"
	"maps"
	"slices"

	"golang.org/x/sys/unix"

	"agy-auto/sandbox/jail/spec"
)

// What Restrict covers paths with, as a command of a lasting jail sees them.
const (
	maskFile = "/dev/.empty-file"
	maskDir  = "/dev/.empty-directory"
)

// Restrict covers the paths that have appeared, or have lost their cover by being replaced, since Setup.
// It runs on a thread that has kept the init's capabilities.
func (Backend) Restrict(s *spec.Spec) error {
	root, err := openPath(unix.AT_FDCWD, "/")
	if err != nil {
		return err
	}
	defer unix.Close(root)
	var mask unix.Stat_t
	if err := unix.Stat(maskFile, &mask); err != nil {
		return err
	}
	cover := func(path, with string) error {
		b := &builder{root: root}
		b.attach(b.copyTree(root, with, unix.MOUNT_ATTR_RDONLY), path)
		if errors.Is(b.err, unix.ENOENT) {
			return nil // It has gone again.
		}
		return b.err
	}
	for _, path := range slices.AppendSeq(s.Hidden, maps.Keys(s.Censored)) {
		var info unix.Stat_t
		switch r, ok := spec.Resolve(path); {
		case !ok || unix.Stat(r.Path, &info) != nil || info.Dev == mask.Dev || r.Path == "/dev/null":
		case r.Dir:
			err = errors.Join(err, cover(r.Path, maskDir))
		default:
			err = errors.Join(err, cover(r.Path, maskFile))
		}
	}
	for _, path := range s.Protected {
		var mount unix.Statfs_t
		if r, ok := spec.Resolve(path); ok && unix.Statfs(r.Path, &mount) == nil && mount.Flags&unix.ST_RDONLY == 0 {
			err = errors.Join(err, cover(r.Path, r.Path))
		}
	}
	return err
}
