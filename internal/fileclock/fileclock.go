// Package fileclock reads the clock that gives files their times.
//
// Before Linux 6.13 that clock moves only every few milliseconds. A file can then seem older than a
// time.Now that came before its change, and can change twice under one change time.
package fileclock

import (
	"time"

	"golang.org/x/sys/unix"
)

// Tick is the longest that the clock stands still.
const Tick = 10 * time.Millisecond

// Now is the earliest time, in nanoseconds, that a later change can get.
func Now() int64 {
	var now unix.Timespec
	_ = unix.ClockGettime(clock, &now) // Every system has this clock, and 0 would still be true.
	return now.Nano()
}

// Outwait returns when no write can get this change time any more. It does not wait for one that lies in the future.
func Outwait(changeTime int64) {
	for now := Now(); now <= changeTime && changeTime-now < int64(2*Tick); now = Now() {
		time.Sleep(Tick / 20)
	}
}
