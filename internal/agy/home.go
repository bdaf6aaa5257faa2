// Package agy holds what the gate and the suite both know of agy: where it keeps
// its files, what each version can do, and how to ask its program.
package agy

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Home is a user's home directory, with links resolved.
type Home string

// FindHome returns the home that agy's configuration follows: $HOME.
func FindHome() (Home, error) {
	dir := os.Getenv("HOME")
	if !filepath.IsAbs(dir) {
		return "", errors.New("HOME is not set to an absolute path")
	}
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return "", fmt.Errorf("HOME: %w", err)
	}
	return Home(resolved), nil
}

// Join returns a path under the home.
func (h Home) Join(rel string) string { return filepath.Join(string(h), rel) }

// Expand replaces a leading "~" or "~/" with the home.
func (h Home) Expand(name string) string {
	if name == "~" || strings.HasPrefix(name, "~/") {
		return string(h) + name[1:]
	}
	return name
}

// ConfigDir holds agy's global hooks, plugins and agents.
func (h Home) ConfigDir() string { return h.Join(".gemini/config") }

// AppDir holds agy's settings and conversations.
func (h Home) AppDir() string { return h.Join(".gemini/antigravity-cli") }

// SettingsFile is agy's settings.json.
func (h Home) SettingsFile() string { return h.AppDir() + "/settings.json" }

// GateDir holds everything of the gate's.
func (h Home) GateDir() string { return h.ConfigDir() + "/agy-auto" }

// PolicyFile is the user's policy.
func (h Home) PolicyFile() string { return h.GateDir() + "/policy.toml" }

// AlwaysFile holds the rules that `agy-auto approve --always` has added.
func (h Home) AlwaysFile() string { return h.GateDir() + "/always.toml" }

// StateDir holds tokens, caches and counters. The agent can neither read nor write it.
func (h Home) StateDir() string { return h.GateDir() + "/state" }

// CacheDir holds what the sandbox keeps between commands. The agent must not write it.
func (h Home) CacheDir() string { return h.Join(".cache/agy-auto") }

// ProjectsDir holds, for each project, what the gate keeps of the work there.
func (h Home) ProjectsDir() string { return h.StateDir() + "/projects" }

// Extensions are the entries of a customisation directory that can add, drop or dodge a hook.
var Extensions = []string{"hooks.json", "plugins", "plugins.json", "agents", "agents.json", "mcp_config.json", "settings.json"}

// PolicyName is the name of a project's policy, in a customisation directory.
const PolicyName = "agy-auto.toml"

// CustomisationDirs are the names under which agy looks for a workspace's
// hooks, plugins, agents, rules and skills.
var CustomisationDirs = []string{".agents", ".agent", "_agents", "_agent"}

// The variables through which `agy-auto run`, or any other launcher, speaks to the gate.
const (
	// EnvManaged names a managed policy to try out. It comes after the machine's, which binds it as it does a user's file.
	EnvManaged = "AGY_AUTO_MANAGED"
	// EnvPolicy names a policy file that is laid over the user's.
	EnvPolicy = "AGY_AUTO_POLICY"
	// EnvProject is the project when agy names no workspace.
	EnvProject = "AGY_AUTO_PROJECT"
	// EnvRun names a run whose denials are collected.
	EnvRun = "AGY_AUTO_RUN"
	// EnvWorkerTicket marks a run that nobody attends.
	EnvWorkerTicket = "AGB_WORKER_TICKET"
	// EnvWorkerMode is WorkerReadOnly in a run that may change nothing.
	EnvWorkerMode  = "AGB_WORKER_MODE"
	WorkerReadOnly = "readonly"
)

// The variables in which agy hands its local server to every command.
const (
	EnvServerAddress = "ANTIGRAVITY_LS_ADDRESS"
	EnvServerToken   = "ANTIGRAVITY_CSRF_TOKEN"
)

// ProbeConversation is the conversation of the calls that test an installed
// gate. They are decided as usual and leave no trace.
const ProbeConversation = "agy-auto-probe"
