package registry

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"agy-auto/internal/redact"
)

// setting is one value of a configuration file. Its key holds the names of the sections that lead to it.
type setting struct {
	key   []string
	value string
}

func (s setting) name() string { return s.key[len(s.key)-1] }

// document is a file's settings, and its text without secrets. That text is written anew from what was
// understood, so that a comment with an old token, or a line of unknown syntax, never reaches the jail.
type document struct {
	settings []setting
	public   string
	// reduced says that the text lacks a value of the file's, or a part of one. A mere ${NAME} does not count.
	reduced bool
}

// censor returns the value that the jail sees for a setting, and whether it sees the setting at all.
type censor func(setting) (value string, shown bool)

// format reads one syntax.
type format func(text string, c censor) (document, error)

func (d *document) add(s setting, c censor) (value string, shown bool) {
	s.key = slices.Clone(s.key)
	d.settings = append(d.settings, s)
	value, shown = c(s)
	shown = shown && !redact.SecretVariable("", value)
	isVariable := strings.HasPrefix(s.value, "${") && strings.IndexAny(s.value, "}-") == len(s.value)-1
	if changed := !shown || value != s.value; changed && !isVariable {
		d.reduced = true
	}
	return value, shown
}

// get returns the last value of a key.
func (d *document) get(key ...string) string {
	for _, s := range slices.Backward(d.settings) {
		if slices.Equal(s.key, key) {
			return s.value
		}
	}
	return ""
}

// beside returns the value of another name in the section of s.
func (d *document) beside(s setting, name string) string {
	return d.get(append(slices.Clone(s.key[:len(s.key)-1]), name)...)
}

// These formats have a setting to a line.

func npmrc(text string, c censor) (document, error) { return lines{"=", false}.read(text, c), nil }

func yarnrc(text string, c censor) (document, error) { return lines{" ", false}.read(text, c), nil }

func pipConf(text string, c censor) (document, error) { return lines{"=:", true}.read(text, c), nil }

func yaml(text string, c censor) (document, error) { return lines{"", true}.read(text, c), nil }

func properties(text string, c censor) (document, error) {
	text = strings.NewReplacer("\\\r\n", "", "\\\n", "", `\:`, ":", `\=`, "=").Replace(text)
	return lines{"=: ", false}.read(text, c), nil
}

// lines is such a format.
type lines struct {
	// separators may end a name. Without any it is YAML, where a colon and a space do.
	separators string
	// nests says that an indented line belongs to the one above.
	nests bool
}

func (f lines) read(text string, c censor) (d document) {
	type level struct {
		indent int
		name   string
		shown  bool
	}
	var above []level
	for _, line := range strings.FieldsFunc(text, func(c rune) bool { return c == '\n' || c == '\r' }) {
		content := strings.TrimSpace(line)
		if content == "" || strings.ContainsAny(content[:1], "#;!") {
			continue
		}
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		if content[0] == '[' || content == "---" {
			if above = nil; len(content) < 40 && !strings.ContainsAny(content, "=:") {
				d.public += content + "\n"
			}
			continue
		}
		item, isItem := strings.CutPrefix(content, "- ")
		isClosed := func(l level) bool { return !f.nests || l.indent > indent || l.indent == indent && !isItem }
		above = slices.DeleteFunc(above, isClosed)
		var s setting
		for _, l := range above {
			s.key = append(s.key, l.name)
		}
		name, value, named := f.cut(content)
		if named = named && !isItem && (f.separators == "" || len(above) == 0); named {
			s.key = append(s.key, name)
		} else if value = item; len(above) == 0 {
			continue
		}
		s.value = unquote(value)
		public, shown := d.add(s, c)
		// A YAML mapping on one line is not taken apart, so it could hold anything.
		if len(above) > 0 && !above[len(above)-1].shown || strings.HasPrefix(value, "{") {
			shown, d.reduced = false, true
		}
		if named {
			above = append(above, level{indent, name, shown})
		}
		if quoted := strings.Index(value, s.value); shown {
			head := line[:strings.LastIndex(line, value)]
			d.public += head + value[:quoted] + public + value[max(0, quoted-1):quoted] + "\n"
		}
	}
	return d
}

func (f lines) cut(content string) (name, value string, ok bool) {
	i := strings.IndexAny(content, f.separators)
	if f.separators == "" {
		i = strings.Index(content+" ", ": ")
	}
	if i <= 0 {
		return "", "", false
	}
	value = strings.TrimSpace(content[i+1:])
	if strings.HasSuffix(f.separators, ": ") && content[i] == ' ' {
		value = strings.TrimLeft(value, "=: ")
	}
	return unquote(strings.TrimSpace(content[:i])), value, true
}

