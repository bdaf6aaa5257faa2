package fspath

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Fold returns one spelling for all the names that macOS's APFS takes for the same file. It ignores
// letter case in full (ß is ss, and a ligature is its letters) and how accents are encoded. ASCII folds to lower case.
func Fold(name string) string {
	lower := true
	for i := range len(name) {
		c := name[i]
		if c >= utf8.RuneSelf {
			return norm.NFC.String(foldCase(norm.NFD.String(name)))
		}
		lower = lower && (c < 'A' || c > 'Z')
	}
	if lower {
		return name
	}
	return strings.ToLower(name)
}

// ligatures fold to the letters that they decompose to.
const ligatures = "ŉևẚﬀﬁﬂﬃﬄﬅﬆﬓﬔﬕﬖﬗ"

// foldCase is Unicode's full case folding of decomposed text. A test holds it to golang.org/x/text/cases,
// which the gate does not link: that package's start-up would add 0.2 ms to every call.
func foldCase(name string) string {
	var folded strings.Builder
	for _, r := range name {
		switch {
		case r == 'ß' || r == 'ẞ':
			folded.WriteString("ss")
		case strings.ContainsRune(ligatures, r):
			folded.WriteString(foldCase(norm.NFKD.String(string(r))))
		case r == 'ı': // its capital is I, but it is not i
			folded.WriteRune(r)
		default:
			folded.WriteRune(unicode.ToLower(unicode.ToUpper(r)))
		}
	}
	return folded.String()
}
