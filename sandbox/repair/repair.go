package repair

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"agy-auto/internal/activity"
	"agy-auto/internal/agy"
	"agy-auto/internal/fspath"
	"agy-auto/internal/state"
	"agy-auto/internal/text"
	"agy-auto/sandbox/guard"
	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/plan"
)

// Repair is one command's part in a Monitor.
type Repair struct {
	monitor *Monitor
	plan    *plan.Plan
	indexed Indexed
	files   baseline
	// overlapsBefore is the Monitor's count before the command joined.
	overlapsBefore int
	// newPolicy says that a checkout of the command has changed the project's policy.
	newPolicy bool
}

// Indexed returns those of the files that are as their repository's index has them, as after a checkout.
type Indexed func(files []string) []string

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
			r.monitor.guard.Keep(guard.Watch{Base: project, Name: path.Clean(rel), Kind: kind, Sealed: kind.Sealable() && r.monitor.sealed(file)})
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
	for _, file := range p.Policy.GitIncludes {
		if !fspath.Lexists(file) && !r.Approved(file) {
			keep(file, guard.File)
		}
	}
	for _, at := range p.Policy.GitHooks {
		keep(at, guard.Hooks)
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
		return !inProject || !plan.IsCustomisationDir(file) || fspath.Disposable(rel) || r.monitor.guard.Has(file)
	})
}

// guardedNow lists the projects' guarded files. A tree that cannot be searched stops the next command.
func (r *Repair) guardedNow() []string {
	now, _ := r.plan.Scan(r.plan.Grant.Where.Projects...)
	return now.Guarded
}

// watchNew covers the directories that have appeared below the root. Only the hooks that git has checked out there stay.
func (r *Repair) watchNew(guarded []string) {
	for _, dir := range r.agyDirs(guarded) {
		project, rel, _ := r.plan.Grant.Where.Project(dir)
		w := guard.Watch{Base: project, Name: rel, Kind: guard.AgyDir}
		hooks := slices.DeleteFunc(filesIn(dir), func(file string) bool { return r.plan.ComesWithBranch(file) && file != dir })
		if len(hooks) > 0 && len(r.indexed(hooks)) == len(hooks) {
			r.monitor.guard.Keep(w)
		} else {
			r.monitor.guard.Watches = append(r.monitor.guard.Watches, w)
		}
	}
}

// Finish makes the last check, once the command's last process has ended.
func (r *Repair) Finish() {
	r.monitor.mu.Lock()
	defer r.monitor.mu.Unlock()
	if slices.Contains(r.monitor.commands, r) {
		r.sweep()
		r.monitor.leave(r)
	}
}

// Alone reports whether no other command has been able to write since this one started.
func (r *Repair) Alone() bool {
	r.monitor.mu.Lock()
	defer r.monitor.mu.Unlock()
	return r.monitor.overlaps == r.overlapsBefore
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
	if p.Grant.ReadOnly() || !fspath.WithinAny(path.Dir(file), p.Grant.Where.Projects) {
		return false
	}
	if slices.Contains(strings.Split(file, "/"), ".git") {
		return false // It has a watch of its own, which no approval lifts.
	}
	overlaps := func(guarded string) bool { return fspath.Overlap(file, guarded) }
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
			r.monitor.note(r.relative(c.Path) + ": " + what + " If the change was the user's, they can make it again after `agy-auto stop`.")
		}
	}
}

// record keeps an event for the user's review, and reports whether it is news.
func (r *Repair) record(kind activity.Kind, file, detail string) bool {
	m, g := r.monitor, r.plan.Grant
	if m.told[file+detail] {
		return false
	}
	if m.told == nil || len(m.told) >= maxTold {
		m.told = map[string]bool{}
	}
	m.told[file+detail] = true
	// The agent is told either way.
	_ = activity.Record(g.Where.Home, r.project(), activity.Event{
		Conversation: g.Conversation, Kind: kind, Subject: r.relative(file), Detail: detail,
	})
	return true
}

func (r *Repair) relative(file string) string {
	return strings.TrimPrefix(file, r.project()+"/")
}
