package text

import "golang.org/x/sys/unix"

// KeepAccessTime has reads of an open regular file leave its access time as it is, if the file is the user's own.
func KeepAccessTime(fd int) {
	_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, unix.O_NOATIME)
}
