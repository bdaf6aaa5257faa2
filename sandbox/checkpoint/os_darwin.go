package checkpoint

import "golang.org/x/sys/unix"

const fileClock = unix.CLOCK_REALTIME

// setLock is F_OFD_SETLK of <sys/fcntl.h>.
const setLock = 90
