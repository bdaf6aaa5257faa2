package policy

import (
	"fmt"
	"path"
	"slices"

	"agy-auto/internal/fspath"
	"agy-auto/internal/managed"
	"agy-auto/sandbox/grant"
)

// A lock stops a setting. But a list that is not locked can still name a path that the managed policy closes, by a glob
// or through a link. So whatever opens a path first asks the managed layers, on their own, about that very path.

const keyExceptions = "paths.credential_exceptions"

// sealsCredential reports whether p is a credential that no later layer may open.
func (s *Scope) sealsCredential(p string) bool {
	m := s.managed
	if m == nil {
		return false
	}
	if s.Policy.Managed.locks(keyExceptions) {
		return holds(m.Credential(p)) || m.LinkedCredential(p) || m.GateState(p, true)
	}
	return holds(s.ManagedCredential(p))
}

// ManagedCredential reports whether a managed file itself lists p as a credential. No approval opens such a file.
func (s *Scope) ManagedCredential(p string) (Origin, bool) {
	m := s.managed
	if m == nil || holds(m.Opened(p)) {
		return Origin{}, false
	}
	if origin, ok := m.userCredential(p); ok {
		return origin, true
	}
	return m.deniedBy("paths.credential", m.Policy.Paths.Credential, p)
}

// sealsChange reports whether no later layer may make p, or the tree at p, free to write.
func (s *Scope) sealsChange(p string) bool {
	m := s.managed
	switch {
	case m == nil:
		return false
	case holds(m.Scratch(p)) || fspath.WithinAny(p, m.Expand(m.Policy.Confine.Write)):
		return m.sealsChange(p)
	}
	// In a project, to name a path opens nothing but the credentials and guarded files at it.
	_, _, inProject := s.Project(p)
	if inProject || s.sealsCredential(p) || (sandboxPaths{m}).Guarded(p) {
		return true
	}
	own := m.Policy
	places := slices.Concat(systemPlaces, own.Paths.SystemWrite, own.Paths.Credential, own.Workspace.Protected, own.Workspace.Sensitive)
	places = append(slices.DeleteFunc(places, isRelative), managed.File)
	if _, ok := m.WouldHold(places, p); ok {
		return true
	}
	_, ok := m.Beneath(places, p)
	return ok
}

// Disposable reports whether p is scratch that may be deleted as a tree. That lifts a hard
// denial, so a later layer's scratch folder is not, unless its rule may be switched off.
func (s *Scope) Disposable(p string) bool {
	origin, ok := s.Scratch(p)
	if ok && origin.File != "" && s.Policy.Managed.locks(RuleSwitch("delete-outside")) {
		return s.managed.Disposable(p)
	}
	return ok
}

func isRelative(pattern string) bool { return pattern[0] != '/' && pattern[0] != '~' }

// sealsRead reports whether no later layer may show p to jailed code.
func (s *Scope) sealsRead(p string) bool {
	if !s.sealsCredential(p) {
		return false
	}
	m := s.managed
	named := slices.Concat(m.Policy.Confine.Read, m.Policy.Confine.Write, m.Policy.Workspace.Scratch)
	return !slices.Contains(m.Expand(named), p) || m.sealsRead(p)
}

// inRepository matches the managed layers' relative patterns from the top of any repository that holds p.
// Starting agy in another directory changes the project, and must not move what they close.
func (s *Scope) inRepository(key, p string) (Origin, bool) {
	if s.managed == nil || key == "" {
		return Origin{}, false
	}
	for _, pattern := range *findKey(key).field(s.managed.Policy).(*[]string) {
		for dir := path.Dir(p); isRelative(pattern) && len(dir) > 1; dir = path.Dir(dir) {
			if Covers(fspath.Fold(pattern), fspath.Fold(p[len(dir)+1:])) && s.isRepository(dir) {
				return s.Policy.Origin(key, pattern), true
			}
		}
	}
	return Origin{}, false
}

