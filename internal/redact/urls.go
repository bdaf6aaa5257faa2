package redact

import "strings"

// Addresses is Text, and also masks the tokens that stand in a URL as its user's name, where forges accept them too.
func Addresses(s string) string {
	found := find(s)
	for w := range words(s) {
		word := s[w.start:w.end]
		random := len(word) >= shortestToken && strings.ContainsAny(word, "0123456789") && !strings.ContainsAny(word, ".-")
		if random && strings.HasSuffix(s[:w.start], "://") && strings.Contains(s[w.end:until(s, w.end, "/ \t\r\n'\"")], "@") {
			found = append(found, w)
		}
	}
	return mask(s, found)
}

// Logins overwrites the login in each URL, but for a plain ssh user.
// The text keeps its length, so that a binary file keeps its structure.
func Logins(text string) string {
	masked := []byte(text)
	for start := 0; ; {
		i := strings.Index(text[start:], "://")
		if i < 0 {
			return string(masked)
		}
		scheme := text[:start+i]
		start += i + len("://")
		end := strings.IndexFunc(text[start:], func(r rune) bool { return r <= ' ' || r == '/' || r == '"' })
		if end < 0 {
			end = len(text) - start
		}
		login := strings.LastIndexByte(text[start:start+end], '@')
		if login > 0 && (!strings.HasSuffix(scheme, "ssh") || strings.Contains(text[start:start+login], ":")) {
			copy(masked[start:], strings.Repeat("x", login))
		}
	}
}
