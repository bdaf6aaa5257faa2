// Package fileclock reads the clock that gives files their times.
//
// Before Linux 6.13 that clock moves only every few milliseconds. A file can then seem older than a
// time.Now that came before its change, and can change twice under one change time.
package fileclock

import (
	"fmt"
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

// Coarse reports whether a change time may be of a file system that keeps only seconds, such as FAT or HFS+.
func Coarse(changeTime int64) bool { return changeTime%int64(time.Second) == 0 }

// Outwait returns when no write can get this change time any more, on a file system that is not Coarse.
// It does not wait for one that lies in the future.
func Outwait(changeTime int64) {
	if time.Since(time.Unix(0, changeTime)) > time.Second { // Unlike Now, this makes no system call.
		return
	}
	if changeTime%int64(Tick) == 0 { // The file system may round to that, as exFAT does.
		changeTime += int64(Tick) - 1
	}
	for now := Now(); now <= changeTime && changeTime-now < int64(2*Tick); now = Now() {
		time.Sleep(Tick / 20)
	}
}

// Stamp changes whenever one of the files does. It is empty if one is so new that its next change could get the same time.
func Stamp(files ...string) string {
	var all []byte
	for _, file := range files {
		var info unix.Stat_t
		_ = unix.Stat(file, &info) // One that is missing has only zeros.
		changed, resolution := info.Ctim.Nano(), Tick
		if Coarse(changed) {
			resolution = 2 * time.Second
		}
		if Now()-changed <= int64(resolution) {
			return ""
		}
		all = fmt.Appendln(all, info.Ino, info.Size, changed)
	}
	return string(all)
}
