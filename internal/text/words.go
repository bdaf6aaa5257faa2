package text

import (
	"fmt"
	"strings"
)

// Quote writes s as one word that sh, bash and zsh read alike.
func Quote(s string) string {
	plain := func(r rune) bool {
		return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune("/._-", r)
	}
	if strings.HasPrefix(s, "/") && strings.TrimFunc(s, plain) == "" {
		return s
	}
	return SingleQuote(s)
}

// SingleQuote is Quote without its exception for a plain absolute path.
func SingleQuote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

// Among reports whether word is one of the space-separated words.
func Among(words, word string) bool {
	for candidate := range strings.FieldsSeq(words) {
		if candidate == word {
			return true
		}
	}
	return false
}

// Some names the first few of a list.
func Some(list []string) string {
	const most = 3
	if len(list) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(list[:most], ", "), len(list)-most)
	}
	return strings.Join(list, ", ")
}
