package text

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the candidate that word most resembles.
func Nearest(word string, candidates []string) string {
	word = strings.ToLower(word[:min(len(word), 100)])
	nearest, least := "", -1
	for _, candidate := range candidates {
		if d := levenshtein.ComputeDistance(word, candidate); least < 0 || d < least {
			nearest, least = candidate, d
		}
	}
	return nearest
}
