package fakeagy

import (
	"fmt"
	"slices"

	"agy-auto/internal/agy"
)

// Profile is a version of agy that the host can act as.
type Profile string

// The profiles, oldest first.
const (
	Legacy  Profile = "1.1.27" // old tool names; ignores overwrite
	Old     Profile = "1.2.6"  // old tool names
	Current Profile = "1.5.17" // renamed file tools, cwd in the payload, auto_approve
)

// The first profile to show each behaviour.
const (
	honoursOverwrite    = Old
	sendsTypedArgs      = Old
	namesFullTranscript = Old
	renamedTools        = Current
	richPayload         = Current
	knowsAutoApprove    = Current
	printHasWorkspace   = Current
	marksParentPrompts  = Current
)

// Profiles lists every profile, oldest first.
func Profiles() []Profile { return []Profile{Legacy, Old, Current} }

// ParseProfile accepts a profile's version, or "current".
func ParseProfile(name string) (Profile, error) {
	if name == "current" {
		return Current, nil
	}
	if !slices.Contains(Profiles(), Profile(name)) {
		return "", fmt.Errorf("no profile for agy %q: choose from %v", name, Profiles())
	}
	return Profile(name), nil
}

// Name is "current" for the newest profile, and the version of any other.
func (p Profile) Name() string {
	if p == Current {
		return "current"
	}
	return string(p)
}

// ProfileOf returns the profile that is most like a release of agy.
func ProfileOf(version agy.Version) Profile {
	switch {
	case version.HonoursAutoApprove():
		return Current
	case version.HonoursOverwrite():
		return Old
	}
	return Legacy
}

func (p Profile) since(first Profile) bool {
	return slices.Index(Profiles(), p) >= slices.Index(Profiles(), first)
}
