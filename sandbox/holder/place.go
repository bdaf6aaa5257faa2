// Package holder keeps a project's jail from one command to the next.
package holder

import (
	"slices"

	"agy-auto/internal/agy"
	"agy-auto/internal/state"
)

// Place is the directory of one lasting jail. Only its Temp is within reach of jailed code.
type Place string

func placesDir(home agy.Home) string { return home.Join(".cache/agy-auto/jails") }

// PlaceOf names the jail that commands share if they have the same projects and the same extra policy file.
// The name is short, since programs make Unix sockets below it.
func PlaceOf(home agy.Home, extraPolicy string, projects []string) Place {
	return Place(placesDir(home) + "/" + state.Key(append(slices.Sorted(slices.Values(projects)), extraPolicy)...)[:12])
}

// Temp is the real directory behind the jail's /tmp, or its TMPDIR where the back end has no private /tmp.
// It need not exist yet. Jailed code writes there, so any link in it may lead anywhere.
func (p Place) Temp() string { return string(p) + "/tmp" }
