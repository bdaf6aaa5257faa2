package redact

import (
	"slices"
	"strings"
)

// secretSigns mark the lines of a git configuration that are worth searching.
var secretSigns = []string{"://", "pass", "token", "secret", "apikey", "oauth"}

// GitConfig is Text for a git configuration file, which holds a token after a
// clone from a URL with a password, or a checkout in CI. It leaves alone the
// names of branches and signing keys, which may look like secrets too.
func GitConfig(config string) string {
	var shown strings.Builder
	for line := range strings.Lines(config) {
		lower := strings.ToLower(line)
		name, value, _ := strings.Cut(line, "=")
		switch key := strings.ToLower(strings.TrimSpace(name)); {
		case (key == "extraheader" || key == "smtppass") && strings.TrimSpace(value) != "":
			line = name + "= " + Mask + line[len(strings.TrimRight(line, "\r\n")):]
		case slices.ContainsFunc(secretSigns, func(sign string) bool { return strings.Contains(lower, sign) }):
			line = mask(line, append(find(line), tokenUsers(line)...))
		}
		shown.WriteString(line)
	}
	return shown.String()
}

// tokenUsers finds the tokens that stand in a URL as its user's name, where forges accept them too.
func tokenUsers(s string) (found []span) {
	for w := range words(s) {
		word := s[w.start:w.end]
		random := len(word) >= shortestToken && strings.ContainsAny(word, "0123456789") && !strings.ContainsAny(word, ".-")
		if random && strings.HasSuffix(s[:w.start], "://") && strings.Contains(s[w.end:until(s, w.end, "/ \t\r\n'\"")], "@") {
			found = append(found, w)
		}
	}
	return found
}
