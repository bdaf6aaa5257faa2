package checkpoint

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestAWriteThatChangesNothingIsNotAwaitedForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, false)
		f.write("same", "text")
		f.req.Writes = []string{f.project + "/same"}
		f.save()
		f.req.Writes = nil
		if f.save(); !AwaitsOutcome(f.home, f.project) {
			t.Error("a write that may be under way is not awaited")
		}
		time.Sleep(writeDelay + time.Second)
		if f.save(); AwaitsOutcome(f.home, f.project) {
			t.Error("it is still awaited")
		}
	})
}
