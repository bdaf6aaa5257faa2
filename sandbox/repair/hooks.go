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
	first := m.commands[0]
	hasPlan := first.indexed != nil // The watchdog has none if the policy is broken.
	var trackable []string
	if hasPlan {
		trackable = slices.DeleteFunc(slices.Clone(changed), first.indexIsOpen)
		first.awaitIndexes(trackable)
	}
	good := stampsOf(changed)
	checkedOut := first.checkedOutHooks(trackable)
	bad := slices.DeleteFunc(changed, func(file string) bool {
		approves := func(r *Repair) bool { return r.Approved(file) }
		return m.sealed(file) || slices.Contains(checkedOut, file) || hasPlan && slices.ContainsFunc(m.commands, approves)
	})
	for _, file := range bad {
		delete(good, file)
	}
	first.tellOf(m.guard.RevertHooks(bad))
	m.acceptHooks(good)
	_ = m.publish() // If the watchdog is gone, the holder ends too.
}

func stampsOf(files []string) map[string]stamp {
	stamps := map[string]stamp{}
	for _, file := range files {
		stamps[file] = stampOf(file)
		fileclock.Outwait(stamps[file].Changed)
	}
	return stamps
}

// acceptHooks keeps the hooks that were judged good, unless they have changed since they had these stamps.
func (m *Monitor) acceptHooks(good map[string]stamp) {
	m.guard.AcceptHooks(func(file string) bool { return good[file] != stamp{} && stampOf(file) == good[file] })
}

// checkedOutHooks picks the files that are as the user's own repository has them.
func (r *Repair) checkedOutHooks(files []string) []string {
	if files = slices.DeleteFunc(files, func(file string) bool { return r.usersGitDir(file) == "" }); len(files) == 0 {
		return nil
	}
	return r.indexed(files)
}

// usersGitDir returns the git directory of a file in a project's repository, its linked work trees or its submodules.
// Any other may be one that jailed code has made, with an index that says what it likes.
func (r *Repair) usersGitDir(file string) string {
	where := r.plan.Grant.Where
	repo, _ := git.Open(git.Disk{}, git.Top(path.Dir(file)))
	for _, project := range where.Projects {
		dir, tree := git.Own(project, string(where.Home))
		if dir == "" {
			continue
		}
		own := git.OpenDir(git.Disk{}, dir)
		if repo.Tree == tree || own.Common != "" && fspath.Within(repo.Dir, own.Common) && repo.NamesItsTree() {
			return repo.Dir
		}
	}
	return ""
}

// awaitIndexes gives a checkout of the user's some time to end: git writes the index last. An old lock is a stale one.
func (r *Repair) awaitIndexes(files []string) {
	const patience = 10 * time.Second
	start := time.Now()
	for _, file := range files {
		for dir := r.usersGitDir(file); dir != "" && time.Since(start) < patience; time.Sleep(settleTime) {
			if time.Since(time.Unix(0, stampOf(dir+"/index.lock").Changed)) > patience {
				break
			}
		}
	}
}
