// Package repair undoes changes to guarded files that a jail cannot prevent: a
// mount needs a file that exists, and Landlock has no exceptions inside a writable tree.
package repair

import (
	"fmt"
	"os"
	"time"

	"agy-auto/internal/redact"
	"agy-auto/sandbox/guard"
	"agy-auto/sandbox/plan"
)

// Committed reports whether a file is just as its repository's last commit has it, as after a checkout.
type Committed func(file string) bool

// Repair watches the guarded files while one command runs.
type Repair struct {
	plan      *plan.Plan
	committed Committed
	started   time.Time
	guard     *guard.Guard
	watchdog  *watchdog
	checkouts checkouts
}

// Start records how the guarded files are before the command starts.
func Start(p *plan.Plan, committed Committed) (r *Repair, err error) {
	r = &Repair{plan: p, committed: committed, started: time.Now()}
	if r.guard, err = guard.Watch(watched(p), r.mayChange); err != nil {
		return nil, err
	}
	r.watchdog = r.newWatchdog()
	return r, nil
}

// Sweep takes out the guarded files that have appeared in these trees.
func (r *Repair) Sweep(trees []string) {
	now, _ := r.plan.Scan(trees...) // A tree that cannot be searched stops the next command.
	r.guard.Sweep(r.committed, created(r.plan, now.Guarded)...)
}

// Finish makes the last check, once the command has ended, and returns a sentence for each thing that was undone.
func (r *Repair) Finish() (notes []string) {
	trees, rest := lastSearch(r.plan)
	r.Sweep(trees)
	defer r.watchdog.stop(rest)
	return r.guard.Close()
}

// Report tells the agent what the sandbox did, a line for each note.
func Report(to *os.File, notes ...string) {
	for _, note := range notes {
		fmt.Fprintln(to, "[agy-auto/confine]", redact.Line(note))
	}
}
