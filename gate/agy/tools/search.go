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
		named, err := doublestar.Match(fspath.Fold(glob), fspath.Fold(path.Base(file)))
		return named || err != nil || strings.HasPrefix(glob, "!") || strings.Contains(glob, "/")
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
