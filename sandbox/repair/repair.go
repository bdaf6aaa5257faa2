// Package repair undoes changes to guarded files that a jail cannot prevent: a
// mount needs a file that exists, and Landlock has no exceptions inside a writable tree.
package repair

import (
	"fmt"
	"os"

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
	guard     *guard.Guard
	checkouts *Checkouts
	// sharedBefore is the count of timesShared before the command joined.
	sharedBefore int
	// release tells the watchdog that the last check has been made.
	release func()
}

// Start records how the guarded files are before the command starts.
func Start(p *plan.Plan, committed Committed, checkouts *Checkouts, watchdog *Watchdog) (r *Repair, err error) {
	r = &Repair{plan: p, committed: committed, checkouts: checkouts, sharedBefore: checkouts.timesShared()}
	if r.guard, err = guard.Watch(watched(p), r.mayChange); err != nil {
		return nil, err
	}
	if r.release, err = watchdog.track(r); err != nil {
		r.guard.Close()
		return nil, fmt.Errorf("the watchdog is gone: %w", err)
	}
	checkouts.join(1)
	return r, nil
}

// Sweep takes out the guarded files that have appeared in these trees.
func (r *Repair) Sweep(trees []string) {
	if r.plan.Grant.ReadOnly {
		return
	}
	now, _ := r.plan.Scan(trees...) // A tree that cannot be searched stops the next command.
	r.guard.Sweep(r.committed, created(r.plan, now.Guarded)...)
}

// Check puts back, now, the files that decide what agy and git run.
func (r *Repair) Check() { r.guard.Check() }

// StopPolling leaves it to the caller to Check.
func (r *Repair) StopPolling() { r.guard.StopPolling() }

// Notes returns a sentence for each thing that was undone since the last call.
func (r *Repair) Notes() []string { return r.guard.Notes() }

// Finish makes the last check, once the command has ended, and returns a sentence for each thing that was undone.
func (r *Repair) Finish() (notes []string) {
	defer r.release()
	defer r.checkouts.join(-1)
	r.Sweep(r.plan.Grant.Where.Projects)
	return r.guard.Close()
}

// Abandon ends the watch without a last check.
func (r *Repair) Abandon() {
	r.guard.Abandon()
	r.checkouts.join(-1)
	r.release()
}

// Report tells the agent what the sandbox did, a line for each note.
func Report(to *os.File, notes ...string) {
	for _, note := range notes {
		fmt.Fprintln(to, "[agy-auto/confine]", redact.Line(note))
	}
}
