package fspath

import "strings"

// GlobCharacters are those that make a pattern more than a plain path.
const GlobCharacters = `*?[{\`

// IsGlob reports whether a pattern is more than a plain path.
func IsGlob(pattern string) bool { return strings.ContainsAny(pattern, GlobCharacters) }

// Literal returns the pattern that matches just this path.
func Literal(p string) string {
	var out strings.Builder
	for i := range len(p) {
		if strings.IndexByte(GlobCharacters+"]}", p[i]) >= 0 {
			out.WriteByte('\\')
		}
		out.WriteByte(p[i])
	}
	return out.String()
}
