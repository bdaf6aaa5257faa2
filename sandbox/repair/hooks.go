package repair

import (
	"path"
	"slices"
	"time"

	"agy-auto/internal/fileclock"
	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
)

// checkHooks takes out the working files that the user's git would run, where jailed code may have written them unasked.
func (m *Monitor) checkHooks() {
	changed := m.guard.ChangedHooks()
	if len(changed) == 0 {
		return
	}
	awaitIndexes(changed)
	stamps := map[string]stamp{}
	for _, file := range changed {
		stamps[file] = stampOf(file)
		fileclock.Outwait(stamps[file].Changed)
	}
	doubtful := slices.DeleteFunc(changed, m.sealed)
	first := m.commands[0]
	if first.indexed != nil { // The watchdog has neither this nor a policy, if that is broken.
		doubtful = slices.DeleteFunc(doubtful, func(file string) bool {
			return slices.ContainsFunc(m.commands, func(r *Repair) bool { return r.Approved(file) })
		})
		checkedOut := first.indexed(slices.DeleteFunc(slices.Clone(doubtful), first.indexIsOpen))
		doubtful = slices.DeleteFunc(doubtful, func(file string) bool { return slices.Contains(checkedOut, file) })
	}
	first.tellOf(m.guard.RevertHooks(doubtful))
	m.acceptHooks(stamps, func(file string) bool { return !slices.Contains(doubtful, file) })
}

// acceptHooks keeps the hooks that were judged good, unless they have changed since they had these stamps.
func (m *Monitor) acceptHooks(stamps map[string]stamp, good func(file string) bool) {
	m.guard.AcceptHooks(func(file string) bool { return good(file) && stampOf(file) == stamps[file] })
	_ = m.publish() // If the watchdog is gone, the holder ends too.
}

// awaitIndexes gives a checkout of the user's some time to end: git writes the index last.
func awaitIndexes(files []string) {
	const patience = 10 * time.Second
	start := time.Now()
	for _, file := range files {
		repo, _ := git.Open(git.Disk{}, git.Top(path.Dir(file)))
		for repo.Dir != "" && fspath.Lexists(repo.Dir+"/index.lock") && time.Since(start) < patience {
			time.Sleep(settleTime)
		}
	}
}
