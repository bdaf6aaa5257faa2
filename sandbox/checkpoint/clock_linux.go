package checkpoint

import "golang.org/x/sys/unix"

// fileClock is the one that gives files their times. It moves only every few milliseconds.
const fileClock = unix.CLOCK_REALTIME_COARSE
