package jail

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// The new root is put together on a tmpfs, the stage, which covers /dev for that
// time. The stage also holds what hidden paths show, and ends up read-only.
const (
	stage     = "/dev"
	newRoot   = stage + "/root"
	emptyFile = stage + "/empty"
)

// builder makes the jail's file system. After its first error it does nothing.
type builder struct {
	*layout
	root int
	// trees are detached copies of what the jail shows of the machine.
	trees map[string][]int
	pins  map[string][]string
	err   error
}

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

// buildRoot moves this process into a root that holds only what spec lists.
func buildRoot(spec *Spec) error {
	b := &builder{layout: rootLayout(spec), trees: map[string][]int{}}
	b.pins = b.layout.pins()
	b.mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "")
	b.copyTrees()
	devices := b.copyDevices()
	insideRoots := unix.Access(wholeProc, unix.F_OK) == nil // The stage is about to cover it.

	b.mount("tmpfs", stage, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=755")
	b.do("create", newRoot, func() error {
		return errors.Join(unix.Mkdir(newRoot, 0o755), unix.Mknod(emptyFile, unix.S_IFREG|0o444, 0))
	})
	b.mount(newRoot, newRoot, "", unix.MS_BIND, "")
	b.openRoot()
	for i, r := range b.rules {
		b.apply(i, r)
	}
	b.censor(spec.Censored)
	b.addLinks()
	b.addDev(devices)
	b.addStandIns(spec.StandIns)
	b.addProc(spec.Nest, insideRoots)
	b.mount("", stage, "", unix.MS_REMOUNT|unix.MS_RDONLY|unix.MS_NOSUID|unix.MS_NODEV, "")
	b.do("enter", newRoot, func() error {
		if err := errors.Join(unix.Fchdir(b.root), unix.PivotRoot(".", ".")); err != nil {
			return err
		}
		return unix.Unmount(".", unix.MNT_DETACH)
	})
	return b.err
}

// rootLayout adds the scratch directories. The way to a listed path inside one
// is made read-only, or writes beside that path would seem to succeed.
func rootLayout(spec *Spec) *layout {
	var own []rule
	for _, dir := range append(spec.Scratch, "/tmp") {
		own = append(own, rule{path: filepath.Clean(dir), access: scratch, dir: true})
	}
	l := newLayout(spec, own...)
	for _, r := range l.rules {
		if around, dir := l.at(filepath.Dir(r.path)); around == scratch && dir != filepath.Dir(r.path) {
			name, _, _ := strings.Cut(r.path[len(dir)+1:], "/")
			top := filepath.Join(dir, name)
			l.access[top] = hidden
			l.rules = append(l.rules, rule{path: top, access: hidden, dir: true})
		}
	}
	slices.SortFunc(l.rules, func(a, b rule) int { return strings.Compare(a.path, b.path) })
	return l
}

func (b *builder) copyTrees() {
	for _, r := range b.rules {
		attr := uint64(unix.MOUNT_ATTR_NOSUID)
		switch {
		case r.access == readable:
			attr |= unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NODEV
		case r.access != writable:
			continue
		}
		for range 1 + min(1, len(b.pins[r.path])) {
			b.trees[r.path] = append(b.trees[r.path], b.copyTree(unix.AT_FDCWD, r.path, attr))
		}
	}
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

func (b *builder) openRoot() {
	b.do("open", newRoot, func() (err error) {
		b.root, err = openPath(unix.AT_FDCWD, newRoot)
		return err
	})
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
		b.openRoot()
	}
}

func (b *builder) apply(n int, r rule) {
	if b.bare(r.path) {
		b.mountPoint(r.path, r.dir)
	}
	trees := b.trees[r.path]
	switch {
	case len(trees) == 2:
		// The kernel will not move what is a mount point anywhere in this
		// namespace. So the pins go into a copy that is then covered, and
		// renames and links within the tree never cross a mount.
		b.attach(trees[0], r.path)
		for _, pin := range b.pins[r.path] {
			b.attach(b.copyTree(b.root, pin, 0), pin)
		}
		b.attach(trees[1], r.path)
	case len(trees) == 1:
		b.attach(trees[0], r.path)
	case r.access == scratch:
		b.mount("tmpfs", newRoot+r.path, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=1777")
	case r.access == protected:
		b.attach(b.copyTree(b.root, r.path, unix.MOUNT_ATTR_RDONLY), r.path)
	case r.dir:
		empty := stage + "/" + strconv.Itoa(n)
		b.do("create", empty, func() error { return unix.Mkdir(empty, 0o755) })
		b.attach(b.copyTree(unix.AT_FDCWD, empty, 0), r.path)
	default:
		b.attach(b.copyTree(unix.AT_FDCWD, emptyFile, 0), r.path)
	}
}

func (b *builder) censor(files map[string]string) {
	for path, text := range files {
		if around, _ := b.at(path); around == absent || around == hidden {
			continue
		}
		var copied string
		b.do("censor", path, func() error {
			f, err := os.CreateTemp(stage, "")
			if err != nil {
				return err
			}
			copied = f.Name()
			_, err = f.WriteString(text)
			return errors.Join(err, f.Close())
		})
		b.attach(b.copyTree(unix.AT_FDCWD, copied, 0), path)
	}
}

func (b *builder) addStandIns(programs map[string]string) {
	for path, standIn := range programs {
		b.mountPoint(Displaced(path), false)
		b.attach(b.copyTree(b.root, path, 0), Displaced(path))
		b.attach(b.copyTree(b.root, standIn, 0), path)
	}
}

// bare reports whether the directory that holds path is one of the jail's own making.
func (b *builder) bare(path string) bool {
	around, _ := b.at(filepath.Dir(path))
	return around == absent || around == scratch || around == hidden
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

func (b *builder) addLinks() {
	for _, l := range slices.Compact(append(b.links, link{"/var/tmp", "/tmp"})) {
		if b.bare(l.path) {
			b.symlink(l.path, l.target)
		}
	}
}

var deviceNames = [...]string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}

func (b *builder) copyDevices() (trees [len(deviceNames)]int) {
	for i, name := range deviceNames {
		// A read-only mount still lets a device be written, but not its mode changed. It also
		// fails `touch /dev/null`, so it is kept for those who could change the mode.
		var info unix.Stat_t
		if uid := os.Getuid(); uid == 0 || unix.Stat(name, &info) != nil || int(info.Uid) == uid {
			trees[i] = b.copyTree(unix.AT_FDCWD, name, unix.MOUNT_ATTR_RDONLY)
		} else {
			trees[i] = b.copyTree(unix.AT_FDCWD, name, 0)
		}
	}
	return trees
}

func (b *builder) addDev(devices [len(deviceNames)]int) {
	if around, _ := b.at("/dev"); around != absent {
		b.apply(len(b.rules), rule{path: "/dev", access: hidden, dir: true})
	}
	for i, name := range deviceNames {
		b.mountPoint(name, false)
		b.attach(devices[i], name)
	}
	for fd, name := range []string{"stdin", "stdout", "stderr"} {
		b.symlink("/dev/"+name, fmt.Sprint("/proc/self/fd/", fd))
	}
	b.symlink("/dev/fd", "/proc/self/fd")
	b.symlink("/dev/ptmx", "pts/ptmx")
	b.mountPoint("/dev/pts", true)
	b.mount("devpts", newRoot+"/dev/pts", "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=666,mode=620")
	b.mountPoint("/dev/shm", true)
	b.mount("tmpfs", newRoot+"/dev/shm", "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=1777")
}
