package repair

import "golang.org/x/sys/unix"

// stampOf follows no link at the end of the path. A file that is missing has the zero stamp.
func stampOf(file string) stamp {
	var info unix.Stat_t
	if unix.Lstat(file, &info) != nil {
		return stamp{}
	}
	return stamp{identity{info.Ino, info.Btim.Nano()}, info.Ctim.Nano(), info.Size, info.Nlink > 1 || info.Mode&unix.S_IFMT == unix.S_IFLNK}
}
