package supervisor

import (
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"agy-auto/sandbox/jail/internal/seccomp"
)

// attributeCall is a system call that changes a file's mode, owner or times, none of which Landlock covers.
type attributeCall struct {
	number uint32
	naming naming
	// flags is the argument that may hold AT_SYMLINK_NOFOLLOW, if not 0.
	flags int
	// apply makes the change on the caller's behalf. Times have none: they are checked and left to the caller.
	apply func(file heldFile, values []uint64) error
}

// naming is how a call's first arguments name its file.
type naming int

const (
	byPath naming = iota
	byLink
	byDescriptor
	byDirectoryAndPath
)

var attributeCalls = []attributeCall{
	{unix.SYS_FCHMOD, byDescriptor, 0, setMode},
	{unix.SYS_FCHMODAT, byDirectoryAndPath, 0, setMode},
	{unix.SYS_FCHMODAT2, byDirectoryAndPath, 3, setMode},
	{unix.SYS_FCHOWN, byDescriptor, 0, setOwner},
	{unix.SYS_FCHOWNAT, byDirectoryAndPath, 4, setOwner},
	{unix.SYS_UTIMENSAT, byDirectoryAndPath, 3, nil},
}

func setMode(file heldFile, values []uint64) error { return unix.Chmod(file.name(), uint32(values[0])) }

func setOwner(file heldFile, values []uint64) error {
	return unix.Fchownat(int(file), "", int(int32(values[0])), int(int32(values[1])), unix.AT_EMPTY_PATH)
}

func attributeCallOf(number uint32) (attributeCall, bool) {
	for _, calls := range [][]attributeCall{attributeCalls, olderAttributeCalls} {
		if i := slices.IndexFunc(calls, func(c attributeCall) bool { return c.number == number }); i >= 0 {
			return calls[i], true
		}
	}
	return attributeCall{}, false
}

// values is the first argument after those that name the file.
func (a attributeCall) values() int {
	if a.naming == byDirectoryAndPath {
		return 2
	}
	return 1
}

// OnAttributes passes on changes of mode, owner and times. Extended attributes can hold a mode too,
// and they and a file's flags fail as on a file system that has none.
func OnAttributes(f seccomp.Filter, notify uint32) seccomp.Filter {
	// Whatever unpacks or copies sets the times of each file that it has open. Supervising that would
	// double its cost, and stop only code that is bent on it, which can win the race for times anyway.
	f = f.When(unix.SECCOMP_RET_ALLOW, unix.SYS_UTIMENSAT, seccomp.Arg(1, 0))
	for _, c := range slices.Concat(attributeCalls, olderAttributeCalls) {
		f = f.On(notify, c.number)
	}
	const setExtendedFlags = 0x401c5820 // FS_IOC_FSSETXATTR
	return f.When(seccomp.Refuse(unix.ENOTTY), unix.SYS_IOCTL, seccomp.Arg(1, unix.FS_IOC_SETFLAGS)).
		When(seccomp.Refuse(unix.ENOTTY), unix.SYS_IOCTL, seccomp.Arg(1, setExtendedFlags)).
		On(seccomp.Refuse(unix.EOPNOTSUPP), unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_SETXATTRAT, unix.SYS_FILE_SETATTR,
			unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR, unix.SYS_REMOVEXATTRAT)
}

// writableTarget returns the file that c would change, if the jail may change it.
func (l Limits) writableTarget(c *call, a attributeCall) (heldFile, error) {
	dir, name := unix.AT_FDCWD, ""
	if a.naming >= byDescriptor {
		dir = c.int(0)
	}
	flags := 0
	if a.flags > 0 {
		flags = c.int(a.flags)
	}
	// futimesat takes a null path for the descriptor itself.
	if path := a.values() - 1; a.naming != byDescriptor && (c.args[path] != 0 || dir == unix.AT_FDCWD) {
		var err error
		if name, err = c.text(path); err != nil {
			return 0, err
		}
		if name == "" && flags&unix.AT_EMPTY_PATH == 0 {
			return 0, unix.ENOENT
		}
	}
	file, err := c.hold(dir, name, a.naming != byLink && flags&unix.AT_SYMLINK_NOFOLLOW == 0)
	if err != nil {
		return 0, err
	}
	if !l.mayChange(file) {
		file.close()
		return 0, unix.EROFS
	}
	return file, nil
}

func (l Limits) mayChange(file heldFile) bool {
	path := file.path()
	switch {
	case path == "": // It is too long to tell.
		return false
	case !filepath.IsAbs(path) || l.Paths.InWritableTree(path):
		return true
	}
	var info unix.Stat_t
	return unix.Fstat(int(file), &info) == nil && info.Nlink == 0 // Such as a memfd: it lies nowhere.
}
