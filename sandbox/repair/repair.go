// Package repair deals with the changes to guarded files that a jail cannot prevent: a mount needs a file that exists,
// and Landlock has no exceptions inside a writable tree. Such a change may be the user's. So only what would run by
// itself is taken out; the rest stays, is named, and is not committed without a person.
package repair

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"agy-auto/internal/activity"
	"agy-auto/internal/agy"
	"agy-auto/internal/fspath"
	"agy-auto/internal/redact"
	"agy-auto/internal/state"
	"agy-auto/internal/text"
	"agy-auto/sandbox/guard"
	"agy-auto/sandbox/jail"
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
	// Staging is held from when git stages files until what it may not stage is out of the index again.
	Staging sync.Mutex

	mu       sync.Mutex
	guard    guard.Guard
	commands []*Repair
	// placeholders are the empty directories that were made for a mount to stand on.
	placeholders []string
	// checkouts counts the calls of git that are writing working files, and shared the times that a command has joined others.
	checkouts, shared int
	// told holds what has been said, so that it is said once.
	told  map[string]bool
	notes []string

	watchdog   *Watchdog
	stopEvents func()
	// due is locked while a check is waiting to be made.
	due sync.Mutex
}

// Repair is one command's part in a Monitor.
type Repair struct {
	*Monitor
	plan    *plan.Plan
	indexed Indexed
	files   baseline
	// sharedBefore is the Monitor's count before the command joined.
	sharedBefore int
	// newPolicy says that a checkout of the command has changed the project's policy.
	newPolicy bool
}

// Indexed returns those of the files that are as their repository's index has them, as after a checkout.
type Indexed func(files []string) []string

// Join records how the guarded files are before a command starts, and may add a placeholder to its plan.
func (m *Monitor) Join(p *plan.Plan, indexed Indexed, watchdog *Watchdog) (*Repair, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := &Repair{Monitor: m, plan: p, indexed: indexed, sharedBefore: m.shared}
	if p.Grant.ReadOnly {
		return r, nil
	}
	if len(m.commands) > 0 {
		m.shared++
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
		r.leave()
		return nil, fmt.Errorf("the watchdog is gone: %w", err)
	}
	m.Wake()
	return r, nil
}

// project is the one under which events are recorded. A command that has none gets the home's record.
func (r *Repair) project() string {
	if projects := r.plan.Grant.Where.Projects; len(projects) > 0 {
		return projects[0]
	}
	return string(r.plan.Grant.Where.Home)
}

func (r *Repair) store() string {
	return state.ProjectDir(r.plan.Grant.Where.Home, r.project()) + "/taken-out"
}

// watch adds what would run by itself, and that the command's jail may not protect.
func (r *Repair) watch() {
	p := r.plan
	keep := func(file string, kind guard.Kind) {
		if project, rel, ok := p.Grant.Where.Project(file); ok {
			r.guard.Keep(guard.Watch{Base: project, Name: rel, Kind: kind, Sealed: kind == guard.AgyDir && r.sealed(file)})
		}
	}
	open := p.Base.Backend.Gaps().Has(jail.NoExceptions)
	for _, project := range p.Grant.Where.Projects {
		if open || !fspath.Exists(project+"/.git") {
			keep(project+"/.git", guard.Repository)
		}
		for _, name := range agy.CustomisationDirs {
			keep(project+"/"+name, guard.AgyDir)
		}
	}
	for _, dir := range r.agyDirs(p.Existing) {
		keep(dir, guard.AgyDir)
	}
	if open {
		keep(p.Grant.Where.Managed, guard.File)
		keep(p.Grant.Where.Extra, guard.File)
		for _, repo := range p.Repos {
			keep(repo.Tree+"/.git", guard.Repository)
		}
	}
}

// agyDirs picks the directories that agy may load hooks from, and that are not watched yet.
func (r *Repair) agyDirs(guarded []string) []string {
	return slices.DeleteFunc(slices.Clone(guarded), func(file string) bool {
		_, rel, inProject := r.plan.Grant.Where.Project(file)
		return !inProject || !plan.IsCustomisationDir(file) || fspath.Disposable(rel) || r.guard.Has(file)
	})
}

// watchNew covers the directories that have appeared below the root. Only the hooks that git has checked out there stay.
func (r *Repair) watchNew(guarded []string) {
	for _, dir := range r.agyDirs(guarded) {
		project, rel, _ := r.plan.Grant.Where.Project(dir)
		w := guard.Watch{Base: project, Name: rel, Kind: guard.AgyDir}
		hooks := slices.DeleteFunc(filesIn(dir), func(file string) bool { return r.plan.ComesWithBranch(file) && file != dir })
		if len(hooks) > 0 && len(r.indexed(hooks)) == len(hooks) {
			r.guard.Keep(w)
		} else {
			r.guard.Watches = append(r.guard.Watches, w)
		}
	}
}

