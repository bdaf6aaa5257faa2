package install

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"agy-auto/gate/agy/settings"
	"agy-auto/gate/policy"
	"agy-auto/internal/agy"
	"agy-auto/internal/fspath"
	"agy-auto/internal/text"
)

// Name is what the hook and the plugin are called in agy.
const Name = "agy-auto"

const permissionKey = "toolPermission"

// Placement says where the hook is registered. By default that is the plugin.
type Placement struct {
	// Global puts it in ~/.gemini/config/hooks.json instead.
	Global bool `json:"global"`
	// Mirror adds every other place from which a release of agy has read hooks.
	Mirror bool `json:"mirror"`
}

// hookCommand runs the gate in dir. It grants where agy lets a hook do so:
// agy can then stay in a mode that asks when the hook is missing.
func hookCommand(dir string, version agy.Version) string {
	command := text.Quote(filepath.Join(dir, gateName)) + " hook --agy-version " + version.String()
	if version.HonoursAutoApprove() {
		command += " --grant auto_approve"
	}
	return command
}

// registration is the value of our member in a hooks.json.
func registration(command string) []byte {
	quoted, _ := json.Marshal(command) // a string always marshals
	return []byte(`{"enabled":true,"PreToolUse":[{"matcher":"*","hooks":[{"type":"command","command":` + string(quoted) + `,"timeout":30}]}]}`)
}

// runsStore reports whether a hook is one that install registered.
func runsStore(hook []byte) bool { return bytes.Contains(hook, []byte("/current/"+gateName)) }

func (s Store) pluginHooks() string { return s.pluginFile("hooks.json") }

// Places lists the hooks.json files that a placement asks for.
func (s Store) Places(placement Placement, p *policy.Policy) []string {
	global := s.Home.ConfigDir() + "/hooks.json"
	places := []string{s.pluginHooks()}
	if placement.Global {
		places[0] = global
	}
	if placement.Mirror {
		places = append(places, global, s.Home.AppDir()+"/hooks.json", s.Home.Join(".agents/hooks.json"))
		for _, root := range p.Scope(policy.Where{Home: s.Home}).Globs.Expand(p.Workspace.Roots) {
			places = append(places, workspacePlaces(root)...)
		}
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(places, func(place string) bool {
		repeated := seen[followLinks(place)]
		seen[followLinks(place)] = true
		return repeated
	})
}

// workspacePlaces returns the hook files of a root and of the projects in it.
// A project is someone else's content, so a link that leads out of it is not followed.
func workspacePlaces(root string) []string {
	entries, err := os.ReadDir(root)
	if err != nil {
		return nil
	}
	dirs := []string{root}
	for _, entry := range entries {
		if name := entry.Name(); entry.IsDir() && name[0] != '.' && !slices.Contains(agy.CustomisationDirs, name) {
			dirs = append(dirs, filepath.Join(root, name))
		}
	}
	var places []string
	for _, dir := range dirs {
		if place := filepath.Join(dir, ".agents/hooks.json"); fspath.Within(followLinks(place), dir) {
			places = append(places, place)
		}
	}
	return places
}

// followLinks returns the file to write so that a link into a dotfiles repository stays a link.
func followLinks(path string) string {
	if resolved, err := fspath.Resolve("/", path, true); err == nil {
		return resolved
	}
	return path // reading it reports the loop
}

// editMember returns the edit that change makes to someone else's JSON file.
func (p *Plan) editMember(summary, path string, r role, change func(*document)) edit {
	target := followLinks(path)
	found := p.read(target)
	want := found
	doc, err := found.document()
	if err == nil {
		change(doc)
		want = found.holding(doc.bytes())
	}
	switch {
	case err != nil:
	case !want.equal(found) && want.mode&0o200 == 0:
		err = errors.New("it is read-only")
	case r == sharedHooks:
		err = doc.loadable()
	}
	if err != nil {
		p.fail(fmt.Errorf("%s was left alone: %w; mend it, then try again", path, err))
	}
	return edit{summary, target, r, found, want}
}

// loadable checks the types in a hooks.json. For one wrong type, in anyone's hook, agy drops the whole file.
func (d *document) loadable() error {
	type action struct {
		Type, Command string
		Timeout       float64
	}
	type group struct {
		Matcher string
		Hooks   []action
	}
	for _, member := range d.object.Members {
		var hook struct {
			Enabled                                           bool
			PreToolUse, PostToolUse                           []group
			SessionStart, PreInvocation, PostInvocation, Stop []action
		}
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](json.Unmarshal(member.Value.Pack(), &hook)); ok {
			name := member.Name.Value.(hujson.Literal).String()
			return fmt.Errorf("%q cannot be a JSON %s, so agy drops the whole file", strings.TrimSuffix(name+"."+wrong.Field, "."), wrong.Value)
		}
	}
	return nil
}

func (p *Plan) register(place, command string) edit {
	summary := "register the hook in " + place
	if place == p.store.pluginHooks() {
		return p.own(summary, place, encode(map[string]json.RawMessage{Name: registration(command)}))
	}
	return p.editMember(summary, place, sharedHooks, func(doc *document) {
		if old := doc.get(Name); old != nil && !runsStore(old) {
			p.notef("%s has another hook named %s. It is replaced; uninstall puts it back.", place, Name)
		}
		doc.set(Name, registration(command))
	})
}

// Registered checks that a hooks.json runs command for every tool.
func Registered(place, command string) error {
	found, err := readNode(followLinks(place))
	if err != nil {
		return err
	}
	doc, err := found.document()
	if err == nil {
		err = doc.loadable()
	}
	switch {
	case err != nil:
		return fmt.Errorf("agy ignores %s: %w", place, err)
	case bytes.HasPrefix(found.data, []byte("\ufeff")):
		return fmt.Errorf("agy may ignore %s: it starts with a byte order mark", place)
	case doc.get(Name) == nil:
		return fmt.Errorf("the hook is missing from %s", place)
	}
	// A program that rewrites the file may reorder the keys.
	var got, want any
	if err := errors.Join(json.Unmarshal(doc.get(Name), &got), json.Unmarshal(registration(command), &want)); err != nil {
		return err
	}
	if !bytes.Equal(encode(got), encode(want)) {
		return fmt.Errorf("the hook in %s has been disabled or altered", place)
	}
	return nil
}

// Shadowed returns the project's hook files that give our name to another hook.
// Which of two hooks of one name agy runs is not documented.
func Shadowed(project, command string) []string {
	var files []string
	for _, dir := range agy.CustomisationDirs {
		file := filepath.Join(project, dir, "hooks.json")
		data, _ := text.ReadFile(file) // agy too passes over what it cannot read
		if doc, err := parseDocument(data); err == nil && doc.get(Name) != nil && Registered(file, command) != nil {
			files = append(files, file)
		}
	}
	return files
}

// AlwaysProceed reports whether agy's saved mode runs whatever no hook denies.
func (s Store) AlwaysProceed() (bool, error) {
	data, err := text.ReadFile(s.Home.SettingsFile())
	if errors.Is(err, os.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	doc, err := parseDocument(data)
	if err != nil {
		return false, fmt.Errorf("%s: %w", s.Home.SettingsFile(), err)
	}
	return string(doc.get(permissionKey)) == `"`+settings.AlwaysProceed+`"`, nil
}
