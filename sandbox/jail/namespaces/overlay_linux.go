package namespaces

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"agy-auto/internal/fspath"
	"agy-auto/sandbox/jail/spec"
)

// CanOverlay reports whether a directory's file system is one that can hold an overlay's changes.
func CanOverlay(dir string) bool {
	var info unix.Statfs_t
	unfit := []int64{
		unix.OVERLAYFS_SUPER_MAGIC, unix.NFS_SUPER_MAGIC, unix.FUSE_SUPER_MAGIC, unix.ECRYPTFS_SUPER_MAGIC, unix.V9FS_MAGIC,
		unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.CEPH_SUPER_MAGIC,
	}
	return unix.Statfs(dir, &info) == nil && !slices.Contains(unfit, info.Type)
}

// merged is where an overlay is mounted, in the namespace of the zygote or of a single jail's init.
// Outside them it is an empty directory, so no slip can make the user's own files writable.
func merged(o spec.Overlay) string { return o.Layers + "/merged" }

// Mount mounts an overlay for all later commands.
func (*Commons) Mount(o spec.Overlay) error { return provide(o) }

var errRefused = errors.New("the kernel refuses the overlay")

// provide mounts the overlay, or failing that its upper directory alone.
func provide(o spec.Overlay) error {
	slot, err := takeSlot(o)
	if err == nil {
		err = errors.Join(os.MkdirAll(merged(o), 0o700), os.MkdirAll(slot+"/upper", 0o755))
	}
	if err != nil {
		return err
	}
	if refusal := mountOverlay(o, slot); refusal != nil && o.Draft {
		return errRefused
	} else if refusal != nil {
		_ = os.WriteFile(o.RefusalFile(), []byte(refusal.Error()+"\n"), 0o600) // Or the next jail tries again.
		return os.NewSyscallError("mount", unix.Mount(slot+"/upper", merged(o), "", unix.MS_BIND, ""))
	}
	return nil
}

// findOverlays says where the rule for each overlay takes its tree from. A single jail mounts its own.
func (b *builder) findOverlays(req *spec.Request) {
	for _, o := range req.Overlays {
		var err error
		if req.Shared == "" || o.Draft {
			err = provide(o)
		}
		if errors.Is(err, errRefused) {
			b.sources[o.Path] = spec.Rule{Path: o.Path, Access: spec.Readable}
			continue
		}
		b.do("overlay", o.Path, func() error { return err })
		b.sources[o.Path], _ = spec.Resolve(merged(o))
	}
}

// takeSlot returns a directory for the overlay's layers that is this process's until it ends.
// The kernel lets two mounts share an upper directory, but they corrupt each other's view.
func takeSlot(o spec.Overlay) (string, error) {
	for n := 0; ; n++ {
		slot := o.Layers + "/" + strconv.Itoa(n)
		if err := os.MkdirAll(slot, 0o700); err != nil {
			return "", err
		}
		fd, err := unix.Open(slot, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		if err != nil {
			return "", &os.PathError{Op: "open", Path: slot, Err: err}
		}
		if err = unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB); err == nil {
			return slot, nil
		}
		if unix.Close(fd); !errors.Is(err, unix.EWOULDBLOCK) {
			return "", &os.PathError{Op: "lock", Path: slot, Err: err}
		}
	}
}

func mountOverlay(o spec.Overlay, slot string) error {
	upper, work, mask := slot+"/upper", slot+"/work", slot+"/mask"
	if err := errors.Join(os.RemoveAll(work), os.Mkdir(work, 0o700), makeMask(o, mask)); err != nil {
		return err
	}
	dropStale(o, upper)
	lower := []string{mask}
	if upper != o.Upper() && fspath.Exists(o.Upper()) {
		lower = []string{o.Upper(), mask}
	}
	if fspath.Exists(o.Path) {
		lower = append(lower, o.Path)
	}
	escape := strings.NewReplacer(`\`, `\\`, ":", `\:`, ",", `\,`).Replace
	for i := range lower {
		lower[i] = escape(lower[i])
	}
	// Without volatile, the jail's end would wait for the whole disk to be synced. With an index, the lower layers could not change.
	options := "userxattr,volatile,index=off,xino=off,lowerdir=" + strings.Join(lower, ":") +
		",upperdir=" + escape(upper) + ",workdir=" + escape(work)
	err := unix.Mount("overlay", merged(o), "overlay", unix.MS_NOSUID|unix.MS_NODEV, options)
	_ = os.Chmod(work+"/work", 0o700) // The kernel makes it with mode 0, at which the user's rm -r would stop.
	return err
}

// makeMask builds the layer that covers what may hold a login. Unlike a mount, it costs a command nothing, and can be written over.
func makeMask(o spec.Overlay, mask string) error {
	err := errors.Join(os.RemoveAll(mask), os.Mkdir(mask, 0o755))
	place := func(rel string) string {
		err = errors.Join(err, os.MkdirAll(filepath.Dir(mask+"/"+rel), 0o755))
		return mask + "/" + rel
	}
	for _, pattern := range o.Omitted {
		// A plain name stays covered if it appears later. But in a directory that no other layer has, a whiteout would be listed.
		matches := []string{pattern}
		if fspath.IsGlob(pattern) || !fspath.Exists(filepath.Dir(o.Path+"/"+pattern)) {
			matches = o.Matches(matches)
		}
		for _, rel := range matches {
			whiteout := place(rel)
			err = errors.Join(err, unix.Mknod(whiteout, unix.S_IFCHR, 0))
		}
	}
	for rel, masked := range o.Masks() {
		file := place(rel)
		err = errors.Join(err, os.WriteFile(file, []byte(masked), 0o644))
	}
	return err
}

// dropStale removes the copies of indexes that the user has changed since. One that stays only makes the cache colder.
func dropStale(o spec.Overlay, upper string) {
	for _, name := range o.Indexes {
		theirs, err := os.Stat(o.Path + "/" + name)
		if ours, missing := os.Lstat(upper + "/" + name); err == nil && missing == nil && ours.ModTime().Before(theirs.ModTime()) {
			os.Remove(upper + "/" + name)
		}
	}
}
