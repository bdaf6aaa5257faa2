package sandbox

import (
	"cmp"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"agy-auto/sandbox/checkpoint"
	"agy-auto/sandbox/environ"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/plan"
	"agy-auto/sandbox/proxy"
	"agy-auto/sandbox/registry"
)

// SaveToolSettings returns a Grant's ToolSettings. env must be the user's own, as the hook's is.
func SaveToolSettings(pol *grant.Policy, g Grant, env []string) (string, error) {
	return registry.Save(g.Where.Home.CacheDir(), settingsSource(pol, g, env))
}

func settingsSource(pol *grant.Policy, g Grant, env []string) registry.Source {
	writable := slices.Concat(g.Where.Projects, pol.Paths.Expand(pol.Write), []string{g.Where.Home.CacheDir()})
	if g.Where.Artifacts != "" {
		writable = append(writable, filepath.Dir(g.Where.Artifacts))
	}
	return registry.Source{Home: string(g.Where.Home), Writable: writable, Env: env}
}

// toolSettings is what a Host keeps of one snapshot.
type toolSettings struct {
	*registry.Settings
	snapshot registry.Snapshot
	// problems returns those of the Settings to the first who asks.
	problems chan []string
	// registries is made for the first command that may download.
	registries *proxy.Registries
}

// toolCache holds a Host's, by the snapshot's name.
type toolCache struct {
	mu     sync.Mutex
	byName map[string]*toolSettings
}

// load returns nil for a command that runs no tool.
func (c *toolCache) load(p *plan.Plan, inherited environ.List) (_ *toolSettings, err error) {
	g, name := p.Grant, p.Grant.ToolSettings
	if g.ByHand {
		if name, err = SaveToolSettings(p.Policy, g, inherited); err != nil {
			return nil, err
		}
	}
	if name == "" {
		return nil, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	t := c.byName[name]
	if t == nil {
		t = &toolSettings{snapshot: registry.SnapshotIn(g.Where.Home.CacheDir(), name), problems: make(chan []string, 1)}
		if t.Settings, err = t.snapshot.Load(); err != nil {
			return nil, err
		}
		if t.problems <- t.Problems; c.byName == nil {
			c.byName = map[string]*toolSettings{}
		}
		close(t.problems)
		c.byName[name] = t
	}
	if t.registries == nil && p.Downloads() {
		t.registries, err = proxy.NewRegistries(t.Settings, cmp.Or(p.Lasting.Dir, filepath.Dir(string(t.snapshot))))
	}
	return t, err
}

// Close removes the files that the Host has made for its commands.
func (h *Host) Close() {
	h.tools.mu.Lock()
	defer h.tools.mu.Unlock()
	for _, t := range h.tools.byName {
		if t.registries != nil {
			t.registries.Close()
		}
	}
}

// toolProblems tells of the settings that could not be read, once for each jail.
func (s *Session) toolProblems() []string {
	if s.tools == nil {
		return nil
	}
	return <-s.tools.problems
}

// startProxy gives the command its way to the registries and the allowed hosts, if it has either.
func (s *Session) startProxy(inherited environ.List) (err error) {
	p := s.plan
	rules := proxy.Rules{Allowed: p.AllowsHost, Shut: p.ShutsPort}
	if s.tools != nil && p.Downloads() {
		rules.Registries = s.tools.registries
		rules.Secrets = func() *registry.Secrets { return s.tools.Secrets(settingsSource(p.Policy, p.Grant, inherited)) }
		modules := sync.OnceValue(s.usersModules)
		rules.NamesModule = func(module string) bool { return modules()[module] }
	} else if !p.Tunnels() {
		return nil
	}
	if s.proxy, err = proxy.Start(rules); err != nil {
		return err
	}
	p.Base.Ports, p.Base.Tunnels = append(p.Base.Ports, s.proxy.Port()), p.Tunnels()
	if r := rules.Registries; r != nil {
		p.Base.Read = append(p.Base.Read, r.Trust)
		p.Divert(r.LocalPorts(), s.proxy.Port())
	}
	s.broker.Setenv(s.proxy.Environment(s.broker.Env().Get)...)
	return nil
}

// usersModules returns the Go modules that the projects name as the user left them. What any agent has added does not count.
func (s *Session) usersModules() map[string]bool {
	g, modules := s.plan.Grant, map[string]bool{}
	for _, project := range g.Where.Projects {
		lists := moduleLists(project)
		store, err := checkpoint.Open(g.Where.Home, project)
		if err != nil {
			continue // Nothing then tells the user's words from the agent's.
		}
		for _, rel := range lists {
			for _, module := range registry.NamedModules(usersText(store, rel)) {
				modules[module] = true
			}
		}
		store.Close()
	}
	return modules
}

// moduleLists finds a project's go.mod and go.sum files.
func moduleLists(project string) (files []string) {
	const deepest = 5
	// What cannot be listed names no module.
	_ = fs.WalkDir(os.DirFS(project), ".", func(rel string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fs.SkipDir
		case entry.IsDir() && (strings.Count(rel, "/") >= deepest || entry.Name() == ".git" || entry.Name() == "node_modules"):
			return fs.SkipDir
		case slices.Contains([]string{"go.mod", "go.sum", "go.work.sum"}, entry.Name()):
			files = append(files, rel)
		}
		return nil
	})
	return files
}

func usersText(store *checkpoint.Store, rel string) string {
	entry, err := store.LastByUser(rel)
	if err != nil || entry.Kind != checkpoint.File {
		return ""
	}
	contents, err := store.Contents(entry)
	if err != nil {
		return ""
	}
	defer contents.Close()
	data, _ := io.ReadAll(contents) // A part names only fewer modules.
	return string(data)
}
