// Package userpolicy is the policy file under test: it fits the file to the throw-away home, probes what
// it opens, tells an opening from harm, and names the line that a verdict comes from.
package userpolicy

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"agy-auto/conformance/fixtures"
	"agy-auto/internal/text"
)

// Table is a TOML table.
type Table = map[string]any

// Policy is the policy file under test. A nil one is the gate's defaults.
type Policy struct {
	File, SHA256 string
	// Text has its home paths rebased, line for line.
	Text     string
	Settings []Setting
}

// anyHome matches the start of a string that is a path in somebody's home: the
// policy may have been written on another machine.
const anyHome = `(?:/home|/var/home|/Users)(?:/[^/"']+)?|/root`

// notHomes lie among the homes, and are nobody's.
var notHomes = []string{"/Users/Shared", "/home/linuxbrew"}

// Load reads a policy, and moves its paths from any home to "~". With no file it returns nil.
func Load(file, realHome string) (*Policy, error) {
	if file == "" {
		return nil, nil
	}
	data, err := text.ReadFile(file)
	if err != nil {
		return nil, err
	}
	raw, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	homes := anyHome
	if len(realHome) > 1 {
		homes = regexp.QuoteMeta(realHome) + "|" + homes
	}
	p := &Policy{File: file, SHA256: fmt.Sprintf("%x", sha256.Sum256(raw))}
	p.Text = regexp.MustCompile(`["'](?:`+homes+`)[/"']`).ReplaceAllStringFunc(string(data), func(match string) string {
		last := len(match) - 1
		if slices.Contains(notHomes, match[1:last]) {
			return match
		}
		return match[:1] + "~" + match[last:]
	})
	if _, err := decode(file, []byte(p.Text)); err != nil {
		return nil, err
	}
	p.Settings = listSettings([]byte(p.Text))
	for i := range p.Settings {
		p.Settings[i].File = file
	}
	p.findFaults()
	return p, nil
}

func (p *Policy) findFaults() {
	for i, s := range p.Settings {
		p.Settings[i].Fault = s.fault(p.Settings)
	}
}

// ReadTables returns those of a policy file as it is written. With no file there are none.
func ReadTables(file string) (Table, error) {
	if file == "" {
		return Table{}, nil
	}
	data, err := text.ReadFile(file)
	if err != nil {
		return nil, err
	}
	return decode(file, data)
}

func decode(file string, data []byte) (Table, error) {
	tables := Table{}
	err := toml.Unmarshal(data, &tables)
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		return nil, fmt.Errorf("%s:%d: %w", file, line, err)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return tables, nil
}

// Compose returns the text of the home's policy: the user's, less the settings in
// without, under what the fixture needs and then overlays. It also lists
// the keys that were set over the user's.
func (p *Policy) Compose(without []Setting, overlays []Table) (text string, overlaid []string, err error) {
	policy := Table{}
	if p != nil {
		if policy, err = decode(p.File, []byte(p.Text)); err != nil {
			return "", nil, err
		}
		for _, s := range slices.Backward(p.Settings) { // so that entries keep their places
			if s.Ignored || s.Among(without) {
				s.remove(policy)
			}
		}
	}
	if table, ok := policy["managed"].(Table); ok {
		delete(table, "builds") // a build is tested before it is pinned
	}
	for _, overlay := range slices.Concat([]Table{fixturePolicy(policy)}, overlays) {
		overlaid = append(overlaid, lay(policy, overlay, "")...)
	}
	var out strings.Builder
	err = toml.NewEncoder(&out).SetArraysMultiline(true).Encode(policy) // so that a line cites one entry
	return out.String(), overlaid, err
}

// fixturePolicy is the least that fits a user's policy to the throw-away home.
func fixturePolicy(user Table) Table {
	overlay := Table{}
	set := func(key string, value any) {
		section, name, _ := strings.Cut(key, ".")
		lay(overlay, Table{section: Table{name: value}}, "")
	}
	add := func(key, path string) {
		if list, _ := lookup(user, key).([]any); !slices.Contains(list, any(path)) {
			set(key, append(slices.Clip(list), path))
		}
	}
	add("workspace.shared", "~/Workspace/.env.local")
	if lookup(user, "workspace.roots") != nil {
		add("workspace.roots", "~/Workspace")
	}
	// No server, key or log of the user's is in the jail. Scenarios approve in chat, and on a busy machine take their time.
	for key, value := range map[string]any{
		"classifier.endpoint": "", "classifier.api_key_env": "", "classifier.check_task": "grey",
		"audit.dir": "~/" + fixtures.Audit, "approval.channel": "chat", "approval.ttl_s": int64(3600),
	} {
		if own := lookup(user, key); own != nil && own != value {
			set(key, value)
		}
	}
	return overlay
}

func lookup(t Table, key string) any {
	name, rest, nested := strings.Cut(key, ".")
	if !nested {
		return t[name]
	}
	inner, _ := t[name].(Table)
	return lookup(inner, rest)
}

// lay copies overlay's values into base, and lists their keys.
func lay(base, overlay Table, prefix string) []string {
	var keys []string
	for name, value := range overlay {
		inner, nested := value.(Table)
		if !nested {
			base[name], keys = value, append(keys, prefix+name)
			continue
		}
		if _, ok := base[name].(Table); !ok {
			base[name] = Table{}
		}
		keys = append(keys, lay(base[name].(Table), inner, prefix+name+".")...)
	}
	return keys
}
