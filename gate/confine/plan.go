package confine

import (
	"fmt"
	"maps"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"agy-auto/gate/policy"
	"agy-auto/gate/state"
	"agy-auto/gate/vfs"
	"agy-auto/internal/jail"
)

// plan is what a Grant and a policy come to for the files that exist now.
type plan struct {
	Grant
	scope *policy.Scope
	self  string
	// base is the jail before the exceptions that survey and repos make.
	base jail.Spec
	survey
	// standing, which is sorted, holds the steering files that the survey found.
	standing []string
	repos    []repository
	// asked and lifted are the paths that the policy or a person opened, to reading and to writing.
	asked, lifted []string
	// cache is the projects' own build cache.
	cache string
	// gitConfigWithheld says that the user's git configuration holds a secret.
	gitConfigWithheld bool
}

// online reports whether the command gets the machine's network.
func (g Grant) online(scope *policy.Scope) bool {
	return g.Network || scope.Policy.Confine.Network == "all"
}

func newPlan(scope *policy.Scope, g Grant, backend jail.Backend) (*plan, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	for _, project := range g.Projects {
		if vfs.Within(string(g.Home), project) {
			return nil, fmt.Errorf("%s holds the home directory, so it cannot be a project", project)
		}
	}
	p := &plan{Grant: g, scope: scope, self: self, base: jail.System()}
	p.base.Read = append(p.base.Read, jail.Toolchains(string(g.Home))...)
	p.cache = CacheDir(g.Home) + "/builds/" + state.Key(g.Projects...)
	p.base.Backend, p.base.Ports = backend, slices.Clone(scope.Policy.Confine.LoopbackPorts)
	p.base.Network = g.online(scope)
	if err := p.openTrees(); err != nil {
		return nil, err
	}
	p.censorTokens()
	p.openSettings()
	p.openArtifacts()
	p.closePlaces()
	return p, nil
}

// openTrees adds the projects and what the policy and the Grant open, and looks through them.
func (p *plan) openTrees() error {
	pol := p.scope.Policy
	write := slices.Concat(p.opens(p.Projects, pol.Confine.Write, pol.Workspace.Scratch), p.Write)
	writable := slices.Concat(p.Projects, write)
	p.asked, p.lifted = slices.Concat(p.opens(writable, pol.Confine.Read), p.Read), write
	read := slices.Concat(p.asked, p.opens(writable, pol.Paths.ReadableOutside, pol.Workspace.Shared))
	// What lies in a project needs no opening, and might be a link by the time the jail starts.
	inProject := func(file string) bool { return within(file, p.Projects) }
	read, write = slices.DeleteFunc(read, inProject), slices.DeleteFunc(slices.Clone(write), inProject)
	for _, root := range slices.Concat(p.Projects, read, write) {
		if err := p.add(p.scope, root); err != nil {
			return err
		}
	}
	p.standing = slices.Sorted(slices.Values(p.steering))
	if err := p.findRepositories(); err != nil {
		return err
	}
	for _, file := range read {
		if isCredential(p.scope, file) {
			p.credentials = append(p.credentials, file)
		}
	}
	// Opening a directory does not open the credentials in it: each must be named.
	isNamed := func(file string) bool {
		target, _ := vfs.Resolve("/", file, true)
		return slices.Contains(p.asked, target) || slices.Contains(p.lifted, target)
	}
	p.credentials, p.shut = slices.DeleteFunc(p.credentials, isNamed), slices.DeleteFunc(p.shut, isNamed)
	if p.ReadOnly {
		read = append(read, p.Projects...)
	} else {
		write = append(write, p.Projects...)
	}
	p.base.Read = slices.Concat(p.base.Read, p.Tools, p.toolParts(), read, []string{p.self})
	p.base.Write = slices.Concat(write, []string{p.cache})
	return nil
}

// toolParts are what the programs in a directory of PATH need from beside it,
// where a toolchain was unpacked in an unusual place.
func (p *plan) toolParts() (parts []string) {
	for _, dir := range p.Tools {
		prefix := path.Dir(dir)
		if name := path.Base(dir); name != "bin" && name != "shims" || prefix == string(p.Home) {
			continue
		}
		names := []string{"lib", "lib64", "libexec", "include", "conf", "pyvenv.cfg", "versions", "version", "installs", "plugins", "pyenv.d"}
		if exists(prefix + "/pkg/tool") {
			names = []string{"."} // Go needs all of it.
		}
		for _, name := range names {
			parts = append(parts, path.Join(prefix, name))
		}
	}
	return parts
}

