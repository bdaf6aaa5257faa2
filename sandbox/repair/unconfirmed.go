package repair

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"agy-auto/internal/activity"
	"agy-auto/internal/agy"
	"agy-auto/internal/fileclock"
	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
	"agy-auto/internal/state"
	"agy-auto/internal/text"
	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/plan"
)

// identity tells a file from a later one with the same path, which often gets the same inode.
type identity struct {
	Inode uint64
	Born  int64
}

// stamp changes whenever a file does, and no unprivileged program can set it back.
type stamp struct {
	ID            identity
	Changed, Size int64
	// Linked says that its contents can be changed by another name.
	Linked bool
}

// baseline is how one command found the guarded files.
type baseline struct {
	// Mounts are read-only to the command, until they are replaced from outside.
	Mounts map[string]identity
	// Files are the others.
	Files map[string]stamp
}

func newBaseline(p *plan.Plan) baseline {
	b := baseline{map[string]identity{}, map[string]stamp{}}
	if !p.Base.Backend.Gaps().Has(jail.NoExceptions) {
		for _, file := range p.Found.Guarded {
			if s := stampOf(file); s != (stamp{}) {
				b.Mounts[file] = s.ID
			}
		}
	}
	maps.Copy(b.Files, b.unsealed(p, slices.Concat(p.Existing, p.Found.Guarded)))
	for _, s := range b.Files {
		fileclock.Outwait(s.Changed)
	}
	return b
}

// sealed reports whether the command cannot write to a path.
func (b baseline) sealed(file string) bool {
	for ; file != "/"; file = path.Dir(file) {
		if id, mounted := b.Mounts[file]; mounted && stampOf(file).ID == id {
			return true
		}
	}
	return false
}

// unsealed stamps the files at and beneath the guarded paths that the command can write.
func (b baseline) unsealed(p *plan.Plan, guarded []string) map[string]stamp {
	files := map[string]stamp{}
	for _, top := range slices.Compact(slices.Sorted(slices.Values(guarded))) {
		if !fspath.WithinAny(top, p.Grant.Where.Projects) || b.sealed(top) {
			continue
		}
		for _, file := range filesIn(top) {
			files[file] = stampOf(file)
		}
	}
	return files
}

// filesIn lists all but the directories at and beneath top.
func filesIn(top string) (files []string) {
	_ = filepath.WalkDir(top, func(file string, entry fs.DirEntry, _ error) error { // What cannot be listed, git cannot add.
		switch {
		case entry == nil:
		case !entry.IsDir():
			files = append(files, file)
		case plan.HoldsPackages(entry.Name()):
			return fs.SkipDir
		}
		return nil
	})
	return files
}

// changes returns the guarded files that the command may have changed since they were last looked at, with their new stamps.
func (r *Repair) changes(guarded []string) map[string]stamp {
	now := r.files.unsealed(r.plan, slices.Concat(guarded, r.plan.Found.Guarded))
	for file := range r.files.Files {
		if _, there := now[file]; !there {
			now[file] = stampOf(file)
		}
	}
	maps.DeleteFunc(now, func(file string, s stamp) bool { return s == r.files.Files[file] })
	return now
}

// Sweep is Check, and also marks the other guarded files that have changed as unconfirmed.
func (m *Monitor) Sweep() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, r := range m.commands {
		r.sweep()
	}
}

func (r *Repair) sweep() {
	now, _ := r.plan.Scan(r.plan.Grant.Where.Projects...) // A tree that cannot be searched stops the next command.
	r.watchNew(now.Guarded)
	r.check()
	changes := r.changes(now.Guarded)
	changed := slices.Sorted(maps.Keys(changes))
	indexed := r.indexed(slices.DeleteFunc(slices.Clone(changed), r.indexIsOpen))
	const what = "changed while jailed code ran. That may be the user's doing, so it stays, but only a person can stage it for a commit."
	var news []string
	for _, file := range changed {
		_, rel, _ := r.plan.Grant.Where.Project(file)
		switch {
		case r.Approved(file):
			r.confirm(file)
		case slices.Contains(indexed, file), r.guard.Keeps(file):
		case fspath.Disposable(rel) && !r.plan.Policy.Paths.Protected(file): // What builds download brings its own.
		case !r.mark(file, version(file, changes[file].Linked)):
			delete(changes, file) // It still counts as changed, and the next sweep tries again.
			fallthrough
		default:
			if r.record(activity.Appeared, file, "It "+what) {
				news = append(news, r.relative(file))
			}
		}
	}
	if maps.Copy(r.files.Files, changes); len(news) > 0 {
		r.note("A guarded file (" + text.Some(news) + ") " + what)
	}
}