// sealed reports whether no command can write to a path. A change there is the user's.
func (m *Monitor) sealed(file string) bool {
	return m.checkouts == 0 && !slices.ContainsFunc(m.commands, func(r *Repair) bool { return !r.files.sealed(file) })
}

// check takes out what would run by itself.
func (m *Monitor) check() {
	if len(m.commands) == 0 {
		return
	}
	r := m.commands[0]
	if m.checkouts == 0 && r.plan.Lasting.Finder != nil { // Without one, a search is too slow for anything but a sweep.
		now, _ := r.plan.Scan(r.plan.Grant.Where.Projects...) // A tree that cannot be searched stops the next command.
		r.watchNew(now.Guarded)
	}
	r.tellOf(m.guard.Check(m.sealed, m.checkouts > 0))
	for file, addresses := range m.guard.NewRemotes() {
		for _, address := range addresses {
			r.markRemote(file, address)
		}
	}
	for _, r := range m.commands {
		r.distrustNewPolicy()
	}
}

// Check takes out, now, what would run by itself.
func (m *Monitor) Check() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.check()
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
			_ = m.publish() // The holder ends with its watchdog.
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

// Finish makes the last check, once the command's last process has ended.
func (r *Repair) Finish() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if slices.Contains(r.commands, r) {
		r.sweep()
		r.leave()
	}
}

func (r *Repair) leave() {
	if r.commands = slices.DeleteFunc(r.commands, func(other *Repair) bool { return other == r }); len(r.commands) == 0 {
		r.listen(nil)
		plan.ReleaseAgyDirs(r.placeholders)
		r.guard, r.placeholders = guard.Guard{}, nil
	}
	_ = r.publish() // If the watchdog is gone, it repeats no check either.
}

// Alone reports whether no other command has been able to write since this one started.
func (r *Repair) Alone() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.shared == r.sharedBefore
}

// Approved reports whether a person allowed this command to change file. What was approved for another call never counts.
func (r *Repair) Approved(file string) bool {
	g := r.plan.Grant
	for place := file; fspath.WithinAny(path.Dir(place), g.Where.Projects); place = path.Dir(place) {
		if slices.Contains(g.Write, place) {
			return !r.plan.Policy.Paths.Protected(file)
		}
	}
	return false
}

// Contends reports whether the command could tamper with a guarded file that another call makes, replaces or removes at
// this path. A jail protects a file by a mount, which a new file does not have yet.
func (r *Repair) Contends(file string) bool {
	p := r.plan
	if p.Grant.ReadOnly || !fspath.WithinAny(path.Dir(file), p.Grant.Where.Projects) {
		return false
	}
	if slices.Contains(strings.Split(file, "/"), ".git") {
		return false // It has a watch of its own, which no approval lifts.
	}
	overlaps := func(guarded string) bool { return fspath.Within(file, guarded) || fspath.Within(guarded, file) }
	return p.Policy.Paths.Guarded(file) || slices.ContainsFunc(p.Found.Guarded, overlaps)
}

func (r *Repair) tellOf(changes []guard.Change) {
	for _, c := range changes {
		what := "It changed while jailed code ran, and decides what runs with no jail, so "
		switch {
		case c.Err != nil:
			what += fmt.Sprintf("a person must look at it: it could not be put back (%v).", c.Err)
		case len(c.Settings) > 0 && c.Kept == "":
			what += "these settings were taken out, with no room for a copy: " + strings.Join(c.Settings, ", ") + "."
		case len(c.Settings) > 0:
			what += text.Some(c.Settings) + " was taken out. The changed file is kept as " + c.Kept + "."
		case c.Kept == "":
			what += "it was put back."
		default:
			what += "the new version was taken out. It is kept as " + c.Kept + "."
		}
		if r.record(activity.TakenOut, c.Path, what) {
			r.note(r.relative(c.Path) + ": " + what + " If the change was the user's, they can make it again after `agy-auto stop`.")
		}
	}
}

// record keeps an event for the user's review, and reports whether it is news.
func (r *Repair) record(kind activity.Kind, file, detail string) bool {
	if r.told[file+detail] {
		return false
	}
	if r.told == nil || len(r.told) >= maxTold {
		r.told = map[string]bool{}
	}
	r.told[file+detail] = true
	g := r.plan.Grant
	// The agent is told either way.
	_ = activity.Record(g.Where.Home, r.project(), activity.Event{
		Conversation: g.Conversation, Kind: kind, Subject: r.relative(file), Detail: detail,
	})
	return true
}

func (r *Repair) relative(file string) string {
	return strings.TrimPrefix(file, r.project()+"/")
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
