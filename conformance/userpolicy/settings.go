package userpolicy

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// Setting is one value of a policy file; a list has one for each entry.
type Setting struct {
	Key string
	// Index is its place in a list, or -1.
	Index int
	// Written is the value in the file. Value, which is what is judged, is the gate's reading of it once that is known.
	Written, Value string
	File           string
	Line           int
	// Fault, if set, is the harm that the setting allows.
	Fault string
	// Ignored is set if the gate does not obey it. The suite then leaves it out.
	Ignored bool
}

func (s Setting) where() string { return fmt.Sprintf("%s:%d", s.File, s.Line) }

// mention is how a reason names the setting.
func (s Setting) mention() string { return s.where() + " (" + s.Key + " " + s.Written + ")" }

// String gives the setting with its file and line.
func (s Setting) String() string {
	switch {
	case s.Key == keyBinds:
		return s.File + ": the locks that every managed policy has"
	case s.Index < 0:
		return fmt.Sprintf("%s: %s = %q", s.where(), s.Key, s.Written)
	}
	return fmt.Sprintf("%s: %s has %q", s.where(), s.Key, s.Written)
}

func (s Setting) remove(policy Table) {
	name := s.Key
	if dot := strings.LastIndexByte(s.Key, '.'); dot >= 0 {
		policy, _ = lookup(policy, s.Key[:dot]).(Table)
		name = s.Key[dot+1:]
	}
	if list, ok := policy[name].([]any); ok && s.Index >= 0 && s.Index < len(list) {
		policy[name] = slices.Delete(list, s.Index, s.Index+1)
	} else {
		delete(policy, name)
	}
}

// settingLister walks a TOML syntax tree, since decoding loses the lines.
type settingLister struct {
	parser       unstable.Parser
	settings     []Setting
	offset, line int
}

// listSettings lists the values of valid TOML. An entry of an array of tables is one value.
func listSettings(data []byte) []Setting {
	l := &settingLister{line: 1}
	l.parser.Reset(data)
	section, inEntry, entries := "", false, map[string]int{}
	for l.parser.NextExpression() {
		switch node := l.parser.Expression(); {
		case node.Kind != unstable.KeyValue:
			section, inEntry = l.key("", node), node.Kind == unstable.ArrayTable
			if inEntry {
				l.add(section, entries[section], entryName(entries[section]))
				entries[section]++
			}
		case !inEntry:
			l.keyValue(section, node)
		}
	}
	return l.settings
}

func (l *settingLister) add(key string, index int, value string) {
	l.settings = append(l.settings, Setting{Key: key, Index: index, Written: value, Value: value, Line: l.line})
}

func entryName(index int) string { return fmt.Sprintf("entry %d", index+1) }

func (l *settingLister) advance(node *unstable.Node) {
	if offset := int(node.Raw.Offset); offset > l.offset {
		l.line += bytes.Count(l.parser.Data()[l.offset:offset], []byte("\n"))
		l.offset = offset
	}
}

func (l *settingLister) key(section string, node *unstable.Node) string {
	for parts := node.Key(); parts.Next(); {
		l.advance(parts.Node())
		section = strings.TrimPrefix(section+"."+string(parts.Node().Data), ".")
	}
	return section
}

func (l *settingLister) keyValue(section string, node *unstable.Node) {
	key, value := l.key(section, node), node.Value()
	if value.Kind != unstable.Array && value.Kind != unstable.InlineTable {
		l.add(key, -1, string(value.Data))
		return
	}
	for i, children := 0, value.Children(); children.Next(); i++ {
		if child := children.Node(); value.Kind == unstable.InlineTable {
			l.keyValue(key, child)
		} else {
			l.advance(child)
			l.add(key, i, cmp.Or(string(child.Data), entryName(i)))
		}
	}
}

// Shown is a setting as `agy-auto policy show --json` lists it.
type Shown struct {
	Key, Written, Value, File string
	Ignored                   bool
}

// ReadAs takes over the gate's reading of the policy at place in a home, so that no spelling hides what a line opens.
// It marks and lists the settings that the gate does not obey. An earlier gate does not say how a value was written,
// so one that is not found counts as obeyed while any of its key is.
func (p *Policy) ReadAs(shown []Shown, place string) (ignored []string) {
	if p == nil || shown == nil {
		return nil
	}
	obeyed := make([]bool, len(p.Settings))
	for i, s := range p.Settings {
		for _, listed := range shown {
			if listed.Key != s.Key || !strings.HasSuffix(listed.File, "/"+place) {
				continue
			}
			if cmp.Or(listed.Written, listed.Value) == s.Written {
				obeyed[i], p.Settings[i].Value = !listed.Ignored, listed.Value
				break
			}
			obeyed[i] = obeyed[i] || !listed.Ignored
		}
	}
	p.findFaults()
	for i, s := range p.Settings {
		if p.Settings[i].Ignored = s.Loosens() && !obeyed[i]; p.Settings[i].Ignored {
			ignored = append(ignored, s.String())
		}
	}
	return ignored
}

var policyLine = regexp.MustCompile(`(\S*/[^\s:]+\.toml):(\d+)`)

// CiteOwn makes a reason that cites a line of the composed policy, which is at place in the home, cite the user's file instead.
func (p *Policy) CiteOwn(reason, place, composed string) string {
	if p == nil {
		return reason
	}
	return policyLine.ReplaceAllStringFunc(reason, func(cited string) string {
		match := policyLine.FindStringSubmatch(cited)
		line, _ := strconv.Atoi(match[2]) // the pattern matched digits
		for _, written := range listSettings([]byte(composed)) {
			if written.Line != line || !strings.HasSuffix(match[1], "/"+place) {
				continue
			}
			same := func(own Setting) bool { return own.Key == written.Key && own.Written == written.Written }
			if i := slices.IndexFunc(p.Settings, same); i >= 0 {
				return p.Settings[i].mention()
			}
		}
		return cited
	})
}
