package repair

import "golang.org/x/sys/unix"

// stampOf follows no link at the end of the path. A file that is missing has the zero stamp.
func stampOf(file string) stamp {
	var info unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, file, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &info) != nil {
		return stamp{}
	}
	nano := func(t unix.StatxTimestamp) int64 { return t.Sec*1e9 + int64(t.Nsec) }
	if info.Mask&unix.STATX_BTIME == 0 {
		info.Btime = info.Ctime
	}
	return stamp{identity{info.Ino, nano(info.Btime)}, nano(info.Ctime), int64(info.Size), info.Nlink > 1 || info.Mode&unix.S_IFMT == unix.S_IFLNK}
}
