package replay

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"agy-auto/conformance/scenario"
	"agy-auto/internal/auditlog"
)

// Origin is where calls were recorded. Its paths are moved to the throw-away home.
type Origin struct {
	Project string `json:"project,omitempty"`
	Home    string `json:"home,omitempty"`
}

var (
	homePattern      = regexp.MustCompile(`^((?:/var)?/home/[^/]+|/Users/[^/]+|/root\b)`)
	artifactsPattern = regexp.MustCompile(`\{HOME\}/\.gemini/antigravity[a-z-]*/brain/[0-9a-f-]{36}`)
)

// complete takes the project to be where commands ran or, if the transcript does
// not say, the current directory.
func (o Origin) complete(calls []Call) (Origin, error) {
	dirs := map[string]int{}
	for _, call := range calls {
		if dir := call.Args.Text("Cwd"); filepath.IsAbs(dir) {
			dirs[filepath.Clean(dir)]++
		}
	}
	project := cmp.Or(o.Project, commonest(dirs))
	project, err := filepath.Abs(project)
	if err != nil {
		return o, err
	}
	o.Home = cmp.Or(o.Home, homePattern.FindString(project), os.Getenv("HOME"))
	if o.Project != "" {
		return Origin{project, o.Home}, nil
	}
	holdsHome := func(dir string) bool { return dir == "/" || strings.HasPrefix(o.Home+"/", dir+"/") }
	if holdsHome(project) {
		return o, errors.New("cannot tell which project the transcript is of: name it with --project")
	}
	for dir := project; !holdsHome(dir); dir = filepath.Dir(dir) {
		if dir == project || dirs[dir] > 0 {
			o.Project = dir
		}
	}
	return o, nil
}

// commonest breaks ties by order, and is "" if nothing was counted.
func commonest(counts map[string]int) (best string) {
	for _, key := range slices.Sorted(maps.Keys(counts)) {
		if counts[key] > counts[best] {
			best = key
		}
	}
	return best
}

// rebase puts placeholders where the calls name the origin, or the recorded
// conversation's own artifact folder: the one that they name most often.
func (r *recording) rebase(origin Origin) {
	r.Origin = origin
	r.replace(origin.Project, "{PROJECT}")
	r.replace(origin.Home, "{HOME}")
	folders := map[string]int{}
	for _, call := range r.Calls {
		if folder := artifactsPattern.FindString(call.Text()); folder != "" && call.Expect == "" {
			folders[folder]++
		}
	}
	r.replace(commonest(folders), "{ARTIFACTS}")
}

// replace changes dir only where it is a whole path or the start of one.
func (r *recording) replace(dir, placeholder string) {
	if dir == "" {
		return
	}
	move := func(_, text string) string { return scenario.MovePath(text, filepath.Clean(dir), placeholder) }
	for i := range r.Calls {
		r.Calls[i].Args = auditlog.MapArgs(r.Calls[i].Args, move)
	}
}
