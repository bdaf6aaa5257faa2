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
