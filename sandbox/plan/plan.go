// Package plan works out a command's jail from its Grant, the policy and the files that exist.
package plan

import (
	"fmt"
	"maps"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
	"agy-auto/internal/text"
	"agy-auto/sandbox/cache"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/workspace"
)

// Plan is what a Grant and a policy come to for the files that exist now.
type Plan struct {
	Grant   grant.Grant
	Policy  *grant.Policy
	Lasting Lasting
	// Self is the gate's binary.
	Self string
	// Base is the jail before the exceptions that Found and Repos make in it.
	Base jail.Spec
	// Found is what the opened trees hold, less what the Grant and the policy open.
	Found Scan
	// Existing, which is sorted, holds all the guarded files that were there at the start.
	Existing []string
	Repos    []git.Repository
	// Cache is the projects' own build cache.
	Cache string
	// Caches says how the user's own are shown.
	Caches  cache.Setup
	Sharing Sharing
	// GitConfigWithheld says that the user's git configuration holds a secret.
	GitConfigWithheld bool

	// readGrants and writeGrants are the paths that the policy or a person opened by name.
	readGrants, writeGrants []string
	workspaces              []workspace.Workspace
}

// Plan looks through the trees that a command may reach, and plans its jail.
func (l Lasting) Plan(pol *grant.Policy, g grant.Grant, backend jail.Backend) (*Plan, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	for _, project := range g.Where.Projects {
		if fspath.Within(string(g.Where.Home), project) {
			return nil, fmt.Errorf("%s holds the home directory, so it cannot be a project", project)
		}
	}
	if pol.Admits != nil {
		if err := pol.Admits(&g); err != nil {
			return nil, err
		}
	}
	p := &Plan{Grant: g, Policy: pol, Lasting: l, Self: self, Base: jail.System()}
	p.Base.Read = append(p.Base.Read, jail.Toolchains(string(g.Where.Home))...)
	p.Cache = p.cacheDir().Own()
	p.Base.Backend, p.Base.Ports = backend, slices.Clone(pol.LoopbackPorts)
	p.Base.Network = pol.Online(g)
	p.Base.Temp, p.Base.Privileged = l.Temp, g.Privileged()
	p.Base.PrivateTemp = p.Base.Privileged && !g.NamesTemp
	if err := p.openTrees(); err != nil {
		return nil, err
	}
	p.findWorkspaces()
	p.censorTokens()
	p.openSettings()
	p.openArtifacts()
	p.closePlaces()
	return p, nil
}

// openTrees adds the projects and what the policy and the Grant open, and looks through them.
func (p *Plan) openTrees() error {
	pol := p.Policy
	write := slices.Concat(p.opens(p.Grant.Where.Projects, pol.Write, pol.Paths.SealsChange), p.Grant.Write)
	writable := slices.Concat(p.Grant.Where.Projects, write)
	p.readGrants, p.writeGrants = slices.Concat(p.opens(writable, pol.Read, pol.Paths.SealsRead), p.Grant.Read), write
	read := slices.Concat(p.readGrants, p.opens(writable, pol.Shared, pol.Paths.SealsRead))
	p.openLinks(writable, slices.Concat(read, write), pol.Read, pol.Shared, pol.Write)
	// What lies in a project needs no opening, and might be a link by the time the jail starts.
	inProject := func(file string) bool { return fspath.WithinAny(file, p.Grant.Where.Projects) }
	read, write = slices.DeleteFunc(read, inProject), slices.DeleteFunc(slices.Clone(write), inProject)
	for _, root := range slices.Concat(p.Grant.Where.Projects, read, write) {
		if err := p.scan(&p.Found, root); err != nil {
			return err
		}
	}
	p.Existing = slices.Sorted(slices.Values(p.Found.Guarded))
	if err := p.findRepositories(); err != nil {
		return err
	}
	for _, file := range read {
		if isCredential(p.Policy, file) {
			p.Found.Credentials = append(p.Found.Credentials, file)
		}
	}
	// Opening a directory does not open the credentials in it: each must be named.
	isNamed := func(file string) bool {
		target, _ := fspath.Resolve("/", file, true)
		return slices.Contains(p.readGrants, target) || slices.Contains(p.writeGrants, target)
	}
	for _, file := range p.Found.Credentials {
		// One that is opened for reading lies in a writable tree if it is the project's.
		if slices.Contains(p.readGrants, file) && !slices.Contains(p.writeGrants, file) && !p.Base.Backend.Gaps().Has(jail.NoExceptions) {
			p.Base.Protected = append(p.Base.Protected, file)
		}
	}
	p.Found.Credentials = slices.DeleteFunc(p.Found.Credentials, isNamed)
	p.Found.Unreadable = slices.DeleteFunc(p.Found.Unreadable, isNamed)
	switch p.Grant.Access {
	case grant.OnlyReads:
		read, write = slices.Concat(read, write, p.Grant.Where.Projects), nil
	case grant.PlanOnly:
		read = append(read, p.Grant.Where.Projects...)
	default:
		write = append(write, p.Grant.Where.Projects...)
	}
	p.Base.Read = slices.Concat(p.Base.Read, p.Grant.Tools, ToolParts(p.Grant.Tools, p.Grant.Where), read, []string{p.Self})
	p.Base.Write = slices.Concat(write, []string{p.Cache})
	return nil
}

