package policy

import (
	"net/url"
	"os"
	"slices"
	"strconv"
	"time"

	"agy-auto/internal/managed"
	"agy-auto/sandbox/cache"
	"agy-auto/sandbox/checkpoint"
	"agy-auto/sandbox/grant"
)

// Sandbox returns what the sandbox needs to know of the policy to answer the hook's questions.
// Callers share it, so they must not change it.
func (s *Scope) Sandbox() *grant.Policy { return s.sandbox() }

// SandboxToRun returns a copy of that for running a command, but for a Vet. It reads git's configuration, which most hook calls can do without.
func (s *Scope) SandboxToRun() grant.Policy {
	view, named := *s.Sandbox(), s.gitFiles()
	view.Guarded, view.GuardedHooks = slices.Concat(view.Guarded, named.patterns), named.hookPatterns
	view.GitIncludes, view.GitHooks, view.GeneratedHooks = named.includes, named.hooks, named.generated
	return view
}

func (s *Scope) newSandbox() *grant.Policy {
	p := s.Policy
	protected := slices.Concat(p.Rails.Frozen, p.Workspace.Protected, []string{managed.Dir})
	view := &grant.Policy{
		Backend: p.Confine.Backend, Network: p.Confine.Network, LoopbackPorts: p.Confine.LoopbackPorts,
		Env: p.Confine.Env, SecretEnv: []string{p.Classifier.APIKeyEnv},
		Write: slices.Concat(p.Confine.Write, p.Workspace.Scratch), Read: p.Confine.Read,
		Shared: slices.Concat(p.Paths.ReadableOutside, p.Workspace.Shared), Roots: p.Workspace.Roots,
		Credentials: p.Paths.Credential, CredentialPlaces: s.CredentialPlaces(),
		Guarded: slices.Concat(sensitiveNames, p.Workspace.Sensitive, s.GateFilePlaces(), protected, p.Paths.SystemWrite), Protected: protected,
		Files: s.files(), Hosts: p.FastAllow.AllowedDomains, ReservedPorts: p.Classifier.ports(),
		Checkpoint: p.Checkpoint.Settings(), Git: s.TrustedGit, Paths: sandboxPaths{s}, Distrust: s.distrust,
		Caches: cache.Limits{Bytes: int64(p.Confine.CacheMaxMB) << 20, Unused: 30 * 24 * time.Hour},
	}
	if p.Managed != nil {
		view.Managed, view.Admits = p.Managed.policy.Digest(), s.Locked.admits
	}
	if len(p.FastAllow.AllowedDomains) > 0 {
		view.AllowsHost = p.AllowsHost
	}
	return view
}

// Settings are the same in the sandbox's terms.
func (c Checkpoint) Settings() checkpoint.Settings {
	return checkpoint.Settings{
		Off: c.Mode == "off", MaxBytes: int64(c.MaxMB) << 20, MaxFile: int64(c.MaxFileMB) << 20,
		Keep: time.Duration(c.KeepDays * float64(24*time.Hour)), Exclude: c.Exclude,
	}
}

// files are those that Load tries.
func (s *Scope) files() []string {
	files := []string{managed.File, s.Home.PolicyFile(), s.Home.AlwaysFile()}
	for _, file := range []string{s.Managed, s.Extra} {
		if file != "" {
			files = append(files, file)
		}
	}
	for _, project := range s.Projects {
		file := project + "/" + ProjectFile
		files = append(files, file, trustRecord(s.Home, file))
	}
	return files
}

func (s *Scope) distrust(file string, changed int64) {
	record := trustRecord(s.Home, file)
	if info, err := os.Stat(record); err == nil && info.ModTime().UnixNano() < changed {
		_ = os.Remove(record) // The next check tries again.
	}
}

// ports holds the endpoint's, if it names one.
func (c Classifier) ports() []int {
	if endpoint, err := url.Parse(c.Endpoint); err == nil {
		if port, err := strconv.Atoi(endpoint.Port()); err == nil {
			return []int{port}
		}
	}
	return nil
}

// sandboxPaths is a Scope as grant.Paths.
type sandboxPaths struct{ scope *Scope }

func (s sandboxPaths) Expand(patterns []string) []string { return s.scope.Globs.Expand(patterns) }
func (s sandboxPaths) Scratch(p string) bool             { return found(s.scope.Scratch(p)) }
func (s sandboxPaths) Credential(p string) bool          { return found(s.scope.Credential(p)) }
func (s sandboxPaths) CredentialName(name string) bool   { return CredentialName(name) }
func (s sandboxPaths) Format(p string) grant.Format      { return s.scope.format(p) }
func (s sandboxPaths) MayHoldKey(name string) bool       { return mayHoldKey(name) }
func (s sandboxPaths) CredentialException(p string) bool { return found(s.scope.Opened(p)) }
func (s sandboxPaths) GateFile(p string) bool            { return s.scope.GateFile(p) }

func (s sandboxPaths) SealsRead(p string) bool   { return s.scope.Locked.read(p) }
func (s sandboxPaths) SealsChange(p string) bool { return s.scope.Locked.change(p) }

func (s sandboxPaths) Guarded(p string) bool {
	return found(s.scope.Sensitive(p)) || found(s.scope.System(p)) || s.Protected(p)
}

func (s sandboxPaths) Protected(p string) bool {
	return found(s.scope.Frozen(p)) || found(s.scope.Protected(p)) || s.GateFile(p)
}
