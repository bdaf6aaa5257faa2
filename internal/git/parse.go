package git

import (
	"fmt"
	"strings"

	"agy-auto/internal/fspath"
)

// SyntaxError is the line at which git would give up on a file, or might read it otherwise than Parse.
type SyntaxError struct{ Line int }

func (e *SyntaxError) Error() string { return fmt.Sprintf("bad git configuration in line %d", e.Line) }

// Parse reads the syntax of git-config(1), as git does. With an error, it returns the settings before it.
// Blanks between words stay as they are written; git before 2.45 made a space of each.
func Parse(text string) (settings Settings, err error) {
	p := parser{text: text, pos: len(text) - len(strings.TrimPrefix(text, "\ufeff"))}
	for prefix := ""; p.pos < len(text); {
		ok, start := true, p.pos
		switch c := p.next(); {
		case isSpace(c):
		case c == '#' || c == ';':
			p.skipLine()
		case c == '[':
			prefix, ok = p.header()
		case isLetter(c):
			var s Setting
			if s, ok = p.setting(prefix, start); ok {
				settings = append(settings, s)
			}
		default:
			ok = false
		}
		if !ok {
			return settings, &SyntaxError{Line: 1 + strings.Count(text[:start], "\n")}
		}
	}
	return settings, nil
}

type parser struct {
	text string
	pos  int
}

// next returns a newline for CRLF, and at the end of the text.
func (p *parser) next() byte {
	if p.pos == len(p.text) {
		return '\n'
	}
	if strings.HasPrefix(p.text[p.pos:], "\r\n") {
		p.pos++
	}
	p.pos++
	return p.text[p.pos-1]
}

func (p *parser) skipLine() {
	for c := p.next(); c != '\n'; {
		c = p.next()
	}
}

// name returns, in lower case, the name that starts at start. others are the bytes that it may hold beside letters and digits.
func (p *parser) name(start int, others string) string {
	for p.pos < len(p.text) {
		if c := p.text[p.pos]; !isLetter(c) && (c < '0' || c > '9') && strings.IndexByte(others, c) < 0 {
			break
		}
		p.pos++
	}
	return strings.ToLower(p.text[start:p.pos])
}

// header reads the rest of [section], [section.subsection] or [section "subsection"], and returns how its keys start.
func (p *parser) header() (prefix string, ok bool) {
	section, c := p.name(p.pos, "-."), p.next()
	if c == ']' || !isBlank(c) {
		return section + ".", c == ']' && section != ""
	}
	for isBlank(c) {
		c = p.next()
	}
	if c != '"' {
		return "", false
	}
	var subsection []byte
	for c = p.next(); c != '"'; c = p.next() {
		if c == '\\' {
			c = p.next()
		}
		// git ends a key at a NUL, so that [core "pager\0"] would set core.pager.
		if c == '\n' || c == 0 {
			return "", false
		}
		subsection = append(subsection, c)
	}
	return section + "." + string(subsection) + ".", p.next() == ']'
}

func (p *parser) setting(prefix string, start int) (s Setting, ok bool) {
	s.Key = Key(prefix + p.name(start, "-"))
	c := p.next()
	for c == ' ' || c == '\t' {
		c = p.next()
	}
	if c != '=' {
		s.Value, s.Implicit = "true", true
		return s, c == '\n'
	}
	return s, p.value(&s)
}

// value reads up to the end of the line, or of the last one that continues it.
func (p *parser) value(s *Setting) (ok bool) {
	var buffer [128]byte
	value, kept, quoted := buffer[:0], 0, false // kept leaves out blanks at the end
	s.start, s.end = p.pos, p.pos
	for {
		switch c := p.next(); {
		case c == 0:
			return false
		case c == '\n' || !quoted && (c == '#' || c == ';'):
			if s.Value = string(value[:kept]); c != '\n' {
				p.skipLine()
			}
			return !quoted
		case isBlank(c) && !quoted:
			if len(value) > 0 {
				value = append(value, c)
			}
			continue
		case c == '"':
			quoted = !quoted
		case c == '\\':
			c = p.next()
			if i := strings.IndexByte(`ntb"\`, c); i >= 0 {
				value = append(value, "\n\t\b\"\\"[i])
			} else if c != '\n' {
				return false
			}
		default:
			value = append(value, c)
		}
		kept, s.end = len(value), p.pos
	}
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isBlank(c byte) bool  { return c == ' ' || c == '\t' || c == '\r' }
func isSpace(c byte) bool  { return isBlank(c) || c == '\n' }

// Format writes settings as a configuration file. Each key must have a section.
func Format(settings []Setting) string {
	var text strings.Builder
	last := ""
	for _, s := range settings {
		header := "[" + s.Key.Section() + "]\n"
		if subsection, ok := s.Key.Subsection(); ok {
			header = "[" + s.Key.Section() + ` "` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(subsection) + "\"]\n"
		}
		if header != last {
			text.WriteString(header)
		}
		last = header
		if text.WriteString("\t" + s.Key.Name()); !s.Implicit {
			text.WriteString(" = " + quote(s.Value))
		}
		text.WriteByte('\n')
	}
	return text.String()
}

func quote(value string) string {
	escaped := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\t", `\t`).Replace(value)
	if strings.ContainsAny(value, "#;\r") || strings.Trim(value, " ") != value {
		return `"` + escaped + `"`
	}
	return escaped
}

// ListArguments make git itself print its configuration, for ParseList. Only git knows which conditional includes apply.
var ListArguments = []string{"config", "--list", "--includes", "--show-scope", "--show-origin", "-z"}

// ParseList reads what git, started in dir, prints for ListArguments. Of each setting's File, only
// the Scope and the Path are known, and the Path is empty for one from the command line or the environment.
func ParseList(list, dir string) (settings Settings) {
	for fields := strings.Split(list, "\x00"); len(fields) >= 3; fields = fields[3:] {
		key, value, explicit := strings.Cut(fields[2], "\n")
		if !explicit {
			value = "true"
		}
		file := &File{Scope: Scope(fields[0])}
		if name, ok := strings.CutPrefix(fields[1], "file:"); ok {
			file.Path = fspath.Under(dir, name)
		}
		settings = append(settings, Setting{Key: Key(key), Value: value, Implicit: !explicit, File: file})
	}
	return settings
}
