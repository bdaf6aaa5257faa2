package managed

import (
	"errors"
	"io/fs"
	"path"

	"golang.org/x/sys/unix"

	"agy-auto/internal/fspath"
)

// CanMake returns why modes and access lists do not let the user change p or, if it is missing, make it.
func CanMake(p string) error {
	var info unix.Stat_t
	for !fspath.Exists(p) && p != path.Dir(p) {
		p = path.Dir(p)
	}
	if unix.Stat(p, &info) == nil && info.Mode&unix.S_IFMT == unix.S_IFDIR {
		return unix.Access(p, unix.W_OK|unix.X_OK)
	}
	return unix.Access(p, unix.R_OK|unix.W_OK)
}

// RefusedByJail reports whether a write failed only because this process is confined, and not for the user's lack of rights.
func RefusedByJail(err error) bool {
	refused, ok := errors.AsType[*fs.PathError](err)
	if !ok || !errors.Is(err, fs.ErrPermission) {
		return false
	}
	// Landlock does not govern access(2). Seatbelt does, but answers EPERM where a mode gives EACCES.
	err = CanMake(refused.Path)
	return err == nil || errors.Is(err, unix.EPERM)
}
