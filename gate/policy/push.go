package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Git says what may leave a repository unasked.
type Git struct {
	// Push holds globs for the names that branches have on the remote.
	Push []string
}

// AllowsPush reports whether a plain push to a remote's branch needs nobody.
func (g Git) AllowsPush(branch string) bool {
	return slices.ContainsFunc(g.Push, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, branch) })
}

func cleanBranch(entry string) (string, error) {
	pattern := strings.TrimPrefix(entry, "refs/heads/")
	if !doublestar.ValidatePattern(pattern) || strings.ContainsAny(pattern, " \t\\:~") || strings.Trim(pattern, "/+!^") != pattern ||
		pattern == "" || strings.HasPrefix(pattern, "refs/") {
		return "", fmt.Errorf("holds %q, which is not a branch or a glob such as agent/*", entry)
	}
	if rest, ok := strings.CutPrefix(pattern, "origin/"); ok {
		return "", respell(entry, "a branch is named without its remote", rest)
	}
	return pattern, nil
}
