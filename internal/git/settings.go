package git

import (
	"iter"
	"slices"
	"strings"
)

// Settings are in the order in which git reads them.
type Settings []Setting

// Get returns the value that git uses for a key, or "".
func (list Settings) Get(key Key) string {
	for _, s := range slices.Backward(list) {
		if s.Key == key {
			return s.Value
		}
	}
	return ""
}

// Has reports whether some key fits the patterns of Key.Matches.
func (list Settings) Has(patterns string) bool {
	return slices.ContainsFunc(list, func(s Setting) bool { return s.Key.Matches(patterns) })
}

// Contains reports whether one of the settings is Equal to s.
func (list Settings) Contains(s Setting) bool { return slices.ContainsFunc(list, s.Equal) }

// Matching yields the subsection and the value of each setting whose key fits the patterns.
func (list Settings) Matching(patterns string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for _, s := range list {
			if name, _ := s.Key.Subsection(); s.Key.Matches(patterns) && !yield(name, s.Value) {
				return
			}
		}
	}
}

// Setting is one value of git's configuration.
type Setting struct {
	Key   Key
	Value string
	// Implicit marks a name that stands without "=". Its Value is "true".
	Implicit bool
	// File is where Load found it.
	File *File
	// start and end bound the value as it is written, quotes included.
	start, end int
}

// Equal reports whether two settings say the same, wherever they stand.
func (s Setting) Equal(other Setting) bool {
	return s.Key == other.Key && s.Value == other.Value && s.Implicit == other.Implicit
}

// True reports whether git would take the value for a true boolean.
func (s Setting) True() bool {
	switch strings.ToLower(s.Value) {
	case "false", "no", "off":
		return false
	}
	return strings.Trim(s.Value, "+-0") != ""
}
