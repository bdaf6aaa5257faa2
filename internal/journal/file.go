package journal

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"agy-auto/internal/text"
)

// OpenLocked opens a private file for writing, with its directory, and holds it until it is closed.
func OpenLocked(name string, flag int) (*os.File, error) {
	flag |= os.O_RDWR | os.O_CREATE | syscall.O_NOFOLLOW
	f, err := text.Open(name, flag, 0o600)
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(filepath.Dir(name), 0o700); err == nil {
			f, err = text.Open(name, flag, 0o600)
		}
	}
	if err != nil {
		return nil, err
	}
	return f, lock(f, syscall.LOCK_EX)
}

func lock(f *os.File, how int) error {
	if err := syscall.Flock(int(f.Fd()), how); err != nil {
		f.Close()
		return &fs.PathError{Op: "lock", Path: f.Name(), Err: err}
	}
	return nil
}

// ReadLocked returns a file between two writes. One that does not exist is empty.
func ReadLocked(name string) ([]byte, error) {
	f, err := os.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil {
		err = lock(f, syscall.LOCK_SH)
	}
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return text.ReadAll(f)
}
