// Package repair deals with the changes to guarded files that a jail cannot prevent: a mount needs a file that exists,
// and Landlock has no exceptions inside a writable tree. Such a change may be the user's. So only what would run by
// itself is taken out; the rest stays, is named, and is not committed without a person.
package repair

import (
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"agy-auto/internal/redact"
	"agy-auto/sandbox/guard"
	"agy-auto/sandbox/plan"
)

const (
	// settleTime lets an editor or git finish a write. A shorter command is only checked when it ends.
	settleTime = 50 * time.Millisecond
	// pollTime is for systems that give no file events.
	pollTime          = 200 * time.Millisecond
	maxNotes, maxTold = 10, 10_000
)

// Monitor watches the guarded files for as long as any command of one jail runs. The zero value is ready.
type Monitor struct {
	// staging is held from when git stages files until what it may not stage is out of the index again.
	staging sync.Mutex

	mu       sync.Mutex
	guard    guard.Guard
	commands []*Repair
	// placeholders are the empty directories that were made for a mount to stand on.
	placeholders []string
	// checkouts counts the calls of git that are writing working files.
	checkouts int
	// overlaps counts the times that a command has joined others.
	overlaps int
	// told holds what has been said, so that it is said once.
	told  map[string]bool
	notes []string

	watchdog   *Watchdog
	stopEvents func()
	// due is locked while a check is waiting to be made.
	due sync.Mutex
}

// Join records how the guarded files are before a command starts, and may add a placeholder to its plan.
func (m *Monitor) Join(p *plan.Plan, indexed Indexed, watchdog *Watchdog) (*Repair, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := &Repair{monitor: m, plan: p, indexed: indexed, overlapsBefore: m.overlaps}
	if p.Grant.ReadOnly() {
		return r, nil
	}
	if len(m.commands) > 0 {
		m.overlaps++
		m.check()
	} else {
		m.guard, m.told, m.watchdog = guard.Guard{Store: r.store()}, nil, watchdog
	}
	m.placeholders = append(m.placeholders, p.HoldAgyDirs()...)
	r.files = newBaseline(p)
	m.commands = append(m.commands, r)
	m.guard.Unseal(m.sealed)
	r.watch()
	if err := m.publish(); err != nil {
		m.leave(r)
		return nil, fmt.Errorf("%w: %w", ErrNoWatchdog, err)
	}
	m.Wake()
	return r, nil
}

func (m *Monitor) leave(r *Repair) {
	if m.commands = slices.DeleteFunc(m.commands, func(other *Repair) bool { return other == r }); len(m.commands) == 0 {
		m.listen(nil)
		plan.ReleaseAgyDirs(m.placeholders)
		m.guard, m.placeholders = guard.Guard{}, nil
	}
	_ = m.publish() // If the watchdog is gone, it repeats no check either.
}

// sealed reports whether no command can write to a path. A change there is the user's.
func (m *Monitor) sealed(file string) bool {
	return m.checkouts == 0 && !slices.ContainsFunc(m.commands, func(r *Repair) bool { return !r.files.sealed(file) })
}

// Check takes out, now, what would run by itself.
func (m *Monitor) Check() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.check()
}

// check takes out what would run by itself, also in directories that are new.
func (m *Monitor) check() {
	if len(m.commands) == 0 {
		return
	}
	if r := m.commands[0]; m.checkouts == 0 && r.plan.Lasting.Finder != nil { // Without one, a search is too slow for anything but a sweep.
		r.watchNew(r.guardedNow())
	}
	m.checkWatches()
}

func (m *Monitor) checkWatches() {
	first := m.commands[0]
	first.tellOf(m.guard.Check(m.sealed, m.checkouts > 0))
	if m.checkouts == 0 {
		m.checkHooks()
	}
	for file, addresses := range m.guard.NewRemotes() {
		for _, address := range addresses {
			first.markRemote(file, address)
		}
	}
	for _, r := range m.commands {
		r.distrustNewPolicy()
	}
}

// Sweep is Check, and also marks the other guarded files that have changed as unconfirmed.
func (m *Monitor) Sweep() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, r := range m.commands {
		r.sweep()
	}
}

// Wake has a check made soon. From then on, file events lead to the next.
func (m *Monitor) Wake() {
	if !m.due.TryLock() {
		return
	}
	time.AfterFunc(settleTime, func() {
		m.due.Unlock()
		m.mu.Lock()
		defer m.mu.Unlock()
		if len(m.commands) == 0 {
			return
		}
		watches := len(m.guard.Watches)
		if m.listen(m.guard.Notify(m.Wake)); m.stopEvents == nil {
			time.AfterFunc(pollTime, m.Wake)
		}
		if m.check(); len(m.guard.Watches) > watches {
			_ = m.publish() // If the watchdog is gone, the holder ends too.
			m.Wake()
		}
	})
}

func (m *Monitor) listen(stop func()) {
	if m.stopEvents != nil {
		m.stopEvents()
	}
	m.stopEvents = stop
}

func (m *Monitor) anyCommand(holds func(*Repair) bool) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.ContainsFunc(m.commands, holds)
}

func (m *Monitor) note(sentence string) {
	if len(m.notes) < maxNotes {
		m.notes = append(m.notes, sentence)
	}
}

// Notes returns what the agent has yet to be told.
func (m *Monitor) Notes() (notes []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	notes, m.notes = m.notes, nil
	return notes
}

// Report tells the agent what the sandbox did, a line for each note.
func Report(to *os.File, notes ...string) {
	for _, note := range notes {
		fmt.Fprintln(to, "[agy-auto/confine]", redact.Line(note))
	}
}
