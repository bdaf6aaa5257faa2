package policy

import (
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"agy-auto/internal/fspath"
	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/workspace"
)

// Scope is a policy applied to one home and its projects. It says what a
// resolved path is; what follows from that is for the rules and the jail.
// It remembers which of the policy's places are links, so it serves one call.
type Scope struct {
	Where
	Policy *Policy
	// Temp, if set, is the real directory behind the jail's temporary one. What is in it is scratch.
	Temp string
	// Env is the user's own environment, which may move their build caches.
	Env []string
	// OpensSettings lets the tools' settings count too. They may hold logins, so a mere question to the gate leaves them shut.
	OpensSettings bool

	// managed is the same for the managed layers alone, or nil.
	managed *Scope

	home, root              []string
	credentials, exceptions []string

	roots          func() []string
	caches         func() []string
	resolvedCaches func() []resolvedCache
	workspaces     func() []workspace.Workspace
	mu             sync.Mutex
	detours        []listDetours
	parents        []place
}

// anywhere is put before a credential pattern that names no place.
const anywhere = "/**/"

// Scope applies the policy.
func (p *Policy) Scope(where Where) *Scope {
	s := &Scope{
		Where: where, Policy: p, home: []string{string(where.Home)}, root: []string{"/"},
		credentials: matchAnywhere(p.Paths.Credential), exceptions: matchAnywhere(p.Paths.CredentialExceptions),
	}
	if p.Managed != nil {
		s.managed = p.Managed.policy.Scope(where)
	}
	s.roots = sync.OnceValue(func() []string { return s.Expand(p.Workspace.Roots) })
	s.workspaces = sync.OnceValue(s.findWorkspaces)
	s.caches, s.resolvedCaches = sync.OnceValue(s.findMovedCaches), sync.OnceValue(s.resolveCaches)
	return s
}

func matchAnywhere(patterns []string) []string {
	patterns = slices.Clone(patterns)
	for i, pattern := range patterns {
		if pattern[0] != '/' && pattern[0] != '~' {
			patterns[i] = anywhere + pattern
		}
	}
	return patterns
}

func matchesItself(pattern, rel string) bool {
	return !strings.HasSuffix(pattern, "**") && doublestar.MatchUnvalidated(pattern, rel)
}

// Root returns the workspace root that holds p.
func (s *Scope) Root(p string) (string, bool) {
	for _, root := range s.roots() {
		if fspath.Within(p, root) {
			return root, true
		}
	}
	return "", false
}

// Device reports whether p is one of the devices that any call may use, such as /dev/null.
func Device(p string) bool { return slices.Contains(devices, p) }

// Scratch reports whether p is outside the project but free to use.
func (s *Scope) Scratch(p string) (Origin, bool) {
	if rel, ok := relative(p, s.Artifacts); ok {
		return Origin{}, !fspath.Within(fspath.Fold(rel), systemGenerated)
	}
	if s.inTemp(p) {
		return Origin{}, true
	}
	origin, ok := s.allowedBy("workspace.scratch", s.Policy.Workspace.Scratch, p)
	return origin, ok && !s.sealsChange(p)
}

func (s *Scope) inTemp(p string) bool { return p != s.Temp && s.Temp != "" && fspath.Within(p, s.Temp) }

// Readable reports whether p is outside the project but may be read, unless it is a credential or GateState.
func (s *Scope) Readable(p string) (Origin, bool) {
	if origin, ok := s.allowedBy("paths.readable_outside", s.Policy.Paths.ReadableOutside, p); ok {
		return origin, true
	}
	if origin, ok := s.allowedBy("workspace.shared", s.Policy.Workspace.Shared, p); ok {
		return origin, true
	}
	if s.inMonorepo(p) {
		return Origin{}, true
	}
	if root, ok := s.Root(p); ok && root != string(s.Home) {
		info, err := os.Lstat(p)
		return Origin{}, path.Dir(p) == root && (err != nil || info.Mode().IsRegular())
	}
	return Origin{}, s.readableInAgyHome(p) || s.readableTool(p) || p == s.Temp && p != ""
}

// Toolchain reports whether p is part of a compiler, a module cache or the system's own programs.
func (s *Scope) Toolchain(p string) bool {
	if _, ok := s.allowedBy("", jail.HomeToolchains, p); ok {
		return true
	}
	_, ok := s.allowedBy("", systemToolchains, p)
	return ok && !fspath.Within(p, string(s.Home)) && !fspath.Within(string(s.Home), p) // a home may lie in /usr
}

func (s *Scope) allowedBy(key string, patterns []string, p string) (Origin, bool) {
	pattern, ok := s.opens(patterns, p)
	if !ok {
		pattern, ok = s.linked(patterns, p, exactly)
	}
	return s.Policy.Origin(key, pattern), ok
}

// System reports whether p decides what the machine, a login or the user's own tools run.
func (s *Scope) System(p string) (Origin, bool) {
	if origin, ok := s.deniedBy("paths.system_write", s.Policy.Paths.SystemWrite, p); ok {
		return origin, true
	}
	if _, _, inProject := s.Project(p); inProject {
		return Origin{}, false // a project may live in /usr/src
	}
	_, ok := s.deniedBy("", systemPlaces, p)
	return Origin{}, ok
}

// Frozen reports whether p is under a frozen rail.
func (s *Scope) Frozen(p string) (Origin, bool) {
	return s.deniedBy("rails.frozen", s.Policy.Rails.Frozen, p)
}

// Protected reports whether the user has forbidden changes to p.
func (s *Scope) Protected(p string) (Origin, bool) {
	return s.deniedBy("workspace.protected", s.Policy.Workspace.Protected, p)
}

// Sensitive reports whether a change to the project file p needs a person.
func (s *Scope) Sensitive(p string) (Origin, bool) {
	if origin, ok := s.deniedBy("workspace.sensitive", s.Policy.Workspace.Sensitive, p); ok {
		return origin, true
	}
	_, rel, _ := s.Project(p)
	rel = "/" + fspath.Fold(rel) + "/"
	return Origin{}, !strings.Contains(rel, "/node_modules/") &&
		slices.ContainsFunc(sensitiveNames, func(name string) bool { return strings.Contains(rel, "/"+name+"/") })
}

// SensitivePlaces returns the patterns of the sensitive files at a project's root, and the user's own.
func (s *Scope) SensitivePlaces() []string {
	return slices.Concat(sensitiveNames, s.Policy.Workspace.Sensitive)
}

func (s *Scope) deniedBy(key string, patterns []string, p string) (Origin, bool) {
	pattern, ok := s.closes(patterns, p)
	if !ok {
		pattern, ok = s.linked(patterns, p, fspath.Fold)
	}
	if origin, sealed := s.inRepository(key, p); sealed {
		return origin, true
	}
	return s.Policy.Origin(key, pattern), ok
}
