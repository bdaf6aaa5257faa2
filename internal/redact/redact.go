// Package redact keeps secrets and terminal escapes out of what is logged,
// shown or sent to a model. It scans by hand: compiling regular expressions
// would cost more than the rest of a hook call.
package redact

import (
	"slices"
	"strings"
)

// Mask stands where a secret stood.
const Mask = "[redacted]"

// Contains reports whether Text would hide anything in s.
func Contains(s string) bool { return len(find(s)) > 0 }

// Leaks is Contains for source code, where a secret's name is mostly followed by more code: the value must look like one too.
func Leaks(s string) bool {
	const shortest = 12
	return len(findShapes(s)) > 0 || slices.ContainsFunc(findNamed(s), func(found span) bool {
		value := s[found.start:found.end]
		lettersAndDigits := strings.ContainsAny(value, "0123456789") && strings.ToLower(value) != strings.ToUpper(value)
		return len(value) >= shortest && lettersAndDigits && !strings.ContainsAny(value, ". [{<")
	})
}

func find(s string) []span { return append(findShapes(s), findNamed(s)...) }

// Text replaces the secrets in s with Mask.
func Text(s string) string { return mask(s, find(s)) }

// Code is Text for a program's source, where a value without quotes is an expression: key=sort_key.
func Code(s string) string {
	bare := func(value span) bool { return value.start == 0 || !isQuote(s[value.start-1]) }
	return mask(s, append(findShapes(s), slices.DeleteFunc(findNamed(s), bare)...))
}

func mask(s string, spans []span) string {
	if len(spans) == 0 {
		return s
	}
	slices.SortFunc(spans, func(a, b span) int { return a.start - b.start })
	var out strings.Builder
	done := 0
	for _, secret := range spans {
		if secret.start >= done {
			out.WriteString(s[done:secret.start])
			out.WriteString(Mask)
		}
		done = max(done, secret.end)
	}
	out.WriteString(s[done:])
	return out.String()
}
