package policy

import (
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"agy-auto/gate/policy/pathglob"
	"agy-auto/internal/fspath"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/workspace"
)

// Scope is a policy applied to one home and its projects. It says what a
// resolved path is; what follows from that is for the rules and the jail.
// It remembers what it has seen on the disk, so it serves one call.
type Scope struct {
	Where
	Policy *Policy
	// Temp, if set, is the real directory behind the jail's temporary one. What is in it is scratch.
	Temp string
	// Env is the user's own environment, which may move their build caches.
	Env []string
	// OpensSettings lets the tools' settings count too. They may hold logins, so a mere question to the gate leaves them shut.
	OpensSettings bool

	Globs  *pathglob.Matcher
	Caches *BuildCaches
	// Locked is nil unless there is a managed policy.
	Locked *LockedPaths

	// credentials and exceptions are the policy's, with those that name no place made to match in any.
	credentials, exceptions []string

	sandbox    func() *grant.Policy
	roots      func() []string
	workspaces func() []workspace.Workspace
	gitFiles   func() gitFiles
}

// anywhere is put before a credential pattern that names no place.
const anywhere = "/**/"

// Scope applies the policy.
func (p *Policy) Scope(where Where) *Scope {
	s := &Scope{
		Where: where, Policy: p, Globs: pathglob.New(string(where.Home), where.Projects),
		credentials: matchAnywhere(p.Paths.Credential), exceptions: matchAnywhere(p.Paths.CredentialExceptions),
	}
	if p.Managed != nil {
		s.Locked = &LockedPaths{s, p.Managed.policy.Scope(where)}
	}
	s.Caches = newBuildCaches(s)
	s.sandbox = sync.OnceValue(s.newSandbox)
	s.gitFiles = sync.OnceValue(s.findGitFiles)
	s.roots = sync.OnceValue(func() []string { return s.Globs.Expand(p.Workspace.Roots) })
	s.workspaces = sync.OnceValue(func() []workspace.Workspace { return workspace.Find(string(s.Home), s.Projects, s.roots) })
	return s
}

func matchAnywhere(patterns []string) []string {
	patterns = slices.Clone(patterns)
	for i, pattern := range patterns {
		if pathglob.IsRelative(pattern) {
			patterns[i] = anywhere + pattern
		}
	}
	return patterns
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
	if rel, ok := fspath.Rel(p, s.Artifacts); ok {
		return Origin{}, !fspath.Within(fspath.Fold(rel), systemGenerated)
	}
	if s.inTemp(p) {
		return Origin{}, true
	}
	origin, ok := s.allowedBy("workspace.scratch", s.Policy.Workspace.Scratch, p)
	return origin, ok && !s.Locked.change(p)
}

// Disposable reports whether p is scratch that may be deleted as a tree. That lifts a hard denial,
// so a scratch folder that a later layer adds counts only if the managed policy lets that rule be switched off.
func (s *Scope) Disposable(p string) bool {
	origin, ok := s.Scratch(p)
	if ok && origin.File != "" && s.Policy.Managed.locks(RuleSwitch("delete-outside")) {
		return s.Locked.managed.Disposable(p)
	}
	return ok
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
	if found(s.allowedBy("", jail.HomeToolchains, p)) {
		return true
	}
	touchesHome := fspath.Within(p, string(s.Home)) || fspath.Within(string(s.Home), p) // A home may lie in /usr.
	return !touchesHome && found(s.allowedBy("", systemToolchains, p))
}

// allowedBy matches p against a list that allows. key, which is empty for a built-in list, finds the line.
func (s *Scope) allowedBy(key string, patterns []string, p string) (Origin, bool) {
	pattern, ok := s.Globs.Covering(patterns, p)
	if !ok {
		pattern, ok = s.Globs.CoveringByLink(patterns, p, pathglob.Exact)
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
	return s.deniedBy("", systemPlaces, p)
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
	return Origin{}, hasSensitiveName(rel) || found(s.deniedBy("", s.gitFiles().patterns, p))
}

func hasSensitiveName(rel string) bool {
	rel = "/" + fspath.Fold(rel) + "/"
	return !strings.Contains(rel, "/node_modules/") &&
		slices.ContainsFunc(sensitiveNames, func(name string) bool { return strings.Contains(rel, "/"+name+"/") })
}

// SensitivePlaces returns the patterns of the sensitive files at a project's root, those that git is told of, and the user's own.
func (s *Scope) SensitivePlaces() []string {
	return slices.Concat(sensitiveNames, s.gitFiles().patterns, s.Policy.Workspace.Sensitive)
}

// deniedBy is allowedBy for a list that denies.
func (s *Scope) deniedBy(key string, patterns []string, p string) (Origin, bool) {
	pattern, ok := s.Globs.CoveringFolded(patterns, p)
	if !ok {
		pattern, ok = s.Globs.CoveringByLink(patterns, p, fspath.Fold)
	}
	if origin, locked := s.Locked.inRepository(key, p); locked {
		return origin, true
	}
	return s.Policy.Origin(key, pattern), ok
}

// Reaches reports whether a pattern from outside the policy covers p or, for a tree, something in it.
func (s *Scope) Reaches(pattern, p string, tree bool) bool {
	pattern, err := glob.clean(pattern)
	if err != nil {
		return false
	}
	patterns := []string{pattern}
	return found(s.deniedBy("", patterns, p)) || tree && found(s.Globs.Beneath(patterns, p))
}

// found is the second result of a look-up.
func found[T any](_ T, ok bool) bool { return ok }
