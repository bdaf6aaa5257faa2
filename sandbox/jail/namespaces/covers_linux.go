package namespaces

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"

	"agy-auto/internal/fspath"
	"agy-auto/internal/inotify"
	"agy-auto/sandbox/jail/spec"
)

// What paths are covered with, as the command sees them.
const (
	maskFile = "/dev/.empty-file"
	maskDir  = "/dev/.empty-directory"
	textsDir = "/dev/.masks"
	// unopenable is a regular file that not even root can open, since the init is not dumpable. No mode stops root.
	unopenable = "/proc/self/auxv"
)

// covers keeps a running command's hidden paths hidden, and tells which masks it opens.
// After Setup it runs on threads that have kept the init's capabilities.
type covers struct {
	opened func(path string)

	mu sync.Mutex
	// texts is a writable way into textsDir, which holds as many files as made says.
	texts *os.Root
	made  int
	// placed holds each masked path's cover.
	placed map[string]cover
	// events is nil if there are none to be had. watched holds the path behind each watch: a mask's, or its directory.
	events  *inotify.Queue
	watched map[int]string
}

type cover struct {
	spec.Mask
	source string
}

// Restrict covers the paths that have appeared, or have lost their cover by being replaced, since Setup.
func (c *covers) Restrict(s *spec.Spec) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var err error
	for _, path := range slices.AppendSeq(s.Hidden, maps.Keys(s.Censored)) {
		r, ok := spec.Resolve(path)
		mask, masked := s.Masks[r.Path]
		switch {
		case !ok || r.Path == "/dev/null":
		case masked && !r.Dir:
			err = errors.Join(err, c.mask(r.Path, mask))
		case c.shows(r.Path, c.placed[r.Path].source) || device(r.Path) == device(maskFile):
		case r.Dir:
			err = errors.Join(err, mountOver(r.Path, maskDir))
		default:
			err = errors.Join(err, mountOver(r.Path, maskFile))
		}
	}
	for _, path := range s.Protected {
		var mount unix.Statfs_t
		if r, ok := spec.Resolve(path); ok && unix.Statfs(r.Path, &mount) == nil && mount.Flags&unix.ST_RDONLY == 0 {
			err = errors.Join(err, mountOver(r.Path, r.Path))
		}
	}
	return err
}

// mask shows m at a path, unless that is done already.
func (c *covers) mask(path string, m spec.Mask) (err error) {
	with, known := c.placed[path]
	if !known || with.Mask != m {
		if with, err = c.newCover(path, m); err != nil {
			return err
		}
	}
	if c.shows(path, with.source) {
		return nil
	}
	return mountOver(path, with.source)
}

func (c *covers) newCover(path string, m spec.Mask) (cover, error) {
	if c.placed == nil {
		if err := c.start(); err != nil {
			return cover{}, err
		}
	}
	c.watch(filepath.Dir(path), filepath.Dir(path), unix.IN_CREATE|unix.IN_MOVED_TO|unix.IN_ONLYDIR)
	if r, ok := spec.Resolve(unopenable); ok && m.Sealed {
		c.placed[path] = cover{m, r.Path}
		return c.placed[path], nil
	}
	c.made++
	name := strconv.Itoa(c.made)
	if err := c.texts.WriteFile(name, []byte(m.Text), 0o644); err != nil {
		return cover{}, err
	}
	if !m.Exact && !c.watch(textsDir+"/"+name, path, unix.IN_OPEN|unix.IN_ONESHOT) {
		c.opened(path) // To say too much is better than to be silently wrong.
	}
	c.placed[path] = cover{m, textsDir + "/" + name}
	return c.placed[path], nil
}

// start waits for the first mask, so that a command without any pays nothing.
func (c *covers) start() (err error) {
	if err := unix.Mount("tmpfs", textsDir, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=755"); err != nil {
		return &os.PathError{Op: "mount", Path: textsDir, Err: err}
	}
	if c.texts, err = os.OpenRoot(textsDir); err != nil {
		return err
	}
	c.placed, c.watched = map[string]cover{}, map[int]string{}
	c.events, _ = inotify.New(func(*inotify.Queue) { c.Flush() }) // The user may have no instance left.
	return mountOver(textsDir, textsDir)
}

func (c *covers) watch(file, path string, events uint32) bool {
	if c.events == nil {
		return false
	}
	watch, err := c.events.Add(file, events)
	c.watched[watch] = path
	return err == nil
}

// Flush handles every event so far.
//
// The kernel drops a mount whose file is replaced from outside the jail, as editors do when they save. The file is covered
// again from here, much sooner than Restrict would come. So is the editor's temporary file, which takes its cover along.
func (c *covers) Flush() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.events == nil {
		return
	}
	c.events.Drain(func(e inotify.Event) {
		path := c.watched[e.Watch]
		if e.Mask&unix.IN_OPEN != 0 {
			c.opened(path)
			return
		}
		with, masked := c.placed[path+"/"+fspath.Edited(e.Name)]
		if file := path + "/" + e.Name; masked && e.Mask&unix.IN_ISDIR == 0 && !c.shows(file, with.source) {
			_ = mountOver(file, with.source) // Restrict follows, and ends the command if it fails too.
		}
	})
}

func (*covers) shows(path, source string) bool {
	var shown, want unix.Stat_t
	return unix.Lstat(path, &shown) == nil && unix.Stat(source, &want) == nil && shown.Dev == want.Dev && shown.Ino == want.Ino
}

func device(path string) uint64 {
	var info unix.Stat_t
	_ = unix.Stat(path, &info) // What has gone is on no device.
	return info.Dev
}

// mountOver shows source at path, read-only.
func mountOver(path, source string) error {
	root, err := openPath(unix.AT_FDCWD, "/")
	if err != nil {
		return err
	}
	defer unix.Close(root)
	b := &builder{root: root}
	if b.attach(b.copyTree(root, source, unix.MOUNT_ATTR_RDONLY), path); errors.Is(b.err, unix.ENOENT) {
		return nil // It has gone again.
	}
	return b.err
}
