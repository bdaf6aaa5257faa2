package replay

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"agy-auto/internal/fspath"
)

// covering reports whether one entry of a list surely matches all that another does.
type covering func(wide, narrow string) bool

func same(wide, narrow string) bool { return wide == narrow }

func plainPath(pattern string) string {
	return path.Clean(homeSpelling.ReplaceAllLiteralString(pattern, "~"))
}

func samePath(wide, narrow string) bool { return plainPath(wide) == plainPath(narrow) }

func coversPath(wide, narrow string) bool {
	wide, narrow = plainPath(wide), plainPath(narrow)
	if dir, ok := strings.CutSuffix(wide, "/**"); ok && dir != "" {
		wide = dir
	}
	rooted := func(pattern string) bool { return strings.ContainsAny(pattern[:1], "/~") }
	return rooted(wide) == rooted(narrow) && (fspath.Within(narrow, wide) || coversName(wide+"/**", narrow))
}

func coversName(wide, narrow string) bool {
	return !fspath.IsGlob(narrow) && doublestar.MatchUnvalidated(wide, narrow)
}

func coversHost(wide, narrow string) bool {
	wide, narrow = strings.ToLower(wide), strings.ToLower(narrow)
	if !strings.Contains(wide, ":") {
		narrow, _, _ = strings.Cut(narrow, ":")
	}
	parent, wild := strings.CutPrefix(wide, "*")
	return wide == narrow || wild && strings.HasSuffix(narrow, parent)
}

func coversCommand(wide, narrow string) bool {
	some, all := strings.Fields(wide), strings.Fields(narrow)
	return len(some) <= len(all) && slices.Equal(some, all[:len(some)])
}
