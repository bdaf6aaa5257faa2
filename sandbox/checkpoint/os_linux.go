package checkpoint

import "golang.org/x/sys/unix"

// fileClock is the one that gives files their times. It moves only every few milliseconds.
const fileClock = unix.CLOCK_REALTIME_COARSE

// setLock takes a lock that belongs to the open file. The usual kind is lost when any descriptor of the file is closed.
const setLock = unix.F_OFD_SETLK