// openSettings adds skills, the files that projects share, and the settings of
// build tools that hold no secret.
func (p *Plan) openSettings() {
	skills := []string{"~/.agents/skills", "~/.gemini/{,*/}skills", "~/.gemini/config/plugins/*/{skills,bin}"}
	p.Base.Read = append(p.Base.Read, p.Policy.Paths.Expand(skills)...)
	for _, root := range p.roots() {
		entries, _ := os.ReadDir(root) // A root need not exist.
		for _, entry := range entries {
			if file := root + "/" + entry.Name(); entry.Type().IsRegular() && !isCredential(p.Policy, file) {
				p.Base.Read = append(p.Base.Read, file)
			}
		}
	}
	for _, name := range []string{".config/mise/config.toml", ".config/git/ignore", ".config/git/attributes"} {
		if _, harmless := ReadSettings(p.Grant.Where.Home.Join(name)); harmless {
			p.Base.Read = append(p.Base.Read, p.Grant.Where.Home.Join(name))
		}
	}
	files, harmless := p.UserGitConfig()
	if p.GitConfigWithheld = !harmless; harmless {
		p.Base.Read = append(p.Base.Read, files...)
	}
}

// roots are the workspace roots that hold other projects than the Grant's.
func (p *Plan) roots() []string {
	return slices.DeleteFunc(p.Policy.Paths.Expand(p.Policy.Roots), func(root string) bool {
		return fspath.Within(string(p.Grant.Where.Home), root) || fspath.WithinAny(root, p.Grant.Where.Projects)
	})
}

// openArtifacts keeps the transcript, where approvals are read, out of reach.
func (p *Plan) openArtifacts() {
	if p.Grant.Where.Artifacts == "" {
		return
	}
	transcripts := p.Grant.Where.Artifacts + "/.system_generated"
	if _, err := os.Lstat(transcripts); err == nil && !p.Base.Backend.Gaps().Has(jail.NoExceptions) {
		p.Base.Write = append(p.Base.Write, p.Grant.Where.Artifacts)
		p.Base.Protected = append(p.Base.Protected, transcripts)
		return
	}
	p.Base.Read = append(p.Base.Read, p.Grant.Where.Artifacts)
	if info, err := os.Lstat(p.Grant.Where.Artifacts + "/scratch"); err == nil && info.IsDir() {
		p.Base.Write = append(p.Base.Write, p.Grant.Where.Artifacts+"/scratch")
	}
}

