package fileclock

import "golang.org/x/sys/unix"

const clock = unix.CLOCK_REALTIME
