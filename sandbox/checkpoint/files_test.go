package checkpoint

import (
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestOnlyARecentWholeSecondProvesNothing(t *testing.T) {
	second := time.Now().Truncate(time.Second).Add(time.Minute)
	for offset, want := range map[time.Duration]bool{0: false, 20 * time.Millisecond: true, 1: true, -time.Hour: true} {
		e := entryOf(&unix.Stat_t{Mode: unix.S_IFREG, Ctim: unix.NsecToTimespec(second.Add(offset).UnixNano())})
		if got := e.untouched(&e); got != want {
			t.Errorf("%v from a whole second: trusted is %t", offset, got)
		}
	}
}
