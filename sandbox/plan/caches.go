package plan

import (
	"slices"

	"agy-auto/internal/fspath"
	"agy-auto/sandbox/cache"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/jail"
)

// OpenCaches lets the command start from the user's build caches.
func (p *Plan) OpenCaches(store *cache.Store) {
	writable := p.Writable()
	p.Caches = store.Setup(cache.Request{
		Moved: p.Grant.Caches, HasFile: p.HasFile,
		Admit:  func(dir string) (string, bool) { return AdmitCache(p.Policy, p.Grant.Where, writable, dir) },
		Mounts: !p.Base.Backend.Gaps().Has(jail.NoMounts), Builds: !p.Grant.KnownPrograms,
		Offline: !p.Base.Network && !p.Downloads() && !p.Tunnels(),
	})
	p.Base.Overlays = append(p.Base.Overlays, p.Caches.Overlays...)
	p.Base.Read, p.Base.Hidden = append(p.Base.Read, p.Caches.Read...), append(p.Base.Hidden, p.Caches.Hidden...)
}

// AdmitCache resolves the place of one of the user's caches. It refuses one that holds more than a cache, or that the agent can change.
func AdmitCache(pol *grant.Policy, where grant.Where, writable []string, dir string) (target string, ok bool) {
	target, ok = fspath.ResolveAround(writable, dir)
	overlaps := func(other string) bool { return fspath.Overlap(other, target) }
	holds := func(other string) bool { return fspath.Within(other, target) }
	home := where.Home
	return target, ok && !slices.ContainsFunc(writable, overlaps) && !overlaps(home.CacheDir()) && !overlaps(home.Join(".gemini")) &&
		!slices.ContainsFunc([]string{"/tmp", "/var/tmp", "/dev/shm", "/usr", home.Join(".config"), home.Join(".local/share")}, holds) &&
		!slices.ContainsFunc(pol.Paths.Expand(pol.Roots), holds) && !pol.Paths.Credential(target)
}

// PackageRoots are the directories in which the projects' manifests and lock files lie.
func (p *Plan) PackageRoots() []string {
	roots := slices.Clone(p.Grant.Where.Projects)
	for _, w := range p.workspaces {
		roots = append(roots, w.Root)
	}
	return roots
}

// HasFile reports whether one of those has a file of this name.
func (p *Plan) HasFile(name string) bool {
	return slices.ContainsFunc(p.PackageRoots(), func(root string) bool { return fspath.Exists(root + "/" + name) })
}
