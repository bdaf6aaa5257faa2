package programs

import (
	"strings"

	"agy-auto/internal/text"
)

// splitString turns the text of env -S into shell text for the same words. Text that env refuses is read all the same.
func splitString(c *call, split string) string {
	var line strings.Builder
	var quote byte
	inWord := false
	add := func(part string) { line.WriteString(part); inWord = true }
	separate := func() { line.WriteByte(' '); inWord = false }
	for s := (&scanner{text: split}); !s.done(); {
		switch b := s.next(); {
		case quote == 0 && strings.IndexByte(" \t\n\v\f\r", b) >= 0, quote == 0 && b == '\\' && s.accept("_"):
			separate()
		case !inWord && b == '#', quote == 0 && b == '\\' && s.accept("c"):
			return line.String()
		case b == quote, quote == 0 && (b == '\'' || b == '"'):
			quote ^= b
			add("''")
		case b == '\\' && (quote != '\'' || s.peek() == '\\' || s.peek() == '\''):
			b = s.next()
			if i := strings.IndexByte("_tnvfr", b); i >= 0 {
				b = " \t\n\v\f\r"[i]
			}
			add(text.SingleQuote(string([]byte{b})))
		case b == '$' && quote != '\'' && s.accept("{"):
			name := s.span(nameBytes)
			s.accept("}")
			// A value is never split, but a variable that is not set makes no word.
			if _, set := c.sh.Getenv(name); set || quote != 0 {
				add(`"${` + name + `}"`)
			} else {
				line.WriteString("${" + name + "}")
				inWord = inWord || name == Computed
			}
		default:
			start := s.pos - 1
			s.until(" \t\n\v\f\r\\'\"$")
			add(text.SingleQuote(split[start:s.pos]))
		}
	}
	return line.String()
}
