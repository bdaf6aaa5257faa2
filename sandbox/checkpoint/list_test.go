package checkpoint

import (
	"os"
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

func TestASlowCommandsRemovalIsStillItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, false)
		f.write("notes", "text")
		f.req.Writes, f.req.Deletes = []string{f.project + "/notes"}, true
		f.save()
		f.req.Writes, f.req.Deletes = nil, false
		time.Sleep(writeDelay + time.Second)
		f.save()
		f.must(os.Remove(f.project + "/notes"))
		f.with(func(s *Store) {
			changes, err := s.Unsaved()
			if err != nil || len(changes) != 1 || !changes[0].After.ByAgent {
				t.Errorf("got %+v, %v; want a removal by the agent", changes, err)
			}
		})
	})
}
