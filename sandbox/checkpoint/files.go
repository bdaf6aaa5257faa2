package checkpoint

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"agy-auto/internal/fileclock"
	"agy-auto/internal/text"
)

// Jailed code may swap any directory for a link at any time, to have a file from outside saved under a name of the project's.
// So each step of a path is opened by itself, and none follows a link or waits for a pipe.
const (
	readFlags = unix.O_RDONLY | unix.O_NOFOLLOW | unix.O_NONBLOCK | unix.O_NOCTTY | unix.O_CLOEXEC
	dirFlags  = readFlags | unix.O_DIRECTORY
)

// vanished reports whether an error says only that a path has changed since it was seen.
func vanished(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP) || errors.Is(err, unix.ENXIO)
}

// coarseTick is how long the clock stands still on file systems that keep only seconds, such as FAT.
// A file's change time proves it untouched only if it was read after that clock had moved on.
const coarseTick = 2 * time.Second

func entryOf(info *unix.Stat_t) Entry {
	e := Entry{Mode: fs.FileMode(info.Mode) & fs.ModePerm, uid: info.Uid, gid: info.Gid, inode: info.Ino}
	for i, bit := range [...]fs.FileMode{fs.ModeSticky, fs.ModeSetgid, fs.ModeSetuid} {
		if info.Mode&(unix.S_ISVTX<<i) != 0 {
			e.Mode |= bit
		}
	}
	switch info.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		e.Kind, e.Size, e.ModTime, e.links = File, info.Size, info.Mtim.Nano(), uint64(info.Nlink) //nolint:unconvert // it is narrower on ARM
		if !fileclock.Coarse(info.Ctim.Nano()) || time.Since(time.Unix(info.Ctim.Unix())) > coarseTick {
			e.changeTime = info.Ctim.Nano()
		}
	case unix.S_IFDIR:
		e.Kind = Dir
	case unix.S_IFLNK:
		e.Kind, e.Mode = Link, 0
	case unix.S_IFIFO:
		e.Kind = Pipe
	default:
		e.Kind = Unreadable
	}
	return e
}

// stat returns what stands at a name in a directory, and when that last changed.
func stat(dir int, name string) (e Entry, changed time.Time, err error) {
	var info unix.Stat_t
	if err = unix.Fstatat(dir, name, &info, unix.AT_SYMLINK_NOFOLLOW); err == nil {
		e, changed = entryOf(&info), time.Unix(info.Ctim.Unix())
	}
	if e.Kind == Link {
		target := make([]byte, unix.PathMax)
		var size int
		size, err = unix.Readlinkat(dir, name, target)
		e.Target = string(target[:max(size, 0)])
	}
	if vanished(err) || errors.Is(err, unix.EINVAL) {
		return Entry{}, changed, nil
	}
	return e, changed, err
}

// accessTo returns what it takes to save a file or a directory.
func accessTo(kind Kind) uint32 {
	if kind == Dir {
		return unix.R_OK | unix.X_OK
	}
	return unix.R_OK
}

func canRead(dir int, name string, kind Kind) bool {
	return !errors.Is(unix.Faccessat(dir, name, accessTo(kind), 0), fs.ErrPermission)
}

// opener opens the project's files. It is quickest when those of one directory come together.
type opener struct {
	project string
	// dir is open at the path rel, unless that is empty.
	dir int
	rel string
}

func (o *opener) close() {
	if o.rel != "" {
		unix.Close(o.dir)
		o.rel = ""
	}
}

// enter opens a directory as o.dir.
func (o *opener) enter(rel string) error {
	if rel == o.rel {
		return nil
	}
	o.close()
	dir, err := unix.Open(o.project, dirFlags, 0)
	for name := range strings.SplitSeq(rel, "/") {
		if err != nil {
			break
		}
		above := dir
		dir, err = unix.Openat(above, name, dirFlags, 0)
		unix.Close(above)
	}
	if err == nil {
		o.dir, o.rel = dir, rel
	}
	return err
}

// open returns a regular file once any later write would change its Entry, so that the Entry can stand for what is read.
func (o *opener) open(rel string) (*os.File, Entry, error) {
	file, info, err := o.openNow(rel)
	if err != nil {
		return nil, Entry{}, err
	}
	fileclock.Outwait(info.Ctim.Nano())
	return file, entryOf(&info), nil
}

func (o *opener) openNow(rel string) (_ *os.File, info unix.Stat_t, err error) {
	fail := func(err error) (*os.File, unix.Stat_t, error) {
		return nil, info, &fs.PathError{Op: "open", Path: o.project + "/" + rel, Err: err}
	}
	if err := o.enter(path.Dir(rel)); err != nil {
		return fail(err)
	}
	fd, err := unix.Openat(o.dir, path.Base(rel), readFlags, 0)
	if err != nil {
		return fail(err)
	}
	if err = unix.Fstat(fd, &info); err == nil && info.Mode&unix.S_IFMT != unix.S_IFREG {
		err = unix.ENOENT
	}
	if err != nil {
		unix.Close(fd)
		return fail(err)
	}
	text.KeepAccessTime(fd)
	return os.NewFile(uintptr(fd), o.project+"/"+rel), info, nil
}

// OpenFile opens a regular file of a project as it is now, through no link.
func OpenFile(project, rel string) (*os.File, error) {
	files := opener{project: project}
	defer files.close()
	file, _, err := files.openNow(rel)
	return file, err
}
