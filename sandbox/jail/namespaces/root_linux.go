package namespaces

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"agy-auto/internal/fspath"
	"agy-auto/sandbox/jail/spec"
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
	layout *spec.Layout
	root   int
	// trees are detached copies of what the jail shows of the machine.
	trees map[string][]int
	// sources are what some rules show in place of the machine's own path.
	sources map[string]spec.Rule
	pins    map[string][]string
	err     error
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

// buildRoot moves this process into a root that holds only what the request lists.
func buildRoot(req *spec.Request) error {
	s := &req.Spec
	b := &builder{layout: rootLayout(s), trees: map[string][]int{}, sources: map[string]spec.Rule{}}
	b.pins = b.layout.Pins()
	b.mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "")
	b.findOverlays(req)
	b.copyTrees()
	devices := b.copyDevices()
	// The stage is about to cover /dev, and so what these look at.
	insideRoots := insideRootsJail()
	console, hasConsole := b.copyTerminal(s)
	b.copyTemp(s.Temp)

	b.mount("tmpfs", stage, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=755")
	b.do("create", newRoot, func() error {
		return errors.Join(unix.Mkdir(newRoot, 0o755), unix.Mknod(emptyFile, unix.S_IFREG|0o444, 0))
	})
	b.mount(newRoot, newRoot, "", unix.MS_BIND, "")
	b.openRoot()
	for i, r := range b.layout.Rules {
		b.apply(i, r)
	}
	b.censor(s.Censored)
	b.addLinks()
	b.supply(s.Supplied)
	if around, _ := b.layout.At(req.Dir); around == spec.Absent && filepath.IsAbs(req.Dir) && req.Dir != "/" {
		b.mountPoint(req.Dir, true) // A command can start in a directory that it may not look into.
	}
	b.addDev(devices)
	b.addStandIns(s.StandIns)
	if hasConsole {
		b.mountPoint("/dev/console", false)
		b.attach(console, "/dev/console")
	}
	if req.Shared == "" {
		b.addProc(s.Nest, insideRoots)
	} else {
		b.mountPoint("/proc", true)
		b.attach(b.copyNamed(sharedProc(req.Shared), 0), "/proc")
		b.mountPoint(maskDir, true)
	}
	b.mountPoint(maskFile, false)
	b.mountPoint(textsDir, true)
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
func rootLayout(s *spec.Spec) *spec.Layout {
	var own []spec.Rule
	for _, dir := range append(s.Scratch, "/tmp") {
		own = append(own, spec.Rule{Path: filepath.Clean(dir), Access: spec.Scratch, Dir: true})
	}
	for _, o := range s.Overlays {
		own = append(own, spec.Rule{Path: o.Path, Access: spec.Writable, Dir: true, Draft: o.Draft})
	}
	l := spec.NewLayout(s, own...)
	for _, r := range l.Rules {
		if around, dir := l.At(filepath.Dir(r.Path)); around == spec.Scratch && dir != filepath.Dir(r.Path) {
			name, _, _ := strings.Cut(r.Path[len(dir)+1:], "/")
			top := filepath.Join(dir, name)
			l.Access[top] = spec.Hidden
			l.Rules = append(l.Rules, spec.Rule{Path: top, Access: spec.Hidden, Dir: true})
		}
	}
	slices.SortFunc(l.Rules, func(a, b spec.Rule) int { return strings.Compare(a.Path, b.Path) })
	return l
}

func (b *builder) copyTrees() {
	for _, r := range b.layout.Rules {
		attr := uint64(unix.MOUNT_ATTR_NOSUID)
		source, overlaid := b.sources[r.Path]
		if !overlaid {
			source = r
		}
		switch {
		case overlaid && r.Access == spec.Protected && source.Access != spec.Readable: // A draft leaves the machine's files as they are.
		case source.Access == spec.Readable || r.Access == spec.Protected && b.layout.InDraft(r.Path):
			attr |= unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NODEV
		case r.Access != spec.Writable:
			continue
		}
		for range 1 + min(1, len(b.pins[r.Path])) {
			b.trees[r.Path] = append(b.trees[r.Path], b.copyTree(unix.AT_FDCWD, source.Path, attr))
		}
	}
}

// copyNamed is copyTree for a path of the jail's own, which may lie behind links.
func (b *builder) copyNamed(path string, attr uint64) int {
	if r, ok := spec.Resolve(path); ok {
		path = r.Path
	}
	return b.copyTree(unix.AT_FDCWD, path, attr)
}

// copyTemp has /tmp show a lasting directory, unless the Spec opens the machine's own.
func (b *builder) copyTemp(dir string) {
	if dir != "" && b.layout.Access["/tmp"] == spec.Scratch {
		b.trees["/tmp"] = []int{b.copyNamed(dir, unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_NODEV)}
	}
}

// copyTerminal is for /dev/console, where ttyname finds a terminal that is not in the jail's own /dev/pts.
func (b *builder) copyTerminal(s *spec.Spec) (tree int, ok bool) {
	for fd := 0; fd < 3 && s.Terminal; fd++ {
		name, _ := os.Readlink("/proc/self/fd/" + strconv.Itoa(fd))
		var stream, named unix.Stat_t
		if !strings.HasPrefix(name, "/dev/pts/") || unix.Fstat(fd, &stream) != nil || unix.Stat(name, &named) != nil {
			continue
		}
		if stream.Dev == named.Dev && stream.Ino == named.Ino {
			return b.copyTree(unix.AT_FDCWD, name, unix.MOUNT_ATTR_RDONLY), true
		}
	}
	return 0, false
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

func (b *builder) apply(n int, r spec.Rule) {
	if b.bare(r.Path) {
		b.mountPoint(r.Path, r.Dir)
	}
	trees := b.trees[r.Path]
	switch {
	case len(trees) == 2:
		// The kernel will not move what is a mount point anywhere in this
		// namespace. So the pins go into a copy that is then covered, and
		// renames and links within the tree never cross a mount.
		b.attach(trees[0], r.Path)
		for _, pin := range b.pins[r.Path] {
			b.attach(b.copyTree(b.root, pin, 0), pin)
		}
		b.attach(trees[1], r.Path)
	case len(trees) == 1:
		b.attach(trees[0], r.Path)
	case r.Access == spec.Scratch:
		b.mount("tmpfs", newRoot+r.Path, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=1777")
		// A large program starts faster from huge pages. Not every kernel has them.
		_ = unix.Mount("", newRoot+r.Path, "", unix.MS_REMOUNT|unix.MS_NOSUID|unix.MS_NODEV, "huge=within_size")
	case r.Access == spec.Protected:
		b.attach(b.copyTree(b.root, r.Path, unix.MOUNT_ATTR_RDONLY), r.Path)
	case r.Dir:
		empty := stage + "/" + strconv.Itoa(n)
		b.do("create", empty, func() error { return unix.Mkdir(empty, 0o755) })
		b.attach(b.copyTree(unix.AT_FDCWD, empty, 0), r.Path)
	default:
		b.attach(b.copyTree(unix.AT_FDCWD, emptyFile, 0), r.Path)
	}
}

func (b *builder) censor(files map[string]string) {
	for path, text := range files {
		if around, _ := b.layout.At(path); around == spec.Absent || around == spec.Hidden {
			continue
		}
		b.cover(path, text)
	}
}

// supply comes after the links, so that a file lands where its name leads in the jail.
func (b *builder) supply(files map[string]string) {
	for path, text := range files {
		dir, _ := spec.Resolve(filepath.Dir(path))
		inDir := filepath.Join(dir.Path, filepath.Base(path))
		target, exists := spec.Resolve(path)
		if around, by := b.layout.At(target.Path); exists && (around == spec.Readable || around == spec.Hidden && by == target.Path) {
			b.cover(target.Path, text)
		}
		if slices.ContainsFunc(b.layout.Links, func(l spec.Link) bool { return fspath.Within(path, l.Path) }) {
			path = inDir
		}
		if b.bare(path) && b.free(path) {
			b.mountPoint(path, false)
			b.cover(path, text)
		}
	}
}

// free reports whether a file can be made at path: nothing is there, and no link lies on the way.
func (b *builder) free(path string) bool {
	fd, err := openPath(b.root, path)
	if err == nil {
		unix.Close(fd)
	}
	return errors.Is(err, unix.ENOENT)
}

// cover mounts a read-only file with the text on path.
func (b *builder) cover(path, text string) {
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

func (b *builder) addStandIns(programs map[string]string) {
	for path, standIn := range programs {
		b.mountPoint(spec.Displaced(path), false)
		b.attach(b.copyTree(b.root, path, 0), spec.Displaced(path))
		b.attach(b.copyTree(b.root, standIn, 0), path)
	}
}

// bare reports whether the directory that holds path is one of the jail's own making.
func (b *builder) bare(path string) bool {
	around, _ := b.layout.At(filepath.Dir(path))
	return around == spec.Absent || around == spec.Scratch || around == spec.Hidden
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
	for _, l := range slices.Compact(append(b.layout.Links, spec.Link{Path: "/var/tmp", Target: "/tmp"})) {
		if b.bare(l.Path) {
			b.symlink(l.Path, l.Target)
		}
	}
}

func (b *builder) copyDevices() (trees [len(spec.Devices)]int) {
	for i, name := range spec.Devices {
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

func (b *builder) addDev(devices [len(spec.Devices)]int) {
	if around, _ := b.layout.At("/dev"); around != spec.Absent {
		b.apply(len(b.layout.Rules), spec.Rule{Path: "/dev", Access: spec.Hidden, Dir: true})
	}
	for i, name := range spec.Devices {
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
