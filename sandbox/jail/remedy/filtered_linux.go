package remedy

import (
	"errors"

	"golang.org/x/sys/unix"
)

// filtered makes a call that the kernel finds invalid, since this process has several threads. Any other answer is a filter's.
func filtered() bool {
	mode, _ := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0)
	return mode == unix.SECCOMP_MODE_FILTER && !errors.Is(unix.Unshare(unix.CLONE_NEWUSER), unix.EINVAL)
}
