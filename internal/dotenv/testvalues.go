package dotenv

import (
	"net/url"
	"slices"
	"strings"
)

// placeholders are the words that people put where a test needs a secret.
var placeholders = []string{
	"test", "testing", "secret", "password", "key", "token", "jwt", "api", "dummy", "fake", "example", "changeme", "postgres", "root",
}

// TestValues returns the assignments of a committed file of test settings that hold no secret, to serve as its template.
func TestValues(data []byte) (template []byte) {
	entries, _ := parse(decode(data))
	for _, e := range entries {
		line := []byte(e.key + "=" + e.quote + e.value + e.quote + "\n")
		if !e.doubtful && (isPlaceholder(e.value) || !LooksSecret(line) && LooksMadeUp(line)) {
			template = append(template, line...)
		}
	}
	return template
}

// isPlaceholder holds for test-secret, and for a local URL with such a password.
func isPlaceholder(value string) bool {
	if u, err := url.Parse(value); err == nil && u.User != nil {
		if value, _ = u.User.Password(); value == "" {
			return false
		}
		if u.User = url.User(u.User.Username()); !isLocalURL(u.String()) {
			return false
		}
	}
	words := strings.FieldsFunc(strings.ToLower(value), func(r rune) bool { return r == '-' || r == '_' })
	return !slices.ContainsFunc(words, func(word string) bool { return !slices.Contains(placeholders, word) })
}