// openSettings adds skills, the files that projects share, and the settings of
// build tools that hold no secret.
func (p *plan) openSettings() {
	p.base.Read = append(p.base.Read, p.scope.Expand([]string{"~/.agents/skills", "~/.gemini/{,*/}skills", "~/.gemini/config/plugins/*/{skills,bin}"})...)
	for _, root := range p.roots() {
		entries, _ := os.ReadDir(root) // A root need not exist.
		for _, entry := range entries {
			if file := root + "/" + entry.Name(); entry.Type().IsRegular() && !isCredential(p.scope, file) {
				p.base.Read = append(p.base.Read, file)
			}
		}
	}
	for _, name := range []string{
		".cargo/config.toml", ".cargo/config", ".config/go/env", "Library/Application Support/go/env",
		".config/pip/pip.conf", ".pip/pip.conf", ".config/uv/uv.toml", ".config/mise/config.toml", ".config/git/ignore", ".config/git/attributes",
	} {
		if _, harmless := readSettings(p.Home.Join(name)); harmless {
			p.base.Read = append(p.base.Read, p.Home.Join(name))
		}
	}
	files, harmless := userGitConfig(p.scope)
	if p.gitConfigWithheld = !harmless; harmless {
		p.base.Read = append(p.base.Read, files...)
	}
}

// roots are the workspace roots that hold other projects than the Grant's.
func (p *plan) roots() []string {
	return slices.DeleteFunc(p.scope.Expand(p.scope.Policy.Workspace.Roots), func(root string) bool {
		return vfs.Within(string(p.Home), root) || within(root, p.Projects)
	})
}

// openArtifacts keeps the transcript, where approvals are read, out of reach.
func (p *plan) openArtifacts() {
	if p.Artifacts == "" {
		return
	}
	transcripts := p.Artifacts + "/.system_generated"
	if _, err := os.Lstat(transcripts); err == nil && p.base.Backend != jail.Landlock {
		p.base.Write = append(p.base.Write, p.Artifacts)
		p.base.Protected = append(p.base.Protected, transcripts)
		return
	}
	p.base.Read = append(p.base.Read, p.Artifacts)
	if info, err := os.Lstat(p.Artifacts + "/scratch"); err == nil && info.IsDir() {
		p.base.Write = append(p.base.Write, p.Artifacts+"/scratch")
	}
}

// closePlaces shuts what no opened tree may bring with it.
func (p *plan) closePlaces() {
	for _, place := range p.closes(p.scope.CredentialPlaces()) {
		if !isOpened(p.scope, place) && !slices.Contains(p.asked, place) {
			p.base.Hidden = append(p.base.Hidden, place)
		}
	}
	p.base.Hidden = append(p.base.Hidden, p.Home.Join(".gemini"), CacheDir(p.Home))
	// A home or a root may lie in a system directory, such as /usr/home or /opt/src.
	for _, dir := range append(p.roots(), string(p.Home)) {
		if within(dir, jail.System().Read) && !slices.Contains(slices.Concat(p.base.Read, p.base.Write), dir) {
			p.base.Hidden = append(p.base.Hidden, dir)
		}
	}
	// The survey has found those that a wildcard names.
	literal := slices.DeleteFunc(steeringPatterns(p.scope), func(pattern string) bool { return !namesOnePlace(pattern) })
	for _, file := range p.closes(literal) {
		if within(file, p.base.Write) {
			p.steering = append(p.steering, file)
		}
	}
	p.steering = slices.DeleteFunc(p.steering, func(file string) bool {
		isLifted := slices.ContainsFunc(p.lifted, func(w string) bool {
			// The policy's names are in lower case. Opening a whole project lifts nothing.
			approved, file := vfs.Fold(w), vfs.Fold(file)
			return vfs.Within(approved, file) || vfs.Within(file, approved) && within(path.Dir(w), p.Projects)
		})
		return isLifted && !locked(p.scope, file)
	})
	p.base.Protected = append(p.base.Protected, p.self, p.Home.Join(".agents"))
}

// exposure names the secrets that Landlock cannot shut, since they lie in a writable tree. No command may start then.
func (p *plan) exposure() error {
	if p.base.Backend != jail.Landlock || p.KnownPrograms {
		return nil
	}
	paths := slices.Collect(maps.Keys(p.base.Censored))
	for _, file := range slices.Concat(p.credentials, p.base.Hidden, p.shut) {
		var info unix.Stat_t
		target, err := vfs.Resolve("/", file, true)
		if err != nil || !within(target, p.base.Write) || unix.Stat(target, &info) != nil {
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

// spec is the jail for unknown code.
func (p *plan) spec() jail.Spec {
	spec := p.base
	spec.Hidden = slices.Concat(spec.Hidden, p.credentials, p.shut)
	spec.Protected = slices.Concat(spec.Protected, p.steering)
	spec.Read = slices.Clone(spec.Read)
	for _, repo := range p.repos {
		spec.Read = append(spec.Read, repo.common)
		spec.Protected = append(spec.Protected, repo.tree+"/.git", repo.common)
	}
	return spec
}
