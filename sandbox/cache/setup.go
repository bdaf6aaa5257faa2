package cache

import (
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"agy-auto/internal/fspath"
	"agy-auto/sandbox/jail"
)

// Setup is what one command's jail needs for its caches.
type Setup struct {
	Overlays []jail.Overlay
	// Read are the user's caches, and Hidden the parts that may hold a login, of those that have no overlay.
	Read, Hidden []string
	// Env points the tools at the caches.
	Env []string
	// These are the places of the caches whose tools take longer settings.
	GoModules, Maven, Pnpm Choice
}

// Choice says which cache a tool writes, and which of the user's it may read besides, if any.
type Choice struct{ Dir, Fallback string }

// Request describes a command.
type Request struct {
	// Moved lists the user's caches that are not in their usual places, as NAME=PATH.
	Moved []string
	// Admit resolves the path of a cache, and reports whether a jail may show it.
	Admit func(path string) (resolved string, ok bool)
	// Mounts says that the back end can mount an overlay.
	Mounts bool
	// Builds says that the command may run a tool, so that seeding a cache is worth its time.
	Builds bool
	// Offline says that it can download nothing.
	Offline bool
	// HasFile reports whether the project has a file of this name.
	HasFile func(name string) bool
}

// Setup lays an overlay on each cache that the user has. The projects' own stands in for the others.
func (s *Store) Setup(req Request) (setup Setup) {
	s.mu.Lock()
	defer s.mu.Unlock()
	set := func(name, value string) { setup.Env = append(setup.Env, name+"="+value) }
	// Go cannot download without writing what it knows of the checksum database in GOPATH.
	setup.Env = []string{
		"XDG_CACHE_HOME=" + s.Own(), "XDG_STATE_HOME=" + s.Own() + "/state", "GOPATH=" + s.Own(), "HF_HOME=" + s.Own() + "/huggingface",
		"CARGO_INSTALL_ROOT=" + s.Own() + "/cargo", "npm_config_update_notifier=false",
		"UV_LINK_MODE=copy", // No hard link leads from one mount to another, of which uv would warn.
	}
	req.Mounts = req.Mounts && jail.CanOverlay(string(s.Dir))
	overlaid := false
	for _, place := range Places(s.home, req.Moved) {
		var choice Choice
		choice, overlaid = s.choose(&setup, &req, place, overlaid)
		if place.variable != "" && !place.follows {
			set(place.variable, strings.TrimSuffix(choice.Dir, "/"+place.sub))
		}
		switch {
		case place.name == goModules:
			setup.GoModules = choice
		case place.name == mavenRepository:
			setup.Maven = choice
		case place.name == pnpmStore:
			setup.Pnpm = choice
		case place.name == gradleModules && choice.Fallback != "":
			set("GRADLE_RO_DEP_CACHE", path.Dir(choice.Fallback))
		}
	}
	return setup
}

// choose adds one cache to the setup. afterOverlay says that the cache before it has an overlay.
func (s *Store) choose(setup *Setup, req *Request, place Place, afterOverlay bool) (choice Choice, overlaid bool) {
	var info unix.Stat_t
	named, own := place.Path, s.Own()+"/"+place.name
	exists := named != "" && unix.Stat(named, &info) == nil && info.Mode&unix.S_IFMT == unix.S_IFDIR
	admitted := false
	// One that follows an overlay needs one too, even if the user has yet to make it.
	if mustFollow := place.follows && afterOverlay; exists || mustFollow && !fspath.WithinAny(named, jail.System().Read) {
		place.Path, admitted = req.Admit(named)
	}
	if !admitted {
		return Choice{Dir: own}, false
	}
	setup.Read = append(setup.Read, named) // Under an overlay, this shows only the links on the way.
	overlay := jail.Overlay{
		Path: place.Path, Layers: s.layers(place), Omitted: place.omitted, Censored: place.censored, Indexes: place.indexes,
	}
	overlaid = afterOverlay
	if !place.follows { // Only the user's own files can be copied up in a user namespace.
		isUsers := int(info.Uid) == os.Geteuid() || os.Geteuid() == 0
		overlaid = req.Mounts && isUsers && !overlay.Refused()
	}
	if overlaid {
		if setup.Overlays = append(setup.Overlays, overlay); place.linked {
			s.prepare(place, true, s.link)
			named = own
		}
		return Choice{Dir: named}, true
	}
	if _, known := s.withheld[named]; !known {
		s.withheld[named] = overlay.Withheld()
	}
	setup.Hidden = append(setup.Hidden, s.withheld[named]...)
	if place.readOnly && req.Offline && !fspath.Exists(own) {
		return Choice{Dir: named}, false
	}
	if req.Builds && place.seed.suits(req.HasFile) {
		s.prepare(place, false, s.seed)
	}
	return Choice{Dir: own, Fallback: named}, false
}

// prepare changes Own once for each cache. It stays inside, where jailed code may have left links.
// If that fails, the cache is only colder.
func (s *Store) prepare(p Place, overlaid bool, change func(own *os.Root, p Place)) {
	if was, done := s.prepared[p.name]; done && was == overlaid {
		return
	}
	s.prepared[p.name] = overlaid
	if own, err := os.OpenRoot(s.Own()); err == nil {
		defer own.Close()
		change(own, p)
	}
}

func (*Store) link(own *os.Root, p Place) {
	if target, _ := own.Readlink(p.name); target != p.Path {
		_, _, _ = own.MkdirAll(path.Dir(p.name), 0o700), own.RemoveAll(p.name), own.Symlink(p.Path, p.name)
	}
}

// Added returns where a file of the user's cache lies outside the jail, if jailed code has added it.
func (d Dir) Added(p Place, rel string) (file string, ok bool) {
	file = path.Join(jail.Overlay{Layers: d.layers(p)}.Upper(), rel)
	return file, fspath.Exists(file)
}
