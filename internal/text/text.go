// Package text reads the small files that people write, and spells words for shells, TOML and messages.
package text

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"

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

// read passes over a file whose size is above largest.
func read(name string, limit int, largest int64) (data []byte, whole bool, err error) {
	f, size, err := OpenRegular(name)
	if err != nil {
		return nil, false, err
	}
	defer f.Close()
	if size > largest {
		return nil, false, nil
	}
	if data, err = readSized(io.LimitReader(f, int64(limit)+1), min(size, int64(limit))); err != nil {
		return nil, false, err
	}
	return data[:min(len(data), limit)], len(data) <= limit, nil
}

// ReadAll is io.ReadAll for a regular file, in one allocation.
func ReadAll(f *os.File) ([]byte, error) {
	size, err := regularSize(f)
	if err != nil {
		return nil, err
	}
	return readSized(f, size)
}

// readSized takes size for a hint only: a file in /proc has none.
func readSized(r io.Reader, size int64) ([]byte, error) {
	buffer := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	_, err := buffer.ReadFrom(r)
	return buffer.Bytes(), err
}

// OpenRegular opens a file for reading, if it is a regular one.
func OpenRegular(name string) (f *os.File, size int64, err error) {
	if f, err = Open(name, os.O_RDONLY, 0); err != nil {
		return nil, 0, err
	}
	if size, err = regularSize(f); err != nil {
		f.Close()
		return nil, 0, err
	}
	if size == 0 { // It may be one of the kernel's, such as /proc/kmsg, where a read waits for news.
		_ = unix.SetNonblock(int(f.Fd()), true)
	}
	return f, size, nil
}

func regularSize(f *os.File) (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	if !info.Mode().IsRegular() {
		return 0, &fs.PathError{Op: "read", Path: f.Name(), Err: errNotRegular}
	}
	return info.Size(), nil
}

// Open is os.OpenFile, but it does not wait for the writer of a pipe that stands in a file's place.
// Nor does it hand the file to the runtime's poller, whose set-up a short-lived process can do without.
func Open(name string, flag int, perm fs.FileMode) (*os.File, error) {
	fd, err := unix.Open(name, flag|unix.O_CLOEXEC|unix.O_NONBLOCK, uint32(perm))
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, flag&os.O_APPEND) // Clears O_NONBLOCK, which cannot fail.
	return os.NewFile(uintptr(fd), name), nil
}
