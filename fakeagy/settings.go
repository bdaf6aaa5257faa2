package fakeagy

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Permission is a value of the toolPermission setting.
type Permission string

// The permission modes.
const (
	RequestReview    Permission = "request-review"
	AlwaysProceed    Permission = "always-proceed"
	Strict           Permission = "strict"
	ProceedInSandbox Permission = "proceed-in-sandbox"
)

type settings struct {
	ToolPermission          Permission `json:"toolPermission"`
	ModelProvider           string     `json:"modelProvider"`
	AgentMode               string     `json:"agentMode"`
	EnableTerminalSandbox   bool       `json:"enableTerminalSandbox"`
	TrustedWorkspaces       []string   `json:"trustedWorkspaces"`
	AllowNonWorkspaceAccess bool       `json:"allowNonWorkspaceAccess"`
	Permissions             rules      `json:"permissions"`
}

// sharedConfig is config.json, which agy's other front ends read too.
type sharedConfig struct {
	UserSettings struct {
		Grants rules `json:"globalPermissionGrants"`
	} `json:"userSettings"`
	Plugins map[string]struct {
		Enabled *bool `json:"enabled"`
	} `json:"plugins"`
}

func (h *Host) sharedConfigPath() string { return filepath.Join(h.ConfigDir(), "config.json") }

func (h *Host) sharedConfig() (sharedConfig, error) {
	var config sharedConfig
	return config, readJSON(h.sharedConfigPath(), &config)
}

// project is a file of config/projects.
type project struct {
	ProjectResources struct {
		Resources []struct {
			FolderURI string
			GitFolder struct{ FolderURI string }
		}
	}
	PermissionGrants struct{ PermissionGrants rules }
}

// addProjectRules adds the rules of each project that holds the start folder, or that lists no folder.
func (h *Host) addProjectRules(live *rules) error {
	dir := filepath.Join(h.ConfigDir(), "projects")
	names, _ := fs.Glob(os.DirFS(dir), "*.json") // the pattern is valid
	for _, name := range names {
		var p project
		if err := readJSON(filepath.Join(dir, name), &p); err != nil {
			return err
		}
		binds := len(p.ProjectResources.Resources) == 0
		for _, resource := range p.ProjectResources.Resources {
			binds = binds || within(h.file(Call{}, cmp.Or(resource.FolderURI, resource.GitFolder.FolderURI)), h.Dir)
		}
		if binds {
			live.add(p.PermissionGrants.PermissionGrants)
		}
	}
	return nil
}

// settings returns the live settings: the saved ones under this run's flags.
func (h *Host) settings() (settings, error) {
	var live settings
	keys := map[string]json.RawMessage{}
	if err := readJSON(filepath.Join(h.DataDir(), "settings.json"), &keys); err != nil {
		return live, err
	}
	if len(h.Settings) > 0 {
		if err := json.Unmarshal(h.Settings, &keys); err != nil {
			return live, fmt.Errorf("--settings: %w", err)
		}
	}
	merged, err := json.Marshal(keys)
	if err == nil {
		err = json.Unmarshal(merged, &live)
	}
	if err != nil {
		return live, fmt.Errorf("settings: %w", err)
	}
	shared, err := h.sharedConfig()
	if err != nil {
		return live, err
	}
	live.Permissions.add(shared.UserSettings.Grants)
	if err := h.addProjectRules(&live.Permissions); err != nil {
		return live, err
	}
	live.EnableTerminalSandbox = live.EnableTerminalSandbox || h.Sandbox
	live.AgentMode = cmp.Or(h.AgentMode, live.AgentMode)
	live.ToolPermission = cmp.Or(h.Permission, live.ToolPermission, RequestReview)
	switch live.ToolPermission {
	case RequestReview, AlwaysProceed, Strict, ProceedInSandbox:
		return live, nil
	}
	return live, fmt.Errorf("settings: unknown toolPermission %q", live.ToolPermission)
}

// ModelProvider is the setting that replaces the account's model by another.
func (h *Host) ModelProvider() (string, error) {
	live, err := h.settings()
	return live.ModelProvider, err
}

// readJSON decodes a file into v, and leaves v alone if the file is absent or null.
func readJSON(path string, v any) error {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || string(bytes.TrimSpace(data)) == "null" {
		return nil
	}
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, v); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func writeJSON(path string, v any) error {
	data, err := json.MarshalIndent(v, "", "  ")
	if err != nil {
		return err
	}
	return writeFile(path, append(data, '\n'), os.O_TRUNC)
}

// writeFile creates the file and its folders as needed; how is os.O_TRUNC,
// os.O_APPEND or os.O_EXCL.
func writeFile(path string, data []byte, how int) error {
	dir, _ := filepath.Split(path) // unlike Dir, Split keeps ".." for the kernel
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|how, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}
