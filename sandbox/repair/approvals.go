package repair

import (
	"os"
	"path"
	"slices"
	"time"

	"agy-auto/internal/agy"
	"agy-auto/internal/fspath"
	"agy-auto/internal/state"
	"agy-auto/sandbox/grant"
)

func approvalsDir(home agy.Home) string { return grant.CacheDir(home) + "/approved" }

// Announce tells the confined commands that are running, such as a dev server,
// that a person has approved changes to these paths, so that they undo none.
func Announce(home agy.Home, paths []string) {
	dir := approvalsDir(home)
	if len(paths) == 0 || os.MkdirAll(dir, 0o700) != nil {
		return
	}
	for _, file := range paths {
		_ = os.WriteFile(dir+"/"+state.Key(file), []byte(file), 0o600) // If this fails, the change is set aside, not lost.
	}
	state.Tidy(dir, time.Now().AddDate(0, -1, 0))
}

// Approved reports whether a person allowed a change to file: for this command, or for a call made while it runs.
func (r *Repair) Approved(file string) bool {
	g := r.plan.Grant
	const clockSlack = 2 * time.Second
	for place := file; fspath.WithinAny(path.Dir(place), g.Where.Projects); place = path.Dir(place) {
		info, err := os.Stat(approvalsDir(g.Where.Home) + "/" + state.Key(place))
		if slices.Contains(g.Write, place) || err == nil && info.ModTime().After(r.started.Add(-clockSlack)) {
			return !r.plan.Policy.Paths.Protected(file)
		}
	}
	return false
}
