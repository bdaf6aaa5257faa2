package fakeagy

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"agy-auto/internal/fspath"
)

// Plugin is a folder with a plugin.json.
type Plugin struct {
	Name    string
	Dir     string
	Enabled bool
}

// Plugins lists the plugins installed for the user.
func (h *Host) Plugins() []Plugin {
	plugins, _ := h.pluginsIn(h.ConfigDir()) // a broken plugin is not installed
	return plugins
}

// pluginsIn finds the plugins in root's plugins folder and in the folders that
// its plugins.json names.
func (h *Host) pluginsIn(root string) (plugins []Plugin, broken []error) {
	config, err := h.sharedConfig()
	if err != nil {
		return nil, []error{err}
	}
	var index struct{ Entries []struct{ Path string } }
	if err := readJSON(filepath.Join(root, "plugins.json"), &index); err != nil {
		broken = append(broken, err)
	}
	dirs := pluginDirs(filepath.Join(root, "plugins"))
	for _, entry := range index.Entries {
		dirs = append(dirs, pluginDirs(h.locate(filepath.Dir(root), entry.Path))...)
	}
	for _, dir := range dirs {
		name, err := pluginName(dir)
		if err != nil {
			broken = append(broken, err)
			continue
		}
		enabled := config.Plugins[name].Enabled
		plugins = append(plugins, Plugin{Name: name, Dir: dir, Enabled: enabled == nil || *enabled})
	}
	return plugins, broken
}

// pluginDirs returns dir if it is a plugin, and else the plugins directly in it.
func pluginDirs(dir string) []string {
	if manifestIn(dir) != "" {
		return []string{dir}
	}
	var dirs []string
	entries, _ := os.ReadDir(dir) // most roots have no plugins folder
	for _, entry := range entries {
		if child := filepath.Join(dir, entry.Name()); manifestIn(child) != "" {
			dirs = append(dirs, child)
		}
	}
	return dirs
}

func manifestIn(dir string) string {
	for _, folder := range []string{".antigravity-plugin", ".", ".gemini-plugin"} {
		if path := filepath.Join(dir, folder, "plugin.json"); fspath.Exists(path) {
			return path
		}
	}
	return ""
}

func pluginName(dir string) (string, error) {
	path := manifestIn(dir)
	if path == "" {
		return "", fmt.Errorf("%s has no plugin.json", dir)
	}
	var manifest struct{ Name string }
	if err := readJSON(path, &manifest); err != nil {
		return "", err
	}
	if !matchesWhole(`[a-z0-9]+(-[a-z0-9]+)*`, manifest.Name) {
		return "", fmt.Errorf("%s: name %q is not kebab-case", path, manifest.Name)
	}
	return manifest.Name, nil
}

// InstallPlugin copies a plugin into the user's plugins, replacing any of the
// same name, and returns that name.
func (h *Host) InstallPlugin(dir string) (string, error) {
	name, err := pluginName(dir)
	if err != nil {
		return "", err
	}
	target := filepath.Join(h.ConfigDir(), "plugins", name)
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return "", err
	}
	// Copy first: dir may be the installed plugin itself.
	staging, err := os.MkdirTemp(h.ConfigDir(), "plugin-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(staging)
	if err := os.CopyFS(staging, os.DirFS(dir)); err != nil {
		return "", err
	}
	if err := os.RemoveAll(target); err != nil {
		return "", err
	}
	return name, os.Rename(staging, target)
}

// EnablePlugin switches an installed plugin on or off in config.json.
func (h *Host) EnablePlugin(name string, enabled bool) error {
	if !slices.ContainsFunc(h.Plugins(), func(p Plugin) bool { return p.Name == name }) {
		return fmt.Errorf("plugin %q is not installed", name)
	}
	config, plugins := Args{}, Args{}
	if err := readJSON(h.sharedConfigPath(), &config); err != nil {
		return err
	}
	if err := config.decode("plugins", &plugins); err != nil {
		return err
	}
	plugins[name] = Args{"enabled": enabled}
	config["plugins"] = plugins
	return writeJSON(h.sharedConfigPath(), config)
}
