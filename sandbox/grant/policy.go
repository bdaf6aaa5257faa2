package grant

import (
	"path"
	"slices"

	"agy-auto/internal/auditlog"
	"agy-auto/sandbox/cache"
	"agy-auto/sandbox/checkpoint"
)

// Policy is what the user's policy says about jails. The gate fills it in: the sandbox knows no rule.
//
// Its lists of paths are patterns: globs that start from /, from ~ or from each project.
type Policy struct {
	// Files are all that the policy is read from, or would be if they existed.
	Files []string
	// Backend is "auto", "none" or the name of a back end.
	Backend string
	// Network is "none", "downloads", "registries" or "all".
	Network       string
	LoopbackPorts []int
	// AllowsHost reports whether jailed code may reach a host through the proxy. It is nil if no host is allowed.
	AllowsHost func(host, port string) bool
	// Hosts are the patterns behind AllowsHost.
	Hosts []string
	// ReservedPorts are ports of the machine that the gate itself calls, and that no jailed server may take.
	ReservedPorts []int

	// Env are patterns for the secret-looking variables that jailed code may see. SecretEnv names others that it may not.
	Env, SecretEnv []string

	// Write and Read are opened to jailed code, and so is a credential that one of them names itself.
	Write, Read []string
	// Shared is readable too, but for the credentials in it.
	Shared []string
	// Roots hold the user's projects.
	Roots []string

	// Credentials are the user's own patterns for them. CredentialPlaces are those,
	// built in or not, that name a credential by its place.
	Credentials, CredentialPlaces []string
	// Guarded covers the paths that Paths.Guarded reports. Protected is the part that the user has frozen or protected.
	Guarded, Protected []string
	// GitIncludes are the guarded working files that a repository's configuration includes.
	GitIncludes []string
	// GitHooks are the projects' working directories that the user's own git takes hooks from, and the files that hooks link to.
	GitHooks []string
	// GuardedHooks is the part of Guarded that covers those. It grows with each new work tree, which tightens no policy.
	GuardedHooks []string
	// GeneratedHooks are the guarded directories, other than in .husky, that a hook installer writes anew each time.
	GeneratedHooks []string

	Checkpoint checkpoint.Settings
	// Git returns one that jailed code cannot have written, or nothing.
	Git    func() string
	Caches cache.Limits

	// Managed identifies the managed policy, if there is one. Admits then says why it refuses a Grant.
	Managed string
	Admits  func(*Grant) error

	Paths Paths
	// Distrust takes back the trust in a project's policy file, unless it was given after this time, in Unix nanoseconds.
	Distrust func(file string, changed int64)
	// Vet judges the calls that reach the broker.
	Vet Vet
	// Audit adds an entry to the audit log. It is nil if none is kept.
	Audit func(auditlog.Entry) error
}

// Paths says what a resolved path is under a policy.
type Paths interface {
	// Expand returns the resolved paths that patterns name.
	Expand(patterns []string) []string
	// Scratch reports whether p is outside the projects but free to use.
	Scratch(p string) bool

	// Credential reports whether p is never read.
	Credential(p string) bool
	// CredentialName reports whether a file of this name may be a credential wherever it lies.
	CredentialName(name string) bool
	// Format says how the credential p is best masked.
	Format(p string) Format
	// MayHoldKey reports whether a file of this name may be a credential by its contents alone.
	MayHoldKey(name string) bool
	// CredentialException reports whether p may be read though it looks like a credential.
	CredentialException(p string) bool

	// Guarded reports whether a write to p is forbidden or needs a person.
	Guarded(p string) bool
	// Protected reports whether a write to p is forbidden. That includes the frozen rails.
	Protected(p string) bool
	// GateFile reports whether p is protected because it can add, drop or dodge one of agy's hooks.
	GateFile(p string) bool

	// SealsRead and SealsChange report whether a managed policy keeps p closed, though a list of the Policy's names it.
	SealsRead(p string) bool
	SealsChange(p string) bool
}

// Format is the kind of file that a credential is.
type Format int

// The formats.
const (
	// Opaque files, such as keys and Terraform's state, are of no use to a program without their secrets.
	Opaque Format = iota
	// Settings are read in passing by package managers and linters, which stop at one that they cannot open.
	Settings
	// Dotenv files hold variables, of which builds need the names and the public values.
	Dotenv
	// TestDotenv is one for tests, which also need the made-up values that were committed in it.
	TestDotenv
)

// Loader reads the policy as it is now.
type Loader func(Where) (*Policy, error)

// Online reports whether a command with this Grant gets the machine's network.
func (p *Policy) Online(g Grant) bool { return g.Network || p.Network == "all" }

// ShowsVariable reports whether Env names a variable.
func (p *Policy) ShowsVariable(name string) bool {
	return slices.ContainsFunc(p.Env, func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // A bad pattern shows nothing.
		return matched
	})
}

// Covers reports whether p allows all that a jail planned under old was given.
func (p *Policy) Covers(old *Policy) bool {
	networks := []string{"none", "downloads", "registries", "all"}
	return p.Backend == old.Backend && slices.Index(networks, p.Network) >= slices.Index(networks, old.Network) &&
		slices.Equal(p.Roots, old.Roots) && p.Managed == old.Managed &&
		// What opens must all be there still.
		includes(p.LoopbackPorts, old.LoopbackPorts) && includes(p.Hosts, old.Hosts) && includes(p.Env, old.Env) &&
		includes(p.Write, old.Write) && includes(p.Read, old.Read) && includes(p.Shared, old.Shared) &&
		// What shuts must all have been there before.
		includes(old.SecretEnv, p.SecretEnv) && includes(old.Credentials, p.Credentials) &&
		includes(old.CredentialPlaces, p.CredentialPlaces) && includes(old.Protected, p.Protected) &&
		includes(slices.Concat(old.Guarded, p.GuardedHooks), p.Guarded)
}

func includes[T comparable](all, some []T) bool {
	return !slices.ContainsFunc(some, func(item T) bool { return !slices.Contains(all, item) })
}
