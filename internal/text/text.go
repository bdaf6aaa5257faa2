// Package text reads the small files that people write, and helps with their typos.
package text

import (
	"bytes"
	"errors"
	"io/fs"
	"math"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// MaxFile is the size of the largest file that ReadFile accepts.
const MaxFile = 4 << 20

// ErrTooLarge reports a file that is larger than MaxFile.
var ErrTooLarge = errors.New("the file is larger than 4 MB")

var (
	errNotRegular = errors.New("not a regular file")
	errUTF16      = errors.New("the file is UTF-16; save it as UTF-8")
)

// ReadFile returns a regular file's text without its byte order mark.
func ReadFile(name string) ([]byte, error) {
	data, whole, err := ReadWhole(name, MaxFile)
	switch {
	case err != nil:
		return nil, err
	case !whole:
		return nil, &fs.PathError{Op: "read", Path: name, Err: ErrTooLarge}
	case bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff")):
		return nil, &fs.PathError{Op: "read", Path: name, Err: errUTF16}
	}
	return bytes.TrimPrefix(data, []byte("\ufeff")), nil
}

// ReadHead returns a regular file's first limit bytes, and whether that is all of it.
func ReadHead(name string, limit int) (data []byte, whole bool, err error) {
	return read(name, limit, math.MaxInt64)
}

// ReadWhole is ReadHead for a caller that has no use for a part: it reads nothing of a file that says it is larger.
func ReadWhole(name string, limit int) (data []byte, whole bool, err error) {
	return read(name, limit, int64(limit))
}

// read passes over a file whose size is above largest. It never blocks on a pipe that stands in a file's place.
func read(name string, limit int, largest int64) (data []byte, whole bool, err error) {
	fd, err := open(name, os.O_RDONLY, 0)
	if err != nil {
		return nil, false, err
	}
	defer syscall.Close(fd)
	size, err := regularSize(fd)
	if err == nil && size <= largest {
		data, err = readUpTo(fd, size, limit+1)
	}
	if err != nil {
		return nil, false, &fs.PathError{Op: "read", Path: name, Err: err}
	}
	return data[:min(len(data), limit)], size <= largest && len(data) <= limit, nil
}

// ReadAll is io.ReadAll for a regular file, in one allocation.
func ReadAll(f *os.File) ([]byte, error) {
	size, err := regularSize(int(f.Fd()))
	if err != nil {
		return nil, err
	}
	return readUpTo(int(f.Fd()), size, math.MaxInt)
}

// OpenRegular opens a file for reading in parts, if it is a regular one.
func OpenRegular(name string) (f *os.File, size int64, err error) {
	if f, err = Open(name, os.O_RDONLY, 0); err != nil {
		return nil, 0, err
	}
	if size, err = regularSize(int(f.Fd())); err != nil {
		return nil, 0, errors.Join(err, f.Close())
	}
	return f, size, nil
}

func regularSize(fd int) (int64, error) {
	var info syscall.Stat_t
	if err := syscall.Fstat(fd, &info); err != nil {
		return 0, err
	}
	if info.Mode&syscall.S_IFMT != syscall.S_IFREG {
		return 0, errNotRegular
	}
	return info.Size, nil
}

// readUpTo takes the file's size for a hint only: one in /proc has none.
func readUpTo(fd int, size int64, most int) ([]byte, error) {
	const room = 64
	data := make([]byte, 0, min(int(size)+room, most))
	for len(data) < most {
		data = slices.Grow(data, 1)
		n, err := syscall.Read(fd, data[len(data):min(cap(data), most)])
		if errors.Is(err, syscall.EINTR) {
			continue
		}
		if n <= 0 {
			return data, err
		}
		if data = data[:len(data)+n]; int64(len(data)) == size {
			break // There was room for more.
		}
	}
	return data, nil
}

// Open is os.OpenFile for regular files. It keeps them from the runtime's poller, and does not wait for a pipe's writer.
func Open(name string, flag int, perm fs.FileMode) (*os.File, error) {
	fd, err := open(name, flag, perm)
	if err != nil {
		return nil, err
	}
	_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, flag&os.O_APPEND) // It cannot fail to clear O_NONBLOCK.
	return os.NewFile(uintptr(fd), name), nil
}

func open(name string, flag int, perm fs.FileMode) (int, error) {
	fd, err := syscall.Open(name, flag|syscall.O_CLOEXEC|syscall.O_NONBLOCK, uint32(perm))
	if err != nil {
		return 0, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return fd, nil
}
