package agy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Version is a release of agy. The zero value is an unknown one, which honours nothing.
type Version [3]int

// ParseVersion reads "1.5.2", or the output of agy --version in either of its forms.
func ParseVersion(text string) (Version, error) {
	for word := range strings.FieldsSeq(text) {
		release, _, _ := strings.Cut(strings.TrimPrefix(word, "v"), "-")
		if v, ok := parseNumbers(strings.Split(release, ".")); ok {
			return v, nil
		}
	}
	return Version{}, fmt.Errorf("no version such as 1.5.17 in %q", text)
}

func parseNumbers(parts []string) (v Version, ok bool) {
	if len(parts) < 2 || len(parts) > len(v) {
		return v, false
	}
	for i, part := range parts {
		n, err := strconv.Atoi(part)
		if err != nil {
			return v, false
		}
		v[i] = n
	}
	return v, true
}

func (v Version) String() string { return fmt.Sprintf("%d.%d.%d", v[0], v[1], v[2]) }

// AtLeast reports whether v is other or later.
func (v Version) AtLeast(other Version) bool { return slices.Compare(v[:], other[:]) >= 0 }

// HonoursOverwrite reports whether a hook can rewrite a call's arguments.
func (v Version) HonoursOverwrite() bool { return v.AtLeast(Version{1, 2, 6}) }

// HonoursAutoApprove reports whether a hook can grant a call.
func (v Version) HonoursAutoApprove() bool { return v.AtLeast(Version{1, 4, 8}) }

// HonoursAllOf reports whether a hook can do all in this release that it can in the other.
func (v Version) HonoursAllOf(other Version) bool {
	rewrites := v.HonoursOverwrite() || !other.HonoursOverwrite()
	grants := v.HonoursAutoApprove() || !other.HonoursAutoApprove()
	return rewrites && grants
}

// ListsHooks reports whether Hooks works. An older agy takes /hooks for a prompt.
func (v Version) ListsHooks() bool { return v.AtLeast(Version{1, 1, 12}) }

// ListsPluginHooks reports whether Hooks includes those of plugins.
func (v Version) ListsPluginHooks() bool { return v.AtLeast(Version{1, 2, 3}) }
