// Package filelock opens files under flock(2). A lock lasts until every process that has the file has closed it or ended.
package filelock

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"agy-auto/internal/text"
)

// Mode is Shared or Exclusive, with NoWait if wanted.
type Mode int

// The modes.
const (
	Shared    Mode = syscall.LOCK_SH
	Exclusive Mode = syscall.LOCK_EX
	NoWait    Mode = syscall.LOCK_NB
)

// ErrHeld is the error, under NoWait, for a lock that someone else has.
const ErrHeld = syscall.EWOULDBLOCK

// Open opens a file or directory, and locks it. A file that it creates is private.
func Open(name string, flag int, mode Mode) (*os.File, error) {
	f, err := text.Open(name, flag, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(f.Fd()), int(mode)); err != nil {
		f.Close()
		return nil, &fs.PathError{Op: "lock", Path: name, Err: err}
	}
	return f, nil
}

// Create is Open for reading and writing. It makes the file and its directories if need be, and follows no link to the file.
func Create(name string, flag int, mode Mode) (*os.File, error) {
	flag |= os.O_RDWR | os.O_CREATE | syscall.O_NOFOLLOW
	f, err := Open(name, flag, mode)
	if !errors.Is(err, fs.ErrNotExist) {
		return f, err
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return nil, err
	}
	return Open(name, flag, mode)
}

// Claim locks a file that its holders may remove, and makes it if its directory exists.
// The error is fs.ErrNotExist if the last holder removed the file meanwhile: a lock on that one would keep nobody out.
func Claim(name string, mode Mode) (*os.File, error) {
	f, err := Open(name, os.O_RDWR|os.O_CREATE, mode)
	if err != nil {
		return nil, err
	}
	held, _ := f.Stat()
	if named, _ := os.Stat(name); !os.SameFile(held, named) {
		f.Close()
		return nil, &fs.PathError{Op: "lock", Path: name, Err: fs.ErrNotExist}
	}
	return f, nil
}

// Held reports whether someone has an exclusive lock on a file.
func Held(name string) bool {
	f, err := Open(name, os.O_RDONLY, Shared|NoWait)
	if err == nil {
		f.Close()
	}
	return errors.Is(err, ErrHeld)
}