// AroundTree adds to patterns the managed layers' relative ones among them, from the top of each repository that holds a tree.
func (s *Scope) AroundTree(patterns []string, tree string) []string {
	if s.managed == nil {
		return patterns
	}
	own, all := s.managed.Policy, slices.Clone(patterns)
	guarded := slices.Concat(own.Rails.Frozen, own.Workspace.Protected, own.Workspace.Sensitive, own.Paths.SystemWrite)
	for _, pattern := range guarded {
		for dir := path.Dir(tree); isRelative(pattern) && slices.Contains(patterns, pattern) && len(dir) > 1; dir = path.Dir(dir) {
			if !slices.Contains(s.Projects, dir) && s.isRepository(dir) {
				all = append(all, Literal(dir)+"/"+pattern)
			}
		}
	}
	return all
}

func (s *Scope) isRepository(dir string) bool {
	return dir != string(s.Home) && fspath.Exists(dir+"/.git")
}

// Refusal returns what a jail's grant would open though the managed policy closes it, whoever has agreed.
// It completes the sentence "This call ...".
func (s *Scope) Refusal(g *grant.Grant) (what string, origin Origin) {
	if s.managed == nil {
		return "", Origin{}
	}
	lock, locked := s.Policy.Managed.Locked("confine.network")
	if g.Network && locked && lock.Because == "" && s.managed.Policy.Confine.Network != "all" {
		return "needs more of the network than confine.network gives, which is locked", lock.Origin
	}
	for _, p := range slices.Concat(g.Where.Projects, g.Read, g.Write) {
		if origin, ok := s.ManagedCredential(p); ok {
			return "needs a jail that is open to " + p + ", a credential", origin
		}
	}
	// A project may have been chosen inside what is closed. Its own patterns close only parts of it, which the jail does keep.
	for _, p := range g.Where.Projects {
		if origin, ok := s.Policy.Scope(Where{Home: s.Home}).neverChanged(p); ok && !g.ReadOnly {
			return "needs a jail that can change " + p, origin
		}
	}
	for _, p := range g.Write {
		if origin, ok := s.neverChanged(p); ok {
			return "needs a jail that can change " + p, origin
		}
	}
	return "", Origin{}
}

// neverChanged reports whether a managed file forbids changes to p, or lies in it.
func (s *Scope) neverChanged(p string) (Origin, bool) {
	for _, closed := range []func(string) (Origin, bool){s.Frozen, s.Protected, s.System} {
		if origin, ok := closed(p); ok && s.Policy.IsManaged(origin) {
			return origin, true
		}
	}
	dir, _ := fspath.Resolve("/", managed.Dir, true) // A loop holds no policy.
	return Origin{File: s.Policy.Managed.File.Path}, fspath.Within(dir, p) || fspath.Within(p, dir)
}

// admits is grant.Policy.Admits.
func (s *Scope) admits(g *grant.Grant) error {
	if what, origin := s.Refusal(g); what != "" {
		return fmt.Errorf("the command %s, by the managed policy, %s", what, origin)
	}
	return nil
}

// Settings returns what the files say. An entry that names a path which the managed layers keep closed is
// marked as overruled too, though the rest of what it names is open. That takes a look at the disk.
func (s *Scope) Settings() []Setting {
	settings := slices.Clone(s.Policy.Settings)
	for i, setting := range settings {
		if s.managed == nil || setting.Ignored || setting.Layer == ManagedLayer {
			continue
		}
		sealed, pattern := s.sealsRead, setting.Value
		switch setting.Key {
		case "confine.write", "workspace.scratch":
			sealed = s.sealsChange
		case "confine.read", "workspace.shared", "paths.readable_outside", keyExceptions:
		default:
			continue
		}
		if slices.ContainsFunc(s.Expand([]string{pattern}), sealed) {
			settings[i].Overruled = &Lock{Origin: Origin{File: s.Policy.Managed.Layers()[0].File.Path}}
		}
	}
	return settings
}
