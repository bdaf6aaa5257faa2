package settings

import (
	"bytes"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"agy-auto/internal/agy"
	"agy-auto/internal/text"
)

// Agent is a custom agent's definition.
type Agent struct {
	// Names holds what it may be called by: its file's or folder's name, and the name it declares.
	Names []string
	File  string
}

func (a Agent) sameFile(other Agent) bool { return a.File == other.File }

// HooklessAgents returns the custom agents that set inheritCustomizations to
// false. agy runs no user or workspace hook for them, so no gate sees their calls.
func HooklessAgents(h agy.Home, projects []string) []Agent {
	search := agentSearch{home: h, seen: map[string]bool{}}
	roots := []string{h.ConfigDir(), h.AppDir(), h.Join(".gemini")}
	for _, dir := range append([]string{string(h)}, projects...) {
		// agy also loads the customisations of a workspace's parents.
		for ; len(dir) > 1; dir = path.Dir(dir) {
			search.bases = append(search.bases, dir)
			for _, name := range agy.CustomisationDirs {
				roots = append(roots, path.Join(dir, name))
			}
		}
	}
	for _, root := range roots {
		search.agentsOf(root)
		for _, plugins := range append(search.listedIn(root+"/plugins.json"), root+"/plugins") {
			for _, plugin := range append(matches(plugins, "*"), plugins) {
				search.agentsOf(plugin)
			}
		}
	}
	return search.hookless
}

// agentSearch looks wherever agy might. It ignores the registries' filters, so it may find more than agy loads.
type agentSearch struct {
	home agy.Home
	// bases are the directories that a relative path in a registry may start from, besides the registry's own.
	bases    []string
	seen     map[string]bool
	hookless []Agent
}

// first reports whether a registry is met for the first time, by whatever links: two may inherit from each other.
func (s *agentSearch) first(registry string) bool {
	resolved, err := filepath.EvalSymlinks(registry)
	if err != nil || s.seen[resolved] {
		return false
	}
	s.seen[resolved] = true
	return true
}

// agentsOf reads the agents of a customisation directory or a plugin.
func (s *agentSearch) agentsOf(dir string) {
	for _, place := range append(s.listedIn(dir+"/agents.json"), dir+"/agents") {
		for _, file := range append(matches(place, "{*,*/*}"), place) {
			if agent, hookless := readAgent(file); hookless && !slices.ContainsFunc(s.hookless, agent.sameFile) {
				s.hookless = append(s.hookless, agent)
			}
		}
	}
}

// listedIn returns the places that a registry such as agents.json names, with those of the registries that it inherits.
func (s *agentSearch) listedIn(registry string) (places []string) {
	var lists struct{ Entries, Inherits []struct{ Path string } }
	data, err := text.ReadFile(registry)
	if err != nil {
		return nil
	}
	_ = decodeJSON(data, &lists) // agy skips what it cannot decode, too
	for _, entry := range lists.Entries {
		places = append(places, s.locate(registry, entry.Path)...)
	}
	for _, entry := range lists.Inherits {
		for _, inherited := range s.locate(registry, entry.Path) {
			if s.first(inherited) {
				places = append(places, s.listedIn(inherited)...)
			}
		}
	}
	return places
}

// locate returns every place that a path in a registry may mean.
func (s *agentSearch) locate(registry, name string) (places []string) {
	switch {
	case name == "":
		return nil
	case path.IsAbs(name):
		return []string{name}
	case strings.HasPrefix(name, "~/"):
		return []string{s.home.Join(name[2:])}
	}
	for _, base := range append([]string{path.Dir(registry), path.Dir(path.Dir(registry))}, s.bases...) {
		places = append(places, path.Join(base, name))
	}
	return places
}

func matches(dir, pattern string) []string {
	names, _ := doublestar.Glob(os.DirFS(dir), pattern) // it fails only on a bad pattern
	for i, name := range names {
		names[i] = path.Join(dir, name)
	}
	return names
}

// readAgent reads the two keys that matter from front matter, YAML or JSON alike.
func readAgent(file string) (agent Agent, hookless bool) {
	data, whole, err := text.ReadHead(file, text.MaxFile)
	if err != nil {
		return agent, false
	}
	data, hookless = bytes.TrimPrefix(data, []byte("\ufeff")), !whole // The rest may say anything.
	stem := strings.TrimSuffix(path.Base(file), path.Ext(file))
	agent = Agent{File: file, Names: []string{stem}}
	if folder := path.Base(path.Dir(file)); stem == "agent" {
		agent.Names = []string{folder}
	} else if folder != "agents" {
		agent.Names = append(agent.Names, folder)
	}
	for field := range strings.FieldsFuncSeq(string(data), func(r rune) bool { return strings.ContainsRune("\n,{}#", r) }) {
		key, value, _ := strings.Cut(field, ":")
		key, value = strings.Trim(key, " \t\"'"), strings.Trim(value, " \t\r\"'")
		switch plainKey(key) {
		case "name":
			agent.Names = append(agent.Names, value)
		case "inheritcustomizations":
			hookless = hookless || !strings.EqualFold(value, "true")
		}
	}
	return agent, hookless
}
