package policy

import (
	"fmt"
	"path"
	"slices"

	"agy-auto/gate/policy/pathglob"
	"agy-auto/internal/fspath"
	"agy-auto/internal/managed"
	"agy-auto/sandbox/grant"
)

// LockedPaths says which paths the managed layers keep closed. A nil one, for a policy without such layers, closes none.
//
// A Lock stops a setting. But a list that is not locked can still name a path that the managed policy closes, by a glob
// or through a link. So whatever opens a path first asks the managed layers, on their own, about that very path.
type LockedPaths struct {
	// whole has every layer of the policy, and managed the managed ones alone.
	whole, managed *Scope
}

const keyExceptions = "paths.credential_exceptions"

// credential reports whether p is a credential that no later layer may open.
func (l *LockedPaths) credential(p string) bool {
	if l != nil && l.whole.Policy.Managed.locks(keyExceptions) {
		return found(l.managed.Credential(p)) || l.managed.LinkedCredential(p) || l.managed.GateState(p, true)
	}
	return found(l.ListedCredential(p))
}

// ListedCredential reports whether a managed file itself lists p as a credential. No approval opens such a file.
func (l *LockedPaths) ListedCredential(p string) (Origin, bool) {
	if l == nil || found(l.managed.Opened(p)) {
		return Origin{}, false
	}
	if origin, ok := l.managed.userCredential(p); ok {
		return origin, true
	}
	return l.managed.deniedBy("paths.credential", l.managed.Policy.Paths.Credential, p)
}

// read reports whether no later layer may show p to jailed code.
func (l *LockedPaths) read(p string) bool {
	if !l.credential(p) {
		return false
	}
	own := l.managed.Policy
	opened := l.managed.Globs.Expand(slices.Concat(own.Confine.Read, own.Confine.Write, own.Workspace.Scratch))
	return !slices.Contains(opened, p) || l.managed.Locked.read(p)
}

// change reports whether no later layer may make p, or the tree at p, free to write.
func (l *LockedPaths) change(p string) bool {
	if l == nil {
		return false
	}
	m, own := l.managed, l.managed.Policy
	if found(m.Scratch(p)) || fspath.WithinAny(p, m.Globs.Expand(own.Confine.Write)) {
		return m.Locked.change(p) // This layer opens it, so the one above decides.
	}
	// A project is writable already, so naming a path in it could only open credentials and guarded files.
	if _, _, inProject := m.Project(p); inProject || l.credential(p) || (sandboxPaths{m}).Guarded(p) {
		return true
	}
	places := slices.Concat(systemPlaces, own.Paths.SystemWrite, own.Paths.Credential, own.Workspace.Protected, own.Workspace.Sensitive)
	places = append(slices.DeleteFunc(places, pathglob.IsRelative), managed.File)
	return found(m.Globs.WouldHold(places, p)) || found(m.Globs.Beneath(places, p))
}

// repositoriesAbove returns the work trees that hold p, the nearest first. The managed layers' relative patterns start from
// each of them: starting agy in another directory changes the project, and must not move what they close.
func (l *LockedPaths) repositoriesAbove(p string) (trees []string) {
	for dir := path.Dir(p); len(dir) > 1; dir = path.Dir(dir) {
		if dir != string(l.whole.Home) && fspath.Exists(dir+"/.git") {
			trees = append(trees, dir)
		}
	}
	return trees
}

// inRepository matches the relative patterns that the managed layers list under key, from the top of each repository that holds p.
func (l *LockedPaths) inRepository(key, p string) (Origin, bool) {
	if l == nil || key == "" {
		return Origin{}, false
	}
	patterns := *findKey(key).field(l.managed.Policy).(*[]string)
	if !slices.ContainsFunc(patterns, pathglob.IsRelative) {
		return Origin{}, false
	}
	trees := l.repositoriesAbove(p)
	for _, pattern := range patterns {
		covers := func(tree string) bool { return pathglob.Covers(fspath.Fold(pattern), fspath.Fold(p[len(tree)+1:])) }
		if pathglob.IsRelative(pattern) && slices.ContainsFunc(trees, covers) {
			return l.whole.Policy.Origin(key, pattern), true
		}
	}
	return Origin{}, false
}

// FromRepositories adds to patterns the managed layers' relative ones among them, as seen from each repository that holds p.
func (l *LockedPaths) FromRepositories(patterns []string, p string) []string {
	if l == nil {
		return patterns
	}
	own, all, trees := l.managed.Policy, slices.Clone(patterns), l.repositoriesAbove(p)
	for _, pattern := range slices.Concat(own.Rails.Frozen, own.Workspace.Protected, own.Workspace.Sensitive, own.Paths.SystemWrite) {
		for _, tree := range trees {
			if pathglob.IsRelative(pattern) && slices.Contains(patterns, pattern) && !slices.Contains(l.whole.Projects, tree) {
				all = append(all, fspath.Literal(tree)+"/"+pattern)
			}
		}
	}
	return all
}

// Refusal returns what a jail's grant would open though the managed policy closes it, whoever has agreed.
// It completes the sentence "This call ...".
func (l *LockedPaths) Refusal(g *grant.Grant) (what string, origin Origin) {
	if l == nil {
		return "", Origin{}
	}
	lock, locked := l.whole.Policy.Managed.Locked("confine.network")
	if g.Network && locked && lock.Because == "" && l.managed.Policy.Confine.Network != "all" {
		return "needs more of the network than confine.network gives, which is locked", lock.Origin
	}
	for _, p := range slices.Concat(g.Where.Projects, g.Read, g.Write) {
		if origin, ok := l.ListedCredential(p); ok {
			return "needs a jail that is open to " + p + ", a credential", origin
		}
	}
	// A project may have been chosen inside what is closed. Its own patterns close only parts of it, which the jail does keep.
	for _, p := range g.Where.Projects {
		if origin, ok := forbidsChange(l.whole.Policy.Scope(Where{Home: l.whole.Home}), p); ok && !g.ReadOnly() {
			return "needs a jail that can change " + p, origin
		}
	}
	for _, p := range g.Write {
		if origin, ok := forbidsChange(l.whole, p); ok {
			return "needs a jail that can change " + p, origin
		}
	}
	return "", Origin{}
}

// forbidsChange reports whether a managed file forbids changes to p, or lies in it.
func forbidsChange(s *Scope, p string) (Origin, bool) {
	for _, closed := range []func(string) (Origin, bool){s.Frozen, s.Protected, s.System} {
		if origin, ok := closed(p); ok && s.Policy.IsManaged(origin) {
			return origin, true
		}
	}
	dir, _ := fspath.Resolve("/", managed.Dir, true) // A loop holds no policy.
	return Origin{File: s.Policy.Managed.File.Path}, fspath.Overlap(dir, p)
}

// admits is grant.Policy.Admits.
func (l *LockedPaths) admits(g *grant.Grant) error {
	if what, origin := l.Refusal(g); what != "" {
		return fmt.Errorf("the command %s, by the managed policy, %s", what, origin)
	}
	return nil
}

// overrules reports whether a later layer's setting names a path that stays closed. That takes a look at the disk.
func (l *LockedPaths) overrules(s Setting) bool {
	if l == nil || s.Ignored || s.Layer == ManagedLayer {
		return false
	}
	switch s.Key {
	case "confine.write", "workspace.scratch":
		return slices.ContainsFunc(l.whole.Globs.Expand([]string{s.Value}), l.change)
	case "confine.read", "workspace.shared", "paths.readable_outside", keyExceptions:
		return slices.ContainsFunc(l.whole.Globs.Expand([]string{s.Value}), l.read)
	}
	return false
}
