package text

import (
	"io/fs"
	"os"
	"runtime/debug"
	"slices"

	"golang.org/x/sys/unix"
)

// Peek returns all of a regular file that has at most limit bytes, for the gate's own look at what may be a secret.
// It raises no read event and leaves the access time: whoever watches a secret can tell this look from a command's use of it.
func Peek(f *os.File, limit int64) (data []byte, err error) {
	size, err := regularSize(f)
	switch {
	case err != nil || size == 0:
		return nil, err
	case size > limit:
		return nil, ErrTooLarge
	}
	KeepAccessTime(int(f.Fd()))
	mapped, err := unix.Mmap(int(f.Fd()), 0, int(size), unix.PROT_READ, unix.MAP_PRIVATE)
	if err != nil {
		return ReadAll(f) // Not every file system maps.
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if _ = unix.Munmap(mapped); recover() != nil {
			data, err = nil, fs.ErrInvalid // The file was cut short meanwhile.
		}
	}()
	return slices.Clone(mapped), nil
}

// PeekFile is Peek for a path. It opens nothing but a regular file of such a size, and follows no link to one.
func PeekFile(name string, limit int64) ([]byte, error) {
	switch info, err := os.Lstat(name); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errNotRegular
	case info.Size() > limit:
		return nil, ErrTooLarge
	}
	f, err := Open(name, os.O_RDONLY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return Peek(f, limit)
}
