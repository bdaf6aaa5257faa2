package plan

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"

	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
	"agy-auto/internal/text"
	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/workspace"
)

// Sharing is what a command was given of the workspaces that its projects are members of.
type Sharing struct {
	// Drafts are for the command's own jail, not for those of its hooks and of git.
	Drafts []*workspace.Draft
	// emptyLocks were made for the command.
	emptyLocks []string
	// gainedHooks, if set, reports whether the command has installed the jail's first git hooks.
	gainedHooks func() bool
	// notes are what Close found, for a Conclude that follows it.
	notes []string
}

// OpenWorkspaces opens the directories and lock files that the members of a workspace share. Close the Sharing in the end.
func (p *Plan) OpenWorkspaces() error {
	g := p.Grant
	if g.ReadOnly() {
		return nil
	}
	if g.InstallsHooks && !g.Privileged() && !p.cacheDir().HasHooks() {
		p.Sharing.gainedHooks = p.cacheDir().HasHooks
	}
	drafts := g.ManagesPackages && !p.Base.Backend.Gaps().Has(jail.NoMounts) && jail.CanOverlay(p.Cache)
	for _, w := range p.workspaces {
		for _, name := range w.Shared {
			p.share(w, w.Root+"/"+name)
		}
		if name := w.MemberDir(g.ManagesPackages); name != "" {
			for _, member := range w.Members() {
				p.share(w, member+"/"+name)
			}
		}
		locks, err := p.keepLocks(w)
		if err != nil {
			return fmt.Errorf("the workspace's lock file could not be restored afterwards: %w", err)
		}
		if drafts && len(locks) > 0 && !w.EmptyLock {
			p.draft(w.Root, locks)
			continue
		}
		for _, name := range locks {
			p.shareLock(w, w.Root+"/"+name)
		}
	}
	return nil
}

// findWorkspaces takes only those whose repository the jail shows, and has searched for credentials.
func (p *Plan) findWorkspaces() {
	if p.Grant.KnownPrograms && !p.Grant.ManagesPackages {
		return
	}
	all := workspace.Find(string(p.Grant.Where.Home), p.Grant.Where.Projects, p.roots)
	p.workspaces = slices.DeleteFunc(all, func(w workspace.Workspace) bool { return !slices.Contains(p.Base.Read, w.Tree) })
}

// share opens a directory that a tool can make again. It must exist to be opened, and git does not see it while it is empty.
func (p *Plan) share(w workspace.Workspace, dir string) {
	maybeSource := slices.Contains([]string{"build", "cache"}, path.Base(dir)) && !git.Ignored(w.Tree, dir+"/file")
	if maybeSource || p.mayNotShare(dir) {
		return
	}
	_ = os.Mkdir(dir, 0o777) // It is usually there already.
	if workspace.IsPlainDir(dir) {
		p.Base.Write = append(p.Base.Write, dir)
	}
}

func (p *Plan) mayNotShare(file string) bool {
	return fspath.WithinAny(file, slices.Concat(p.Grant.Where.Projects, p.Found.Unreadable)) || p.Policy.Paths.Guarded(file)
}

// keepLocks returns the lock files that the command may change, once undo can bring each back.
func (p *Plan) keepLocks(w workspace.Workspace) (locks []string, err error) {
	for _, name := range w.Locks {
		file := w.Root + "/" + name
		if info, err := os.Lstat(file); err == nil && !info.Mode().IsRegular() || p.mayNotShare(file) {
			continue
		}
		for _, project := range p.Grant.Where.Projects {
			if fspath.Within(project, w.Root) && !p.Policy.Checkpoint.Off {
				err = errors.Join(err, workspace.KeptFor(p.Grant.Where.Home, project, p.Grant.Conversation).Keep(file))
			}
		}
		locks = append(locks, name)
	}
	return locks, err
}

// shareLock lets a lock file be written in place.
func (p *Plan) shareLock(w workspace.Workspace, file string) {
	if w.EmptyLock {
		if made, err := os.OpenFile(file, os.O_CREATE|os.O_EXCL, 0o666); err == nil {
			made.Close()
			p.Sharing.emptyLocks = append(p.Sharing.emptyLocks, file)
		}
	}
	p.Base.Write = append(p.Base.Write, file)
}

func (p *Plan) draft(dir string, locks []string) {
	for _, d := range p.Sharing.Drafts {
		if d.Overlay.Path == dir {
			d.Locks = append(d.Locks, locks...)
			return
		}
	}
	layers := p.cacheDir().NewDraft()
	p.Sharing.Drafts = append(p.Sharing.Drafts, &workspace.Draft{Overlay: jail.Overlay{Path: dir, Layers: layers, Draft: true}, Locks: locks})
}

// Deliver brings the lock files that an install has written to their real places.
func (s *Sharing) Deliver() (err error) {
	for _, d := range s.Drafts {
		err = errors.Join(err, d.Deliver())
	}
	return err
}

// Conclude delivers them, and returns what the agent should hear of the rest.
func (s *Sharing) Conclude() (notes []string) {
	if s.notes != nil {
		return s.notes
	}
	if err := s.Deliver(); err != nil {
		notes = append(notes, "The workspace's lock file was not updated: "+err.Error()+".")
	}
	if s.gainedHooks != nil && s.gainedHooks() {
		notes = append(notes, "The git hooks that this installed run for commits in the jail only. The user's own git is as it was.")
	}
	for _, d := range s.Drafts {
		if dropped := d.Dropped(); len(dropped) > 0 {
			notes = append(notes, "Outside the project, only dependencies and the lock file may change. "+
				"These changes were not kept: "+text.Some(dropped)+".")
		}
	}
	return notes
}

// Close follows the command's last process.
func (s *Sharing) Close() {
	s.notes = s.Conclude()
	for _, d := range s.Drafts {
		_ = jail.RemoveAll(d.Overlay.Layers) // What stays goes with the caches.
	}
	for _, file := range s.emptyLocks {
		if info, err := os.Lstat(file); err == nil && info.Size() == 0 && info.Mode()&fs.ModeType == 0 {
			os.Remove(file)
		}
	}
}
