package tools

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"agy-auto/gate/agy/hook"
	"agy-auto/internal/fspath"
)

// Search is a query of agy's own search tool. No jail holds that tool, so the
// gate tries the query on the credential files that it would reach.
type Search struct {
	query      string
	regex      bool
	ignoreCase bool
	includes   []string
}

func newSearch(args hook.Object) *Search {
	return &Search{args.Required("Query"), args.Bool("IsRegex"), args.Bool("CaseInsensitive"), args.Texts("Includes")}
}

// Reaches reports whether the search may open file. Exclusions are not trusted:
// nothing says that agy reads them as such.
func (s *Search) Reaches(file string) bool {
	return len(s.includes) == 0 || slices.ContainsFunc(s.includes, func(glob string) bool {
		// ripgrep reads a glob as a line of .gitignore: it trims the end, and a blank line or a comment filters nothing.
		if glob = strings.TrimSpace(glob); glob == "" || glob[0] == '#' || glob[0] == '!' || strings.Contains(glob, "/") {
			return true
		}
		// Both spellings are tried: folded, a letter matches more names, but a class such as "[^E]" matches fewer.
		name := path.Base(file)
		exact, err := doublestar.Match(glob, name)
		folded, foldedErr := doublestar.Match(fspath.Fold(glob), fspath.Fold(name))
		return exact || folded || err != nil || foldedErr != nil
	})
}

// Matches reports whether the search would print a line of text. A query that
// the gate cannot read is taken to match.
func (s *Search) Matches(text string) bool {
	expression := s.query
	if !s.regex {
		expression = regexp.QuoteMeta(expression)
	}
	if s.ignoreCase || s.query == strings.ToLower(s.query) {
		expression = "(?i)" + expression // ripgrep's smart case
	}
	query, err := regexp.Compile("(?m)" + expression)
	return err != nil || query.MatchString(text) || query.MatchString(strings.ReplaceAll(text, "\r", ""))
}