// closePlaces hides what no opened tree may bring with it.
func (p *Plan) closePlaces() {
	for _, place := range p.closes(p.Policy.CredentialPlaces) {
		if !p.Policy.Paths.CredentialException(place) && !slices.Contains(p.readGrants, place) {
			p.Base.Hidden = append(p.Base.Hidden, place)
		}
	}
	p.Base.Hidden = append(p.Base.Hidden, p.Grant.Where.Home.Join(".gemini"), p.Grant.Where.Home.CacheDir())
	// A home or a root may lie in a system directory, such as /usr/home or /opt/src.
	for _, dir := range append(p.roots(), string(p.Grant.Where.Home)) {
		if fspath.WithinAny(dir, jail.System().Read) && !slices.Contains(slices.Concat(p.Base.Read, p.Base.Write), dir) {
			p.Base.Hidden = append(p.Base.Hidden, dir)
		}
	}
	// The scan has found those that a wildcard names.
	literal := slices.DeleteFunc(slices.Clone(p.Policy.Guarded), func(pattern string) bool { return !NamesOnePlace(pattern) })
	for _, file := range p.closes(literal) {
		if fspath.WithinAny(file, p.Base.Write) {
			p.Found.Guarded = append(p.Found.Guarded, file)
		}
	}
	p.Found.Guarded = slices.DeleteFunc(p.Found.Guarded, func(file string) bool {
		isGranted := slices.ContainsFunc(p.writeGrants, func(w string) bool {
			// The policy's names are in lower case. Opening a whole project opens no guarded file.
			approved, file := fspath.Fold(w), fspath.Fold(file)
			return fspath.Within(approved, file) || fspath.Within(file, approved) && fspath.WithinAny(path.Dir(w), p.Grant.Where.Projects)
		})
		return isGranted && !p.Policy.Paths.Protected(file)
	})
	p.Base.Protected = append(p.Base.Protected, p.Self, p.Grant.Where.Home.Join(".agents"))
}

// ExposedError says that the only back end here cannot keep these files from confined code.
type ExposedError struct{ Paths []string }

func (e *ExposedError) Error() string {
	return fmt.Sprintf("only Landlock works here, and it cannot hide %s from confined code. "+
		"To mend that once, apply the fix that `agy-auto doctor` prints, or list the file under [confine] read in the policy",
		text.Some(e.Paths))
}

// Exposure names the secrets that Landlock cannot hide, since they lie in a writable tree. No command may start then.
func (p *Plan) Exposure() error {
	if !p.Base.Backend.Gaps().Has(jail.NoExceptions) || p.Grant.KnownPrograms {
		return nil
	}
	paths := slices.Collect(maps.Keys(p.Base.Censored))
	for _, file := range slices.Concat(p.Found.Credentials, p.Base.Hidden, p.Found.Unreadable) {
		var info unix.Stat_t
		target, err := fspath.Resolve("/", file, true)
		if err != nil || !fspath.WithinAny(target, p.Base.Write) || unix.Stat(target, &info) != nil {
			continue
		}
		// Its owner could open it again with chmod.
		if int(info.Uid) == os.Getuid() || unix.Access(target, unix.R_OK) == nil {
			paths = append(paths, target)
		}
	}
	if len(paths) == 0 {
		return nil
	}
	slices.Sort(paths)
	return &ExposedError{slices.Compact(paths)}
}

// Spec is the jail for unknown code.
func (p *Plan) Spec() jail.Spec {
	spec := p.Base
	spec.Hidden = slices.Concat(spec.Hidden, p.Found.Credentials, p.Found.Unreadable)
	if p.Grant.Access == grant.OnlyReads && p.Grant.KnownPrograms && spec.Backend.Gaps().Has(jail.NoExceptions) {
		// It shows what it would if it were writable. To hide a file, it would have to shut out all that appear beside it later.
		trees := slices.Concat(p.Grant.Where.Projects, p.writeGrants)
		spec.Hidden = slices.DeleteFunc(spec.Hidden, func(file string) bool { return fspath.WithinAny(file, trees) })
	}
	spec.Protected = slices.Concat(spec.Protected, p.Found.Guarded)
	spec.Read = slices.Clone(spec.Read)
	for _, repo := range p.Repos {
		spec.Read = append(spec.Read, repo.Common)
		spec.Protected = append(spec.Protected, repo.Tree+"/.git", repo.Common)
	}
	return spec
}
