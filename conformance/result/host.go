package result

import (
	"cmp"
	"slices"
	"strings"
)

// Host is a real host through which the scenarios ran.
type Host struct {
	// Kind is "sdk" or "agy".
	Kind string `json:"kind"`
	// Name and Version are those of the engine's package, or of agy.
	Name    string `json:"name"`
	Version string `json:"version"`
	// Path and SHA256 are of agy's executable.
	Path   string `json:"path,omitempty"`
	SHA256 string `json:"sha256,omitempty"`
	// Undriven says why agy's contract could not be tried.
	Undriven string  `json:"undriven,omitempty"`
	Contract []Point `json:"contract,omitempty"`
}

func (h *Host) String() string { return h.Name + " " + cmp.Or(h.Version, "of unknown version") }

// Point is one thing that agy does about hooks.
type Point struct {
	Name string `json:"name"`
	// Got is what agy did, and StandIn what fakeagy does.
	Got     string `json:"got"`
	StandIn string `json:"stand_in"`
	// Want is what a gate relies on. It is empty for a point that is only compared.
	Want string `json:"want,omitempty"`
}

// Broken reports whether agy did otherwise than a gate relies on.
func (p Point) Broken() bool { return p.Want != "" && p.Got != p.Want }

func (p Point) String() string { return p.Name + ": " + p.Got }

// Breaches words the points of the contract that agy broke. It is empty if there are none.
func (h *Host) Breaches() string {
	var breaches []string
	for _, point := range h.Contract {
		if point.Broken() {
			breaches = append(breaches, point.String())
		}
	}
	return strings.Join(breaches, "; ")
}

// Verified reports whether agy's whole contract was tried, and held.
func (h *Host) Verified() bool {
	return h.Undriven == "" && len(h.Contract) > 0 && !slices.ContainsFunc(h.Contract, Point.Broken)
}
