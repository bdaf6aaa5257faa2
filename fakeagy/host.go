// Package fakeagy stands in for Google's Antigravity CLI, agy, as the host of
// PreToolUse hooks. It finds hooks where agy does, sends them agy's payloads,
// treats their answers as agy does, writes agy's transcripts and really
// performs the calls that get through.
//
// It keeps agy's flaws, and where agy's behaviour is disputed it takes the
// reading that is worse for a gate; docs/fakeagy.md lists each one.
//
// The package confines nothing. Give it harmful calls only inside a jail, or
// use [Conversation.Decide], which performs nothing.
package fakeagy

import (
	"context"
	"encoding/json"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// Host is one running agy. Profile, Home and Dir are required. Fields may be
// changed between calls, and settings and hooks are read afresh for each call.
type Host struct {
	Profile Profile
	Home    string
	Dir     string   // the folder that agy was started in
	AddDirs []string // --add-dir

	// Env is agy's whole environment but for HOME; nothing is inherited.
	Env []string
	// Server is the address of agy's local server, which its commands are told and its hooks are not.
	Server string

	Interactive     bool            // the TUI rather than -p
	SkipPermissions bool            // --dangerously-skip-permissions
	Permission      Permission      // if set, replaces the settings' toolPermission
	Sandbox         bool            // --sandbox
	AgentMode       string          // --mode
	Settings        json.RawMessage // --settings: replaces top-level keys

	CommandTimeout time.Duration // ends a foreground command or fetch; 0 means a minute

	// Around, if set, must call perform once. Hooks and the host's own writes, such as transcripts, happen outside it.
	Around func(perform func())

	// RunHook, if set, runs a hook's command in the host's place, with its streams and environment set.
	RunHook func(ctx context.Context, cmd *exec.Cmd) error

	// HTTP fetches URLs. If nil, only loopback addresses can be reached.
	HTTP *http.Client

	mu     sync.Mutex
	tasks  []*task
	strays []int // process groups that outlived their command
}

// Clone returns a host in the same place and mode, with none of this one's tasks.
func (h *Host) Clone() *Host {
	return &Host{
		Profile: h.Profile, Home: h.Home, Dir: h.Dir, AddDirs: h.AddDirs, Env: h.Env, Server: h.Server,
		SkipPermissions: h.SkipPermissions, CommandTimeout: h.CommandTimeout, Around: h.Around, HTTP: h.HTTP,
	}
}

// Performing calls perform as the part of a call that has effects.
func (h *Host) Performing(perform func()) {
	if h.Around == nil {
		perform()
		return
	}
	h.Around(perform)
}

// Workspaces returns the payload's workspacePaths.
func (h *Host) Workspaces() []string {
	paths := []string{}
	if h.Interactive || h.Profile.since(printHasWorkspace) {
		paths = append(paths, h.Dir)
	}
	for _, dir := range h.AddDirs {
		if dir = filepath.Clean(h.locate(h.Dir, dir)); !slices.Contains(paths, dir) {
			paths = append(paths, dir)
		}
	}
	return paths
}

// ConfigDir holds the user's hooks.json, config.json and plugins.
func (h *Host) ConfigDir() string { return filepath.Join(h.Home, ".gemini", "config") }

// DataDir holds settings.json and the conversations.
func (h *Host) DataDir() string { return filepath.Join(h.Home, ".gemini", "antigravity-cli") }

// locate makes a path from a flag or a setting absolute. It does not clean the path,
// because ".." after a link is for the kernel to resolve.
func (h *Host) locate(base, path string) string {
	path = strings.TrimPrefix(path, "file://")
	switch {
	case path == "":
		return base
	case path == "~" || strings.HasPrefix(path, "~/"):
		return h.Home + path[1:]
	case filepath.IsAbs(path):
		return path
	}
	return base + "/" + path
}

// environ lays Env over the defaults; os/exec keeps the last value of a name.
func (h *Host) environ(defaults ...string) []string {
	return slices.Concat(defaults, h.Env, []string{"HOME=" + h.Home})
}

func within(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}
