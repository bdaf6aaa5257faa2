package worker

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// cores pins a worker and all that it starts to one core. A run is thousands of short
// Go processes, which start fewer threads and wake none across cores when they see only one.
// There they are batch jobs, so that each runtime's monitor thread, which wakes every 20 µs, preempts nobody.
type cores struct {
	all, own unix.CPUSet
	shared   bool
}

// coresOf gives a worker a core of its own only where there is a worker for every core.
func coresOf(p Place) *cores {
	c := &cores{shared: true}
	_ = unix.SchedGetaffinity(0, &c.all) // with none, nothing is changed
	var allowed []int
	for core, count := 0, c.all.Count(); len(allowed) < count; core++ {
		if c.all.IsSet(core) {
			allowed = append(allowed, core)
		}
	}
	if len(allowed) == 0 || p.Of < len(allowed) {
		c.own = c.all
	} else {
		c.own.Set(allowed[p.Number%len(allowed)])
	}
	return c
}

// share says whether what is started next may use every core, and preempt.
func (c *cores) share(shared bool) {
	if shared == c.shared {
		return
	}
	set, policy := &c.own, unix.SchedAttr{Policy: unix.SCHED_BATCH}
	if c.shared = shared; shared {
		set, policy.Policy = &c.all, unix.SCHED_NORMAL
	}
	if own, err := unix.SchedGetAttr(0, 0); err == nil {
		policy.Nice = own.Nice
	}
	threads, _ := os.ReadDir("/proc/self/task") // all this is only for speed
	for _, thread := range threads {
		id, _ := strconv.Atoi(thread.Name())
		_, _ = unix.SchedSetaffinity(id, set), unix.SchedSetAttr(id, &policy, 0)
	}
}
