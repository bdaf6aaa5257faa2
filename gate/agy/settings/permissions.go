// Package settings reads what agy's own configuration says: its permission rules and its custom agents.
package settings

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"agy-auto/internal/agy"
	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
	"agy-auto/internal/text"
)

// AlwaysProceed is the toolPermission under which agy runs whatever no hook denies.
const AlwaysProceed = "always-proceed"

// Permission is one of agy's own rules, such as command(git push).
type Permission struct {
	// Action is command, read_file, write_file, read_url, execute_url or mcp.
	Action, Target string
	// File is where the rule stands.
	File string
}

func (p Permission) String() string { return p.Action + "(" + p.Target + ")" }

// Permissions are what makes agy hold a call back.
type Permissions struct {
	Deny, Ask []Permission
	// AlwaysProceed is set if agy's saved mode is that one.
	AlwaysProceed bool
}

// ReadPermissions returns the rules that bind work in these projects, from every file that agy merges rules from.
func ReadPermissions(h agy.Home, projects []string) (Permissions, error) {
	files := []string{h.SettingsFile(), h.ConfigDir() + "/config.json"}
	entries, _ := os.ReadDir(h.ConfigDir() + "/projects") // most homes have none
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".json") {
			files = append(files, h.ConfigDir()+"/projects/"+entry.Name())
		}
	}
	var all Permissions
	for _, file := range files {
		found := ruleFile{path: file}
		if err := found.read(); err != nil {
			return Permissions{}, fmt.Errorf("agy's permission rules in %s cannot be read: %w", file, err)
		}
		if file == h.SettingsFile() {
			all.AlwaysProceed = found.AlwaysProceed
		}
		if binds(h, found.folders, projects) {
			all.Deny, all.Ask = append(all.Deny, found.Deny...), append(all.Ask, found.Ask...)
		}
	}
	return all, nil
}

// binds reports whether a file that lists these folders applies to the projects. One that lists none, as
// the CLI's default project does, applies everywhere. A worktree is bound with the repository that it came from.
func binds(h agy.Home, folders, projects []string) bool {
	if len(folders) == 0 || len(projects) == 0 {
		return true
	}
	for _, folder := range folders {
		if u, err := url.Parse(folder); err == nil && u.Scheme == "file" {
			folder = u.Path
		}
		resolved, err := fspath.Resolve("/", folder, true)
		if err != nil || !path.IsAbs(folder) {
			return true // it may be any folder
		}
		folder = fspath.Fold(resolved)
		for _, project := range projects {
			gitDir, _ := git.Own(project, string(h))
			project, gitDir = fspath.Fold(project), fspath.Fold(gitDir)
			if fspath.Overlap(project, folder) || fspath.Within(gitDir, folder) {
				return true
			}
		}
	}
	return false
}

// ruleFile is what one of agy's files says about permissions.
type ruleFile struct {
	Permissions
	path string
	// folders are those of the project that the file describes.
	folders []string
}

func (f *ruleFile) read() error {
	data, err := text.ReadFile(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	lower := bytes.ToLower(data)
	hasRules := bytes.Contains(lower, []byte(`"deny"`)) || bytes.Contains(lower, []byte(`"ask"`))
	if err != nil || !hasRules && !bytes.Contains(data, []byte(AlwaysProceed)) {
		return err
	}
	var document any
	if err := decodeJSON(data, &document); err != nil && hasRules {
		return err
	}
	return f.collect("", "", document)
}

// collect finds the lists by the key above them, since each file keeps them somewhere else: permissions in settings.json,
// userSettings.globalPermissionGrants in config.json, and permissionGrants.permissionGrants in a project's file.
func (f *ruleFile) collect(parent, key string, value any) (err error) {
	if holdsRules := parent == "permissions" || strings.HasSuffix(parent, "permissiongrants"); holdsRules && key == "deny" {
		return f.addRules(&f.Deny, value)
	} else if holdsRules && key == "ask" {
		return f.addRules(&f.Ask, value)
	}
	switch value := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			err = cmp.Or(err, f.collect(key, plainKey(name), value[name]))
		}
	case []any:
		for _, item := range value {
			err = cmp.Or(err, f.collect(parent, key, item))
		}
	case string:
		if key == "folderuri" {
			f.folders = append(f.folders, value)
		}
		if parent == "" && key == "toolpermission" && value == AlwaysProceed {
			f.AlwaysProceed = true
		}
	}
	return err
}

var errNotRules = errors.New("deny and ask must be lists of strings")

func (f *ruleFile) addRules(rules *[]Permission, value any) error {
	list, ok := value.([]any)
	if !ok && value != nil {
		return errNotRules
	}
	for _, item := range list {
		rule, ok := item.(string)
		if !ok {
			return errNotRules
		}
		action, target, _ := strings.Cut(strings.TrimSpace(rule), "(")
		*rules = append(*rules, Permission{action, strings.TrimSuffix(target, ")"), f.path})
	}
	return nil
}

// plainKey makes one name of folderUri and folder_uri, as agy does.
func plainKey(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

// decodeJSON accepts comments and trailing commas, as agy does in some of its files.
func decodeJSON(data []byte, v any) error {
	if !json.Valid(data) {
		var err error
		if data, err = hujson.Standardize(append(data, '\n')); err != nil { // a last comment needs its line's end
			return err
		}
	}
	return json.Unmarshal(data, v)
}
