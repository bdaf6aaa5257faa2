package worker

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// cores pins a worker and all that it starts to one core. A run is thousands of short
// Go processes, which start fewer threads and wake none across cores when they see only one.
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

// share says whether what is started next may use every core.
func (c *cores) share(shared bool) {
	if shared == c.shared || c.own == c.all {
		return
	}
	set := &c.own
	if c.shared = shared; shared {
		set = &c.all
	}
	threads, _ := os.ReadDir("/proc/self/task") // pinning is only for speed
	for _, thread := range threads {
		id, _ := strconv.Atoi(thread.Name())
		_ = unix.SchedSetaffinity(id, set)
	}
}
