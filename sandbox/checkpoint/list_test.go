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

func TestWhoseARemovalIs(t *testing.T) {
	for name, c := range map[string]struct {
		deletes bool
		// changed is written between the call and the next checkpoint, which comes after delay.
		changed string
		delay   time.Duration
		byAgent bool
	}{
		"a slow command's":                {deletes: true, delay: time.Minute, byAgent: true},
		"also past another file's change": {deletes: true, changed: "other", delay: time.Minute, byAgent: true},
		"the user's once the call is old": {deletes: true, delay: removalDelay + time.Second},
		"the user's once it has written":  {deletes: true, changed: "notes", delay: time.Minute},
		"the user's after a mere write":   {},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFixture(t, false)
				f.write("notes", "text")
				f.req.Writes, f.req.Deletes = []string{f.project + "/absent"}, true
				f.save()
				f.req.Writes, f.req.Deletes = []string{f.project + "/notes"}, c.deletes
				f.save()
				f.req.Writes, f.req.Deletes = nil, false
				if c.changed != "" {
					f.write(c.changed, "longer text")
				}
				time.Sleep(c.delay)
				f.save()
				f.must(os.Remove(f.project + "/notes"))
				f.with(func(s *Store) {
					changes, err := s.Unsaved()
					if err != nil || len(changes) != 1 || changes[0].After.ByAgent != c.byAgent {
						t.Errorf("got %+v, %v; want one removal, by the agent: %v", changes, err, c.byAgent)
					}
				})
			})
		})
	}
}
