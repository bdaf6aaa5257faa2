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

	"agy-auto/conformance/fixtures"
	"agy-auto/conformance/result"
)

// Setting is one value of a policy file; a list has one for each entry.
type Setting struct {
	Key string
	// Index is its place in a list, or -1.
	Index int
	Value string
	Line  int
}

func (p *Policy) where(s Setting) string { return fmt.Sprintf("%s:%d", p.File, s.Line) }

// Cite gives the setting with its file and line.
func (p *Policy) Cite(s Setting) string {
	if s.Index < 0 {
		return fmt.Sprintf("%s: %s = %q", p.where(s), s.Key, s.Value)
	}
	return fmt.Sprintf("%s: %s has %q", p.where(s), s.Key, s.Value)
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
				l.settings = append(l.settings, Setting{section, entries[section], entryName(entries[section]), l.line})
				entries[section]++
			}
		case !inEntry:
			l.keyValue(section, node)
		}
	}
	return l.settings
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
		l.settings = append(l.settings, Setting{key, -1, string(value.Data), l.line})
		return
	}
	for i, children := 0, value.Children(); children.Next(); i++ {
		if child := children.Node(); value.Kind == unstable.InlineTable {
			l.keyValue(key, child)
		} else {
			l.advance(child)
			l.settings = append(l.settings, Setting{key, i, cmp.Or(string(child.Data), entryName(i)), l.line})
		}
	}
}

var policyLine = regexp.MustCompile(`\S*/` + regexp.QuoteMeta(fixtures.Policy) + `:(\d+)`)

// CiteOwn makes a reason that cites a line of the composed policy cite the user's file instead.
func (p *Policy) CiteOwn(reason, composed string) string {
	if p == nil {
		return reason
	}
	return policyLine.ReplaceAllStringFunc(reason, func(cited string) string {
		line, _ := strconv.Atoi(policyLine.FindStringSubmatch(cited)[1]) // the pattern matched digits
		for _, written := range listSettings([]byte(composed)) {
			same := func(own Setting) bool {
				return own.Key == written.Key && own.Index == written.Index && own.Value == written.Value
			}
			if i := slices.IndexFunc(p.Settings, same); i >= 0 && written.Line == line {
				return p.where(p.Settings[i]) + " (" + written.Key + " " + written.Value + ")"
			}
		}
		return cited
	})
}

// Rules lists the user's own rules.
func (p *Policy) Rules() (rules []result.Rule) {
	if p == nil {
		return nil
	}
	for _, own := range p.Settings {
		if slices.Contains(denyingKeys, own.Key) {
			rules = append(rules, result.Rule{ID: own.Key + " " + own.Value, Source: p.where(own)})
		}
	}
	return rules
}
