package text

import (
	"fmt"
	"strings"
)

// TOMLString writes s as a TOML string. Go's %q does not: TOML lacks its \x, \a and \v.
func TOMLString(s string) string {
	var out strings.Builder
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			out.WriteString(`\` + string(r))
		case r < ' ' || r == 0x7f:
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteRune(r)
		}
	}
	return `"` + out.String() + `"`
}

// TOMLList writes the line of TOML that sets a list of strings.
func TOMLList(key string, values ...string) string {
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = TOMLString(value)
	}
	return key + " = [" + strings.Join(quoted, ", ") + "]"
}
