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

// The new root is put together on a tmpfs, the stage, which covers /dev for that
// time. The stage also holds what hidden paths show, and ends up read-only.
const (
	stage     = "/dev"
	newRoot   = stage + "/root"
	emptyFile = stage + "/empty"
)

// builder makes the jail's file system. After its first error it does nothing.
type builder struct {
	resolver spec.Resolver
	layout   *spec.Layout
	// root is the new one, and machineDev is what the stage covers.
	root, machineDev int
	// insideRoots says that the jail is inside one of root's.
	insideRoots bool
	// trees are detached copies of what the jail shows of the machine.
	trees map[string][]int
	// sources are what some rules show in place of the machine's own path.
	sources map[string]spec.Rule
	pins    map[string][]string
	// emptyDirs counts those on the stage.
	emptyDirs int
	err       error
}

func newBuilder() *builder {
	b := &builder{resolver: spec.Resolver{}, insideRoots: insideRootsJail(), trees: map[string][]int{}, sources: map[string]spec.Rule{}}
	b.mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "")
	b.machineDev = b.open("/dev")
	return b
}

// begin starts a new root with /dev and the layout's rules, whose trees have been copied.
func (b *builder) begin() {
	b.mount("tmpfs", stage, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=755")
	b.do("create", newRoot, func() error {
		return errors.Join(unix.Mkdir(newRoot, 0o755), unix.Mknod(emptyFile, unix.S_IFREG|0o444, 0))
	})
	b.mount(newRoot, newRoot, "", unix.MS_BIND, "")
	b.root = b.open(newRoot)
	b.apply(b.layout.Rules...)
	b.addDev()
}

// beginRoot mounts a part of a Spec whose rest is not known yet.
func beginRoot(base *spec.Spec) *builder {
	b := newBuilder()
	b.layout = b.resolver.Layout(base)
	b.copyTrees(b.layout.Rules)
	b.begin()
	return b
}

// extend mounts the rest of the request on a root that was begun. It reports false if that root is no part of the request's.
func (b *builder) extend(req *spec.Request) bool {
	clear(b.resolver) // Planning makes files, such as the placeholders of approved paths.
	layout := rootLayout(b.resolver, &req.Spec)
	rest, ok := layout.Beyond(b.layout)
	// The stage is in the way of whatever the machine has in /dev.
	if around, _ := layout.At(stage); !ok || b.err != nil || around != spec.Absent || b.resolver.Entered(stage) {
		return false
	}
	b.copyRequest(req, layout, rest)
	b.apply(rest...)
	return true
}

// abandon undoes beginRoot, as far as that came.
func (b *builder) abandon() {
	_, _, _ = unix.Close(b.machineDev), unix.Close(b.root), unix.Unmount(stage, unix.MNT_DETACH)
}

// buildRoot moves this process into a root that holds only what the request lists. b is what beginRoot returned, or nil.
func buildRoot(b *builder, req *spec.Request) error {
	if b == nil || !b.extend(req) {
		if b != nil {
			b.abandon()
		}
		b = newBuilder()
		layout := rootLayout(b.resolver, &req.Spec)
		b.copyRequest(req, layout, layout.Rules)
		b.begin()
	}
	b.censor(req.Censored)
	b.addLinks()
	b.supply(req.Supplied)
	if around, _ := b.layout.At(req.Dir); around == spec.Absent && filepath.IsAbs(req.Dir) && req.Dir != "/" {
		b.mountPoint(req.Dir, true) // A command can start in a directory that it may not look into.
	}
	b.addStandIns(req.StandIns)
	if req.Terminal {
		b.addConsole()
	}
	if req.Shared == "" {
		b.addProc(req.Nest, b.insideRoots)
	} else {
		b.mountPoint("/proc", true)
		b.attach(b.copyNamed(sharedProc(req.Shared), 0), "/proc")
	}
	b.mount("", stage, "", unix.MS_REMOUNT|unix.MS_RDONLY|unix.MS_NOSUID|unix.MS_NODEV, "")
	b.do("enter", newRoot, func() error {
		if err := errors.Join(unix.Close(b.machineDev), unix.Fchdir(b.root), unix.PivotRoot(".", ".")); err != nil {
			return err
		}
		return unix.Unmount(".", unix.MNT_DETACH)
	})
	return b.err
}

// copyRequest takes on the request's layout, and copies what some of its rules show.
func (b *builder) copyRequest(req *spec.Request, layout *spec.Layout, rules []spec.Rule) {
	b.layout, b.pins = layout, layout.Pins()
	clear(b.trees)
	b.findOverlays(req)
	b.copyTrees(rules)
	b.copyTemp(req.Temp)
}

// rootLayout adds the scratch directories. The way to a listed path inside one
// is made read-only, or writes beside that path would seem to succeed.
func rootLayout(resolver spec.Resolver, s *spec.Spec) *spec.Layout {
	var own []spec.Rule
	for _, dir := range append(s.Scratch, "/tmp") {
		own = append(own, spec.Rule{Path: filepath.Clean(dir), Access: spec.Scratch, Dir: true})
	}
	for _, o := range s.Overlays {
		own = append(own, spec.Rule{Path: o.Path, Access: spec.Writable, Dir: true, Draft: o.Draft})
	}
	l := resolver.Layout(s, own...)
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

func (b *builder) copyTrees(rules []spec.Rule) {
	for _, r := range rules {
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

// copyTemp has /tmp show a lasting directory, unless the Spec opens the machine's own.
func (b *builder) copyTemp(dir string) {
	if dir != "" && b.layout.Access["/tmp"] == spec.Scratch {
		b.trees["/tmp"] = []int{b.copyNamed(dir, unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_NODEV)}
	}
}

func (b *builder) apply(rules ...spec.Rule) {
	for _, r := range rules {
		b.applyRule(r)
	}
}

func (b *builder) applyRule(r spec.Rule) {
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
		b.emptyDirs++
		empty := stage + "/" + strconv.Itoa(b.emptyDirs)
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

func (b *builder) addLinks() {
	for _, l := range slices.Compact(append(b.layout.Links, spec.Link{Path: "/var/tmp", Target: "/tmp"})) {
		if b.bare(l.Path) {
			b.symlink(l.Path, l.Target)
		}
	}
}