// unquote returns a value without its quotes, or the comment after it.
func unquote(value string) string {
	if value != "" && (value[0] == '"' || value[0] == '\'') {
		if inside, _, closed := strings.Cut(value[1:], value[:1]); closed {
			return inside
		}
	}
	for _, comment := range []string{" #", " ;"} {
		value, _, _ = strings.Cut(value, comment)
	}
	return strings.TrimSpace(value)
}

func tomlFormat(text string, c censor) (d document, err error) {
	var table map[string]any
	if err := toml.Unmarshal([]byte(text), &table); err != nil {
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := syntax.Position()
			return d, syntaxError(line)
		}
		return d, errors.New("it is not valid TOML")
	}
	d.prune(nil, table, c)
	public, err := toml.Marshal(table)
	d.public = string(public)
	return d, err
}

// syntaxError leaves out the parser's own words, which may quote a secret.
func syntaxError(line int) error { return fmt.Errorf("line %d has a syntax error", line) }

// prune returns what is left of a TOML value, or nil. A table in a list has its index in its key.
func (d *document) prune(key []string, value any, c censor) any {
	switch v := value.(type) {
	case map[string]any:
		had := len(v)
		for _, name := range slices.Sorted(maps.Keys(v)) {
			if v[name] = d.prune(append(key, name), v[name], c); v[name] == nil {
				delete(v, name)
			}
		}
		if had > 0 && len(v) == 0 {
			return nil
		}
	case []any:
		for i, item := range v {
			if _, isTable := item.(map[string]any); isTable {
				v[i] = d.prune(append(key, strconv.Itoa(i)), item, c)
			} else {
				v[i] = d.prune(key, item, c)
			}
		}
		return slices.DeleteFunc(v, func(item any) bool { return item == nil })
	default:
		public, shown := d.add(setting{key, fmt.Sprint(v)}, c)
		if _, isText := v.(string); !shown {
			return nil
		} else if isText {
			return public
		}
	}
	return value
}

// element is a part of Maven's settings, in which attributes say nothing.
type element struct {
	XMLName  xml.Name
	Text     string    `xml:",chardata"`
	Children []element `xml:",any"`
}

func xmlFormat(text string, c censor) (d document, err error) {
	var root element
	decoder := xml.NewDecoder(strings.NewReader(strings.ToValidUTF8(strings.TrimSpace(text), "?")))
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil } // What matters here is ASCII.
	if decoder.Decode(&root) != nil {
		line, _ := decoder.InputPos()
		return d, syntaxError(line)
	}
	if d.public = d.render(nil, root, c); d.public == "" {
		d.public = "<settings/>\n"
	}
	return d, nil
}

// render returns what is left of an element. One that has children has its index in its key, after its name.
func (d *document) render(key []string, e element, c censor) string {
	var inside strings.Builder
	for i, child := range e.Children {
		if below := append(slices.Clip(key), child.XMLName.Local); len(child.Children) > 0 {
			inside.WriteString(d.render(append(below, strconv.Itoa(i)), child, c))
		} else if public, shown := d.add(setting{below, strings.TrimSpace(child.Text)}, c); shown {
			inside.WriteString("<" + child.XMLName.Local + ">")
			_ = xml.EscapeText(&inside, []byte(public)) // A Builder does not fail.
			inside.WriteString("</" + child.XMLName.Local + ">\n")
		}
	}
	if inside.Len() == 0 {
		return ""
	}
	return "<" + e.XMLName.Local + ">\n" + inside.String() + "</" + e.XMLName.Local + ">\n"
}

// script reads Groovy or Kotlin, of which only the URLs are understood. One that may hold a secret is not shown.
func script(text string, _ censor) (d document, err error) {
	for _, word := range strings.FieldsFunc(text, func(c rune) bool { return c == '"' || c == '\'' }) {
		if _, isURL := ParsePlace(word); isURL {
			d.settings = append(d.settings, setting{[]string{"url"}, word})
		}
	}
	lower := strings.ToLower(text)
	d.reduced = redact.Contains(text) || strings.Contains(lower, "credentials") || strings.Contains(lower, "password")
	if !d.reduced {
		d.public = text
	}
	return d, nil
}