// indexIsOpen reports whether the command can write the index that a file is in, which then vouches for nothing.
func (r *Repair) indexIsOpen(file string) bool {
	isItsOwn := func(repo git.Repository) bool { return repo.Tree == git.Top(path.Dir(file)) }
	return r.plan.Base.Backend.Gaps().Has(jail.NoExceptions) && stampOf(file) != stamp{} && slices.ContainsFunc(r.plan.Repos, isItsOwn)
}

// version names a file by its contents or, if jailed code could change those through a link, by its identity.
func version(file string, linked bool) string {
	if linked {
		return state.Key(fmt.Sprint(stampOf(file).ID))
	}
	return state.Contents([]string{file})
}

func (r *Repair) markers() string { return r.plan.Grant.Where.Home.StateDir() + "/unconfirmed" }

// marker is a link, which needs no room on a full disk. Its target names the contents that nobody has confirmed.
func (r *Repair) marker(subject string) string { return r.markers() + "/" + state.Key(subject) }

func (r *Repair) mark(subject, contents string) bool {
	marker := r.marker(subject)
	if old, _ := os.Readlink(marker); old == contents {
		return true
	}
	_ = os.MkdirAll(path.Dir(marker), 0o700) // The link fails if this did.
	_ = os.Remove(marker + ".new")
	return os.Symlink(contents, marker+".new") == nil && os.Rename(marker+".new", marker) == nil
}

// confirm says that a person has approved a file, or a remote, as it is.
func (r *Repair) confirm(subject string) { _ = os.Remove(r.marker(subject)) }

// Unconfirmed reports whether jailed code may have made a guarded file what it is, now or in an earlier jail.
// A later edit out of the jail's reach confirms it. Call Sweep first.
func (r *Repair) Unconfirmed(file string) bool {
	marked, err := os.Readlink(r.marker(file))
	if err == nil && (marked == version(file, false) || marked == version(file, true)) {
		return !r.Approved(file)
	}
	return r.anyCommand(func(c *Repair) bool { // It may have changed again since the sweep.
		was, known := c.files.Files[file]
		return known && was != stampOf(file) && !c.Approved(file)
	})
}

// Known reports whether a guarded file exists and the last Sweep saw it, unlike one that has come and gone.
func (r *Repair) Known(file string) bool {
	return !r.anyCommand(func(c *Repair) bool { return c.files.Files[file] == stamp{} && !c.files.sealed(file) })
}

// UnconfirmedFiles lists those that exist.
func (r *Repair) UnconfirmedFiles() (files []string) {
	if !fspath.Exists(r.markers()) {
		return nil
	}
	now, _ := r.plan.Scan(r.plan.Grant.Where.Projects...)
	for file := range (baseline{}).unsealed(r.plan, slices.Concat(now.Guarded, r.plan.Found.Guarded)) {
		if r.Unconfirmed(file) {
			files = append(files, file)
		}
	}
	return files
}

// Quiet reports whether no unknown code runs that could change a guarded file at any moment.
func (r *Repair) Quiet() bool {
	return !r.anyCommand(func(c *Repair) bool { return !c.plan.Grant.KnownPrograms })
}

func (m *Monitor) anyCommand(holds func(*Repair) bool) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.ContainsFunc(m.commands, holds)
}

// remoteSubject is what the marker of an address in a git configuration file is named after.
func remoteSubject(config, address string) string { return config + "\x00" + address }

// UnconfirmedRemote reports whether jailed code may have added an address to a git configuration file.
func (r *Repair) UnconfirmedRemote(config, address string) bool {
	return fspath.Lexists(r.marker(remoteSubject(config, address)))
}

// ConfirmRemote follows an admitted call that gives the address.
func (r *Repair) ConfirmRemote(config, address string) { r.confirm(remoteSubject(config, address)) }

func (r *Repair) markRemote(config, address string) {
	what := "The remote " + address + " was added while jailed code ran. It stays, but gets the user's keys only after " +
		"an approved `git remote set-url`."
	if !r.told[config+what] && r.mark(remoteSubject(config, address), "remote") && r.record(activity.Appeared, config, what) {
		r.note(what)
	}
}

// distrustNewPolicy keeps jailed code from bringing back a policy that the user once trusted to loosen the gate.
func (r *Repair) distrustNewPolicy() {
	for _, project := range r.plan.Grant.Where.Projects {
		file := project + "/" + agy.CustomisationDirs[0] + "/" + agy.PolicyName
		if now := stampOf(file); r.checkouts == 0 && now != (stamp{}) && now != r.files.Files[file] && !r.files.sealed(file) && !r.guard.Keeps(file) {
			r.plan.Policy.Distrust(file, now.Changed)
		}
	}
}
