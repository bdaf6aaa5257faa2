package repair

import (
	"path"
	"slices"
	"strings"

	"agy-auto/internal/fspath"
)

// Approved reports whether a person allowed this command to change file. What was approved for another call never counts.
func (r *Repair) Approved(file string) bool {
	g := r.plan.Grant
	for place := file; fspath.WithinAny(path.Dir(place), g.Where.Projects); place = path.Dir(place) {
		if slices.Contains(g.Write, place) {
			return !r.plan.Policy.Paths.Protected(file)
		}
	}
	return false
}

// Contends reports whether the command could tamper with a guarded file that another call makes, replaces or removes at
// this path. A jail protects a file by a mount, which a new file does not have yet.
func (r *Repair) Contends(file string) bool {
	p := r.plan
	if p.Grant.ReadOnly || !fspath.WithinAny(path.Dir(file), p.Grant.Where.Projects) {
		return false
	}
	if slices.Contains(strings.Split(file, "/"), ".git") {
		return false // It has a watch of its own, which no approval lifts.
	}
	overlaps := func(guarded string) bool { return fspath.Within(file, guarded) || fspath.Within(guarded, file) }
	return p.Policy.Paths.Guarded(file) || slices.ContainsFunc(p.Found.Guarded, overlaps)
}
