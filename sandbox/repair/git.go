package repair

import (
	"context"
	"maps"
	"os"
	"path"
	"slices"
	"sync"
	"time"

	"agy-auto/internal/activity"
	"agy-auto/internal/agy"
	"agy-auto/sandbox/guard"
)

// BeginCheckout lets a branch's own files change in a work tree, while agy's hooks are kept as they are.
// end hands the guarded files that have changed to byGit, which returns those that are git's doing.
func (r *Repair) BeginCheckout(tree string) (end func(byGit func(changed []string) []string)) {
	m := r.monitor
	m.mu.Lock()
	defer m.mu.Unlock()
	m.check()
	m.checkouts++
	m.guard.Unseal(m.sealed)
	policies := map[string]stamp{}
	for _, dir := range r.plan.AgyDirs(tree) {
		base, name := r.locate(dir)
		m.guard.Keep(guard.Watch{Base: base, Name: name, Kind: guard.AgyDir})
		policies[dir+"/"+agy.PolicyName] = stampOf(dir + "/" + agy.PolicyName)
	}
	_ = m.publish() // If the watchdog is gone, the holder ends too.
	return func(byGit func([]string) []string) {
		now, _ := r.plan.Scan(tree)
		m.mu.Lock()
		changes, hooks := r.changes(now.Guarded), stampsOf(m.guard.ChangedHooks())
		m.mu.Unlock()
		for file, before := range policies { // changes passes over one that is mounted read-only, which git could still write.
			if after := stampOf(file); after != before {
				changes[file] = after
			}
		}
		accepted := byGit(slices.Sorted(maps.Keys(changes)))
		checkedOut := r.checkedOutHooks(slices.Collect(maps.Keys(hooks))) // A link to the hooks is not among the guarded files.
		maps.DeleteFunc(hooks, func(file string, s stamp) bool {
			merged := s == changes[file] && slices.Contains(accepted, file) && r.usersGitDir(file) != ""
			return !merged && !slices.Contains(checkedOut, file)
		})

		m.mu.Lock()
		defer m.mu.Unlock()
		for _, file := range accepted {
			if path.Base(file) == agy.PolicyName {
				m.guard.AcceptPolicy(file)
				r.newPolicy = true
			}
			for _, c := range m.commands {
				c.files.Files[file] = changes[file]
			}
		}
		m.acceptHooks(hooks)
		m.check()
		m.checkouts--
		_ = m.publish()
		m.Wake()
	}
}

// BroughtPolicy reports, once, that the command has checked out another policy for the project.
// It gives a checkout that is under way some time to end.
func (r *Repair) BroughtPolicy() (brought bool) {
	r.monitor.mu.Lock()
	defer r.monitor.mu.Unlock()
	const patience = 5 * time.Second
	for start := time.Now(); r.monitor.checkouts > 0 && time.Since(start) < patience; r.monitor.mu.Lock() {
		r.monitor.mu.Unlock()
		time.Sleep(settleTime)
	}
	brought, r.newPolicy = r.newPolicy, false
	return brought
}

// Supersede keeps, in the store, a guarded file that the broker is about to put back.
func (r *Repair) Supersede(root *os.Root, name string) error {
	kept, err := (&guard.Guard{Store: r.store()}).TakeOut(root, name)
	if err == nil {
		r.monitor.mu.Lock()
		defer r.monitor.mu.Unlock()
		r.record(activity.TakenOut, root.Name()+"/"+name, "A merge or a patch brought contents that it has never had. They are kept as "+kept+".")
	}
	return err
}

// WatchRepository keeps a git directory's hooks and settings as they are, until end.
func (r *Repair) WatchRepository(common string) (end func()) {
	own := guard.Guard{Store: r.store()}
	own.Keep(guard.Watch{Base: path.Dir(common), Name: path.Base(common), Kind: guard.Repository})
	return func() {
		r.monitor.mu.Lock()
		defer r.monitor.mu.Unlock()
		r.tellOf(own.Check(r.monitor.sealed, false))
	}
}

// Watches reports whether some command's jail lets it write a repository's configuration file.
func (r *Repair) Watches(config string) bool {
	r.monitor.mu.Lock()
	defer r.monitor.mu.Unlock()
	return r.monitor.guard.Has(config)
}

// GitConfig returns a repository's configuration file, less what jailed code may have added to it.
func (r *Repair) GitConfig(file string) string {
	r.monitor.mu.Lock()
	defer r.monitor.mu.Unlock()
	return r.monitor.guard.Config(r.locate(file))
}

// SetGitConfig gives a repository the configuration that a brokered git has written.
func (r *Repair) SetGitConfig(file, text string) error {
	r.monitor.mu.Lock()
	defer r.monitor.mu.Unlock()
	base, name := r.locate(file)
	if err := r.monitor.guard.SetConfig(base, name, text); err != nil {
		return err
	}
	return r.monitor.publish()
}

// locate splits a path at a directory that jailed code cannot replace.
func (r *Repair) locate(file string) (base, name string) {
	if project, rel, ok := r.plan.Grant.Where.Project(file); ok {
		return project, rel
	}
	return path.Dir(file), path.Base(file)
}

// LockStaging waits for its turn to stage files. It fails if that takes long, or if ctx ends.
func (r *Repair) LockStaging(ctx context.Context) (unlock func(), ok bool) {
	const patience, wait = 30 * time.Second, 5 * time.Millisecond
	for start := time.Now(); !r.monitor.staging.TryLock(); time.Sleep(wait) {
		if ctx.Err() != nil || time.Since(start) > patience {
			return nil, false
		}
	}
	return sync.OnceFunc(r.monitor.staging.Unlock), true
}
