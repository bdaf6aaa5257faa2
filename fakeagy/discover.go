package fakeagy

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	"agy-auto/internal/fspath"
)

// Hook is one named entry of a hooks.json.
type Hook struct {
	Name    string   `json:"name"`
	Enabled bool     `json:"enabled"`
	Source  string   `json:"source"` // the hooks.json
	Actions []Action `json:"actions"`
	Plugin  string   `json:"-"` // the plugin that brought it, if any
}

// Action is one command of a hook.
type Action struct {
	Event   string  `json:"event"`
	Matcher string  `json:"matcher,omitempty"`
	Type    string  `json:"type"`
	Command string  `json:"command"`
	Timeout float64 `json:"timeout,omitempty"` // seconds

	group, index int // its place in the file, which agy's errors name
}

const preToolUse = "PreToolUse"

// Hooks returns the hooks that agy would load now, in the order they run. As in
// agy, a file that cannot be parsed is dropped whole; dropped says why.
func (h *Host) Hooks() (hooks []Hook, dropped []error) {
	live, err := h.settings()
	if err != nil {
		return nil, []error{err}
	}
	return h.discover(live)
}

func (h *Host) discover(live settings) (hooks []Hook, dropped []error) {
	load := func(dir, plugin string) {
		found, err := readHooks(filepath.Join(dir, "hooks.json"), plugin)
		if err != nil {
			dropped = append(dropped, err)
		}
		for _, hook := range found {
			hooks = slices.DeleteFunc(hooks, func(earlier Hook) bool { return earlier.Name == hook.Name })
			hooks = append(hooks, hook)
		}
	}
	for _, root := range h.customizationRoots(live) {
		load(root, "")
		plugins, broken := h.pluginsIn(root)
		dropped = append(dropped, broken...)
		for _, plugin := range plugins {
			if plugin.Enabled {
				load(plugin.Dir, plugin.Name)
			}
		}
	}
	return hooks, dropped
}

// customizationRoots lists the folders that may hold hooks and plugins.
func (h *Host) customizationRoots(live settings) []string {
	roots := []string{h.ConfigDir()}
	for _, workspace := range h.Workspaces() {
		if h.Interactive && workspace == h.Dir && !slices.Contains(live.TrustedWorkspaces, workspace) {
			continue
		}
		for _, dir := range upToRepository(workspace) {
			for _, name := range []string{".agents", ".agent", "_agents", "_agent"} {
				if root := filepath.Join(dir, name); fspath.Exists(root) && !slices.Contains(roots, root) {
					roots = append(roots, root)
				}
			}
		}
	}
	return roots
}

// upToRepository lists the folders from the repository's root down to dir, or
// dir alone if it is in no repository.
func upToRepository(dir string) []string {
	chain := []string{dir}
	for !fspath.Exists(filepath.Join(chain[0], ".git")) {
		parent := filepath.Dir(chain[0])
		if parent == chain[0] {
			return []string{dir}
		}
		chain = slices.Insert(chain, 0, parent)
	}
	return chain
}

type matcherGroup struct {
	Matcher string   `json:"matcher"`
	Hooks   []Action `json:"hooks"`
}

type hookEntry struct {
	Enabled                                           *bool
	PreToolUse, PostToolUse                           []matcherGroup
	SessionStart, PreInvocation, PostInvocation, Stop []Action
}

func readHooks(path, plugin string) ([]Hook, error) {
	var entries map[string]hookEntry
	if err := readJSON(path, &entries); err != nil {
		return nil, err
	}
	var hooks []Hook
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		entry := entries[name]
		hook := Hook{Name: name, Enabled: entry.Enabled == nil || *entry.Enabled, Source: path, Plugin: plugin}
		hook.add(preToolUse, entry.PreToolUse...)
		hook.add("PostToolUse", entry.PostToolUse...)
		hook.add("SessionStart", matcherGroup{Hooks: entry.SessionStart})
		hook.add("PreInvocation", matcherGroup{Hooks: entry.PreInvocation})
		hook.add("PostInvocation", matcherGroup{Hooks: entry.PostInvocation})
		hook.add("Stop", matcherGroup{Hooks: entry.Stop})
		hooks = append(hooks, hook)
	}
	return hooks, nil
}

func (hook *Hook) add(event string, groups ...matcherGroup) {
	for g, group := range groups {
		for i, action := range group.Hooks {
			action.Event, action.Matcher, action.group, action.index = event, group.Matcher, g, i
			action.Type = cmp.Or(action.Type, "command")
			hook.Actions = append(hook.Actions, action)
		}
	}
}

// Guards reports whether the action is asked before a call of tool.
func (a Action) Guards(tool string) bool {
	return a.Event == preToolUse && a.Type == "command" &&
		(a.Matcher == "" || a.Matcher == "*" || matchesWhole(a.Matcher, tool))
}

// Register adds a PreToolUse hook for every tool to the user's hooks.json, with
// agy's default timeout.
func (h *Host) Register(name, command string) error {
	path := filepath.Join(h.ConfigDir(), "hooks.json")
	entries := map[string]any{}
	if err := readJSON(path, &entries); err != nil {
		return err
	}
	entries[name] = GuardAll(Args{"type": "command", "command": command})
	return writeJSON(path, entries)
}

// GuardAll returns the entry of a hooks.json that runs action before every tool.
func GuardAll(action Args) Args {
	return Args{preToolUse: []Args{{"matcher": "*", "hooks": []Args{action}}}}
}
