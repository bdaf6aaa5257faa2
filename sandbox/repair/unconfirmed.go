package repair

import (
	"fmt"
	"maps"
	"os"
	"path"
	"slices"

	"agy-auto/internal/activity"
	"agy-auto/internal/agy"
	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
	"agy-auto/internal/state"
	"agy-auto/internal/text"
	"agy-auto/sandbox/jail"
)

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

// Sweep is Monitor.Sweep, for all of the jail's commands.
func (r *Repair) Sweep() { r.monitor.Sweep() }

func (r *Repair) sweep() {
	guarded := r.guardedNow()
	r.watchNew(guarded)
	r.monitor.checkWatches()
	changes := r.changes(guarded)
	changed := slices.Sorted(maps.Keys(changes))
	indexed := r.indexed(slices.DeleteFunc(slices.Clone(changed), r.indexIsOpen))
	const what = "changed while jailed code ran. That may be the user's doing, so it stays, but only a person can stage it for a commit."
	var news []string
	for _, file := range changed {
		_, rel, _ := r.plan.Grant.Where.Project(file)
		switch {
		case r.Approved(file):
			r.confirm(file)
		case slices.Contains(indexed, file), r.monitor.guard.Keeps(file):
		case fspath.Disposable(rel) && !r.plan.Policy.Paths.Protected(file): // Downloaded packages bring their own CI files and rules.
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
		r.monitor.note("A guarded file (" + text.Some(news) + ") " + what)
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
	return r.monitor.anyCommand(func(c *Repair) bool { // It may have changed again since the sweep.
		was, known := c.files.Files[file]
		return known && was != stampOf(file) && !c.Approved(file)
	})
}

// Known reports whether a guarded file exists and the last Sweep saw it, unlike one that has come and gone.
func (r *Repair) Known(file string) bool {
	return !r.monitor.anyCommand(func(c *Repair) bool { return c.files.Files[file] == stamp{} && !c.files.sealed(file) })
}

// UnconfirmedFiles lists the files that exist and are Unconfirmed.
func (r *Repair) UnconfirmedFiles() (files []string) {
	if !fspath.Exists(r.markers()) {
		return nil
	}
	for file := range (baseline{}).unsealed(r.plan, slices.Concat(r.guardedNow(), r.plan.Found.Guarded)) {
		if r.Unconfirmed(file) {
			files = append(files, file)
		}
	}
	return files
}

// Quiet reports whether no unknown code runs that could change a guarded file at any moment.
func (r *Repair) Quiet() bool {
	return !r.monitor.anyCommand(func(c *Repair) bool { return !c.plan.Grant.KnownPrograms })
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
	if !r.monitor.told[config+what] && r.mark(remoteSubject(config, address), "remote") && r.record(activity.Appeared, config, what) {
		r.monitor.note(what)
	}
}

// distrustNewPolicy keeps jailed code from bringing back a policy that the user once trusted to loosen the gate.
func (r *Repair) distrustNewPolicy() {
	for _, project := range r.plan.Grant.Where.Projects {
		file := project + "/" + agy.CustomisationDirs[0] + "/" + agy.PolicyName
		now := stampOf(file)
		isNew := now != stamp{} && now != r.files.Files[file]
		if isNew && r.monitor.checkouts == 0 && !r.files.sealed(file) && !r.monitor.guard.Keeps(file) {
			r.plan.Policy.Distrust(file, now.Changed)
		}
	}
}
