package shell

import (
	"maps"
	"slices"
	"strings"
)

// inert reports whether exporting a variable cannot make a program load code
// or use other files. Too many variables can for a list of those to be safe.
func inert(b *binding) bool {
	v := b.value
	switch b.name {
	case "LANG", "LANGUAGE", "TZ", "TERM":
		return !v.Unknown && !climbs(v.Text) && !strings.HasPrefix(strings.TrimPrefix(v.Text, ":"), "/")
	case "CI", "DEBUG", "NODE_ENV", "NO_COLOR", "FORCE_COLOR", "CLICOLOR", "CLICOLOR_FORCE", "COLUMNS", "LINES", "PWD", "OLDPWD", "IFS", "_",
		"GIT_TERMINAL_PROMPT", "GIT_OPTIONAL_LOCKS", "GIT_MERGE_AUTOEDIT", "GH_PROMPT_DISABLED", "GH_NO_UPDATE_NOTIFIER", "GH_FORCE_TTY",
		machineVariable:
		return true
	case "PAGER", "GIT_PAGER", "GH_PAGER", "MANPAGER", "EDITOR", "VISUAL", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR":
		return v.is("", "cat", "true", ":")
	}
	for _, prefix := range [...]string{"LC_", "GIT_AUTHOR_", "GIT_COMMITTER_"} {
		if strings.HasPrefix(b.name, prefix) {
			return b.name[0] == 'G' || !v.Unknown && !strings.Contains(v.Text, "/")
		}
	}
	// Programs read upper-case names, and a few such as http_proxy.
	return !strings.ContainsFunc(b.name, func(r rune) bool { return r < 'a' && (r < '0' || r > '9') })
}

// checkExports looks at what the line has exported to a program.
func checkExports(c command, program string) {
	for _, b := range c.st.exports() {
		if !inert(b) && (!b.unset || b.name == "PATH" || b.name == "HOME") {
			c.unsure(program + " with " + b.name + " set")
			return
		}
	}
}

// checkLeftovers looks at what a line leaves in a shell that runs later lines,
// which are analysed without it. Jailed, the line leaves nothing.
func checkLeftovers(f frame, end states) {
	for _, st := range end {
		if len(st.params) > 1 {
			f.unsure("arguments, which later commands would inherit")
		}
		for _, name := range slices.Sorted(maps.Keys(st.bindings)) {
			if !inert(st.bindings[name]) {
				f.unsure(name + ", which later commands would inherit")
			}
		}
	}
}
