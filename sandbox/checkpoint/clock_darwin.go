package checkpoint

import "golang.org/x/sys/unix"

const fileClock = unix.CLOCK_REALTIME
