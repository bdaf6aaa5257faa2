package fspath

import (
	"errors"
	"syscall"
)

// Exists reports whether p leads to a file of any kind.
func Exists(p string) bool { return Type(p, true) != 0 }

// Lexists is Exists without following a link at the end of p.
func Lexists(p string) bool { return Type(p, false) != 0 }

// IsDir reports whether p leads to a directory.
func IsDir(p string) bool { return Type(p, true) == syscall.S_IFDIR }

// IsRealDir reports whether p is a directory, and not a link to one.
func IsRealDir(p string) bool { return Type(p, false) == syscall.S_IFDIR }

// Type returns the S_IFMT bits of a file's mode, or 0 if it is missing. Unlike os.Stat, it leaves no result on the heap.
func Type(p string, follow bool) uint32 {
	var info syscall.Stat_t
	for err := error(syscall.EINTR); errors.Is(err, syscall.EINTR); {
		if follow {
			err = syscall.Stat(p, &info)
		} else {
			err = syscall.Lstat(p, &info)
		}
	}
	return uint32(info.Mode) & syscall.S_IFMT //nolint:unconvert // it is narrower on macOS
}
