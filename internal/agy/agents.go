package agy

import (
	"bytes"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"agy-auto/internal/text"
)

// Agent is a custom agent's definition.
type Agent struct {
	// Names holds what it may be called by: its file's or folder's name, and the name it declares.
	Names []string
	File  string
}

// HooklessAgents returns the custom agents that set inheritCustomizations to
// false. agy runs no user or workspace hook for them, so no gate sees their calls.
func (h Home) HooklessAgents(projects []string) []Agent {
	dirs := []string{h.ConfigDir(), h.AppDir(), h.Join(".gemini")}
	for _, dir := range append([]string{string(h)}, projects...) {
		// agy also loads the customisations of a workspace's parents.
		for ; len(dir) > 1; dir = path.Dir(dir) {
			for _, name := range CustomisationDirs {
				dirs = append(dirs, path.Join(dir, name))
			}
		}
	}
	var agents []Agent
	seen := map[string]bool{}
	for _, dir := range dirs {
		_ = doublestar.GlobWalk(os.DirFS(dir), "{agents,plugins/*/agents}/{*,*/*}", func(rel string, _ fs.DirEntry) error {
			file := path.Join(dir, rel)
			if agent, hookless := readAgent(file); hookless && !seen[file] {
				seen[file] = true
				agents = append(agents, agent)
			}
			return nil
		}, doublestar.WithFilesOnly()) // it fails only on a bad pattern
	}
	return agents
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
	if folder := path.Base(path.Dir(file)); folder != "agents" {
		agent.Names = []string{folder}
	}
	for field := range strings.FieldsFuncSeq(string(data), func(r rune) bool { return strings.ContainsRune("\n,{}#", r) }) {
		key, value, _ := strings.Cut(field, ":")
		key, value = strings.Trim(key, " \t\"'"), strings.Trim(value, " \t\r\"'")
		switch strings.ToLower(strings.ReplaceAll(key, "_", "")) {
		case "name":
			agent.Names = append(agent.Names, value)
		case "inheritcustomizations":
			hookless = hookless || !strings.EqualFold(value, "true")
		}
	}
	return agent, hookless
}
