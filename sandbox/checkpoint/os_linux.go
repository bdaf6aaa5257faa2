package checkpoint

import "golang.org/x/sys/unix"

// setLock takes a lock that belongs to the open file. The usual kind is lost when any descriptor of the file is closed.
const setLock = unix.F_OFD_SETLK
