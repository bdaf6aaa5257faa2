// Package dotenv makes stand-ins for .env files: the same keys, with none of the values that may be secret.
//
// Loaders disagree about quotes, comments and continued lines, and a library gives only its own reading, or an error.
// So the parser here has one aim: whatever any loader might take for part of a value is never taken for a key.
package dotenv

import (
	"encoding/binary"
	"strings"
	"unicode/utf16"
)

// entry is one assignment.
type entry struct {
	key string
	// value is as written, without the quote around it.
	value, quote string
	exported     bool
	// doubtful says that loaders may disagree about where the value starts or ends.
	doubtful bool
}

// decode returns a file's text with plain line ends.
func decode(data []byte) string {
	text := string(data)
	var order binary.ByteOrder = binary.LittleEndian
	switch {
	case strings.HasPrefix(text, "\xfe\xff"):
		order = binary.BigEndian
		fallthrough
	case strings.HasPrefix(text, "\xff\xfe"):
		units := make([]uint16, len(data)/2)
		_, _ = binary.Decode(data, order, units) // They fit.
		text = string(utf16.Decode(units))
	}
	return strings.ReplaceAll(strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n"), "\r", "\n")
}

type parser struct {
	rest string
	// lost says that an earlier value has no clear end, so that all that follows may belong to it.
	lost bool
	// stray says that the last line was no assignment, and may be part of a value that was pasted without quotes.
	stray bool
}

// parse returns the assignments, and the comments that have a line to themselves.
func parse(text string) (entries []entry, comments []string) {
	for p := (parser{rest: text}); p.rest != ""; {
		start := strings.TrimLeft(p.rest, " \t")
		line := strings.TrimSpace(p.line())
		switch {
		case line == "":
			p.stray = false
		case line[0] == '#':
			if !p.lost && !p.stray {
				comments = append(comments, line)
			}
		default:
			e, ok := p.assignment(start)
			if p.stray = !ok; ok {
				entries = append(entries, e)
			}
		}
	}
	return entries, comments
}

func (p *parser) line() (line string) {
	line, p.rest, _ = strings.Cut(p.rest, "\n")
	return line
}

// assignment reads on from the start of the line that was just taken.
func (p *parser) assignment(start string) (e entry, ok bool) {
	if rest, found := strings.CutPrefix(start, "export"); found && strings.IndexAny(rest, " \t") == 0 {
		start, e.exported = strings.TrimLeft(rest, " \t"), true
	}
	rest := strings.TrimLeft(start, letters+digits+"_.-")
	e.key, rest = start[:len(start)-len(rest)], strings.TrimLeft(rest, " \t")
	usual := isUsualKey(e.key)
	if assigns := strings.HasPrefix(rest, "=") || usual && strings.HasPrefix(rest, ": "); e.key == "" || !assigns {
		p.rest = start
		p.bare() // It may open a block.
		return e, false
	}
	suspect := p.lost || p.stray
	p.rest = strings.TrimLeft(rest[1:], " \t")
	switch first := p.rest[:min(1, len(p.rest))]; {
	case strings.ContainsAny(first, "\"'`"):
		e.value, e.quote, e.doubtful = p.quoted()
	case first == "#" && len(p.rest) < len(rest)-1: // After a space, it starts a comment.
		p.line()
	default:
		e.value, e.doubtful = p.bare()
	}
	e.doubtful = e.doubtful || p.lost
	// The last line of base64 looks like a key without a value.
	if mayBePadding := e.quote == "" && strings.Trim(e.value, "=") == ""; mayBePadding {
		return e, usual && e.value == ""
	}
	return e, usual || !suspect && !looksRandom(e.key)
}

// quoted takes the longest reading, in which a backslash escapes any kind of quote.
func (p *parser) quoted() (value, quote string, doubtful bool) {
	quote = p.rest[:1]
	for i := 1; i < len(p.rest) && !p.lost; i++ {
		switch p.rest[i] {
		case '\\':
			i++
		case quote[0]:
			value, p.rest = p.rest[1:i], p.rest[i+1:]
			after := p.line()
			trimmed := strings.TrimSpace(after)
			doubtful = trimmed != "" && trimmed[0] != '#'
			p.lost = doubtful && (strings.Contains(value, "\n") || strings.Count(after, quote)%2 == 1)
			return value, quote, doubtful
		}
	}
	p.lost = true
	return p.line(), "", true
}

// bare reads a value without quotes. A backslash continues it, and a PEM block runs to its end.
func (p *parser) bare() (value string, doubtful bool) {
	value = p.line()
	line, inBlock := value, false
	for p.rest != "" {
		inBlock = (inBlock || strings.Contains(line, "-----BEGIN")) && !strings.Contains(line, "-----END")
		if !inBlock && !strings.HasSuffix(line, `\`) {
			break
		}
		line, doubtful = p.line(), true
	}
	for _, comment := range []string{" #", "\t#"} {
		value, _, _ = strings.Cut(value, comment)
	}
	value = strings.TrimSpace(value)
	holdsAnother := strings.ContainsAny(value, " \t") && strings.Contains(value, "=")
	return value, doubtful || holdsAnother || strings.ContainsAny(value, "#\"`\\")
}

const (
	lower   = "abcdefghijklmnopqrstuvwxyz"
	upper   = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	letters = lower + upper
	digits  = "0123456789"
)

func only(s, set string) bool { return strings.Trim(s, set) == "" }

// isUsualKey reports whether a key is written like DATABASE_URL or PORT, which no piece of a secret is.
func isUsualKey(key string) bool {
	const longestWord = 12
	if strings.Contains(key, "_") {
		return only(key, upper+digits+"_") && !looksRandom(key)
	}
	return key != "" && only(key, upper) && len(key) <= longestWord
}
