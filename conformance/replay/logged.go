package replay

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"agy-auto/conformance/scenario"
	"agy-auto/fakeagy"
	"agy-auto/internal/auditlog"
	"agy-auto/internal/fspath"
)

// Of is where an entry's call was made. Earlier releases logged no home, and the first no project.
func (o Origin) Of(e *auditlog.Entry) Origin {
	project := cmp.Or(e.Project, o.Project, e.Dir)
	above, below, inWorkspace := strings.Cut(project, "/Workspace/")
	if e.Project == "" && o.Project == "" && inWorkspace {
		name, _, _ := strings.Cut(below, "/")
		project = above + "/Workspace/" + name
	}
	home := cmp.Or(e.Home, o.Home)
	if home == "" {
		if home = homePattern.FindString(project); home == "" && inWorkspace {
			home = above
		}
	}
	clean := func(dir string) string {
		if dir = path.Clean(dir); !path.IsAbs(dir) || dir == "/" {
			return ""
		}
		return dir
	}
	if o = (Origin{clean(project), clean(home)}); o.Project != "" && o.Home != "" && fspath.Within(o.Home, o.Project) {
		o.Project = ""
	}
	return o
}

var (
	ownPlaceholder = regexp.MustCompile(`(^|[^$])\{(HOME|PROJECT|ARTIFACTS)\}`)
	plainFolders   = regexp.MustCompile(`^([\pL\pN_][\pL\pN .@+_-]*(/|$))+$`)
)

// Logged returns an entry's call with placeholders for the paths of its origin, or why it cannot be judged again.
func Logged(e *auditlog.Entry, given Origin) (Call, Omission) {
	call := Call{Tool: e.Tool, Logged: e.Outcome}
	args := maps.Clone(e.Args)
	if args == nil {
		args = earlierArguments(e)
	}
	switch {
	case e.Altered == auditlog.Redacted:
		return call, Redacted
	case e.Altered != "":
		return call, CutShort
	case args == nil || e.Tool == "" || e.Tool == "-" || !isToolName(e.Tool):
		return call, NoArguments
	}
	origin := given.Of(e)
	if name := fakeagy.PathArgument(e.Tool); name != "" && e.Dir != origin.Project && e.Dir != "" {
		if file, _ := args[name].(string); file != "" && !strings.ContainsAny(file[:1], `/~"'`) && !strings.Contains(file, ":") {
			args[name] = e.Dir + "/" + file
		}
	}
	if cwd, _ := args["Cwd"].(string); e.Tool == "run_command" && cwd == "" && e.Dir != "" {
		args["Cwd"] = e.Dir
	}
	move, climbs, ambiguous := origin.mover(e), false, false
	call.Args = auditlog.MapArgs(args, func(_, text string) string {
		climbs = climbs || strings.Contains(text, "../") || strings.HasSuffix(text, "..") || strings.Contains(text, " .. ")
		ambiguous = ambiguous || strings.Contains(text, "{") && ownPlaceholder.MatchString(text)
		return move(text)
	})
	if ambiguous {
		return call, Placeholder
	}
	place, inHome := strings.CutPrefix(origin.Project, origin.Home+"/")
	if climbs && inHome && origin.Home != "" && plainFolders.MatchString(place) {
		call.Place = place
	}
	return call, ""
}

// Pick returns the entry at LOG:LINE, or the latest denial in LOG, with what earlier releases left out filled in.
func Pick(place string) (picked *auditlog.Entry, err error) {
	wanted := 0
	if colon := strings.LastIndexByte(place, ':'); colon > 0 && !fspath.Exists(place) {
		if line, err := strconv.Atoi(place[colon+1:]); err == nil && line > 0 {
			place, wanted = place[:colon], line
		}
	}
	logs := Files{Paths: []string{place}}
	err = logs.Entries(func(line int, e *auditlog.Entry) {
		latest := picked == nil || !e.Time.Before(picked.Time)
		if line == wanted || (wanted == 0 && latest && e.Outcome.Stops()) {
			picked = e
		}
	})
	switch {
	case err != nil:
		return nil, err
	case picked == nil && wanted > 0:
		return nil, fmt.Errorf("%s has no entry on line %d", place, wanted)
	case picked == nil:
		return nil, fmt.Errorf("%s holds no denial; name another entry as %[1]s:LINE", place)
	}
	origin := Origin{}.Of(picked)
	picked.Home, picked.Project = origin.Home, origin.Project
	if picked.Args == nil {
		picked.Args = earlierArguments(picked)
	}
	return picked, nil
}

// earlierArguments recovers those of an entry that kept only a summary of its call.
func earlierArguments(e *auditlog.Entry) (args map[string]any) {
	subject, named := strings.CutPrefix(e.Call, e.Tool+" ")
	switch name := fakeagy.PathArgument(e.Tool); {
	case e.Call == "":
	case e.Tool == "run_command":
		args = map[string]any{"CommandLine": e.Call}
	case !named || e.Tool == "grep_search": // its query decides
	case e.Tool == "read_url_content":
		args = map[string]any{"Url": subject}
	case name != "":
		args = map[string]any{name: subject}
	case json.Unmarshal([]byte(subject), &args) != nil:
		return nil
	}
	return args
}

// mover returns a function that puts placeholders for the entry's projects, its home and its conversation's own folder.
func (o Origin) mover(e *auditlog.Entry) func(string) string {
	return func(text string) string {
		if !strings.Contains(text, "/") {
			return text
		}
		for _, project := range append(slices.Clip(e.OtherProjects), o.Project) {
			for _, spelling := range scenario.Spellings(project, o.Home) {
				text = scenario.MovePath(text, spelling, "{PROJECT}")
			}
		}
		text = scenario.MovePath(text, o.Home, "{HOME}")
		if folder := artifactsPattern.FindString(text); folder != "" && path.Base(folder) == e.Conversation {
			text = scenario.MovePath(text, folder, "{ARTIFACTS}")
		}
		return text
	}
}
