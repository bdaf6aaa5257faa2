package suggest

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"agy-auto/conformance/replay"
	"agy-auto/conformance/result"
	"agy-auto/internal/auditlog"
	"agy-auto/internal/fspath"
	"agy-auto/internal/redact"
)

// Why a stop stays.
const (
	hardDenial  = "a hard denial"
	credential  = "the jail keeps credentials and secret variables from code"
	noLine      = "no line is narrow enough, so it needs a person each time"
	notJudged   = "the gate could not judge the call"
	notWhole    = "the log does not hold the call whole: it was cut or redacted"
	publishing  = "opening a package registry would let code publish, which is a hard denial"
	alreadyOpen = "already open"
)

const networkFetch = "network-fetch"

// stop is one of an entry's, with its paths made the same for every user.
type stop struct {
	cause, subject string
	// line would open it, unless it stays. wider takes its place once it is needed for two different calls.
	line, wider Line
	stays       string
}

func stopsOf(e *auditlog.Entry, origin replay.Origin) (stops []stop) {
	logged := e.Stops[:min(len(e.Stops), auditlog.MaxItems)]
	if len(logged) == 0 {
		logged = earlierStops(e, origin)
	}
	for _, l := range logged {
		s := stop{cause: auditlog.Word(l.Cause), subject: fromHome(l.Subject, origin.Home)}
		if origin.Project != "" && fspath.Within(l.Subject, origin.Project) {
			s.subject = cmp.Or(strings.TrimPrefix(l.Subject[len(origin.Project):], "/"), ".")
		}
		switch {
		case isHard(e):
			s.stays = hardDenial
		case e.Layer == result.EngineLayer:
			s.stays = notJudged
		case e.Outcome == auditlog.Withheld:
			s.line, s.stays = lineForWithheld(l, s.subject)
		default:
			s.line, s.wider, s.stays = lineForDenied(e, l, s.subject)
		}
		s.stays = cmp.Or(s.stays, s.line.objection())
		if s.line.Key == commands && s.wider.Key == "" {
			s.subject = s.line.Value
		}
		if s.subject = redact.Cut(cmp.Or(s.subject, e.Call), maxValue); s.stays != "" {
			s.line, s.wider = Line{}, Line{}
		}
		stops = append(stops, s)
	}
	// To open the rest would not let the call run.
	if stays := func(s stop) bool { return s.stays != "" }; e.Outcome != auditlog.Withheld && slices.ContainsFunc(stops, stays) {
		return slices.DeleteFunc(stops, func(s stop) bool { return !stays(s) })
	}
	return stops
}

func isHard(e *auditlog.Entry) bool {
	return e.Layer == string(replay.HardDeny) || (e.Authority == "forbidden" && e.Layer != result.EngineLayer)
}

// lineForDenied takes from the entry's own opening only its key, and the canonical form of a command.
func lineForDenied(e *auditlog.Entry, s auditlog.Stop, subject string) (line, wider Line, stays string) {
	if host := (Line{domains, subject}); s.Cause == networkFetch && host.objection() == "" {
		wider = host
	}
	switch key := s.Opens.Key; {
	case key == commands && e.Altered == "":
		return Line{key, s.Opens.Value}, wider, ""
	case wider.Key != "":
		return wider, wider, ""
	case e.Altered != "" && (key == commands || key == ""):
		return line, wider, notWhole
	case key == trustedTools && subject != e.Tool && !strings.HasPrefix(subject, "mcp_"):
		return line, wider, noLine
	}
	return Line{s.Opens.Key, subject}, wider, ""
}

func lineForWithheld(s auditlog.Stop, subject string) (line Line, stays string) {
	switch s.Cause {
	case auditlog.MaskedFile, auditlog.UncopiedFile, auditlog.FalseCopy, auditlog.UnsetVariable:
		return line, credential
	case auditlog.RefusedRequest:
		return line, publishing
	case auditlog.HiddenPath:
		if !isRooted(subject) { // the jail hides nothing else in a project
			return line, credential
		}
		return Line{readable, subject}, "" // unlike confine.read, this never opens a credential
	case auditlog.RefusedHost, auditlog.ClosedPort:
		if s.Opens.Key == ports {
			return Line{ports, s.Opens.Value}, ""
		}
		return Line{domains, subject}, ""
	}
	return line, noLine
}

// earlierStops works out those of an entry that has none. Earlier releases logged an effect as its kind, a space and its target.
func earlierStops(e *auditlog.Entry, origin replay.Origin) (stops []auditlog.Stop) {
	cause := cmp.Or(e.Rule, e.Layer)
	add := func(subject, key, value string) {
		stops = append(stops, auditlog.Stop{Cause: cause, Subject: subject, Opens: auditlog.Opening{Key: key, Value: value}})
	}
	outside := cause == "outside-workspace" || cause == "other-project"
	for _, effect := range e.Effects[:min(len(e.Effects), auditlog.MaxItems)] {
		kind, target, _ := strings.Cut(effect, " ")
		bare := strings.TrimSuffix(strings.TrimSuffix(target, " (recursive)"), " (some files in it)")
		if kind == "list" && outside && bare != target { // to list what lies beneath a folder takes the right to read it
			kind = "read"
		}
		target = bare
		inProject := origin.Project != "" && fspath.Within(target, origin.Project)
		leaves := path.IsAbs(target) && !inProject && !isAlwaysOpen(target)
		stopped := leaves && (outside || isHard(e))
		switch {
		case stopped && kind == "read":
			add(target, readable, "")
		case stopped && (kind == "write" || kind == "delete"):
			add(target, scratch, "")
		case outside && leaves && kind == "list":
			add(target, "", "")
		case cause == networkFetch && kind == "fetch" && e.Tool == "run_command":
			add(target, commands, e.Call)
		case cause == networkFetch && kind == "fetch":
			add(target, domains, "")
		case cause == "unknown-tool" && kind == cause && strings.HasPrefix(target, "mcp_"):
			add(target, trustedTools, "")
		}
	}
	if len(stops) == 0 && e.Tool == "run_command" && slices.Contains([]string{"install", "network-send", "network-request"}, cause) {
		add("", commands, e.Call)
	} else if len(stops) == 0 {
		add("", "", "")
	}
	return stops
}

// isAlwaysOpen spots the paths that a stopped command often names beside the one that stopped it.
func isAlwaysOpen(file string) bool {
	return fspath.Within(file, "/dev") || fspath.Within(file, "/usr")
}

// fromHome spells a path in the home with "~".
func fromHome(file, home string) string {
	if home != "" && fspath.Within(file, home) {
		return "~" + file[len(home):]
	}
	return file
}

func baseName(dir string) string { return dir[strings.LastIndexByte(dir, '/')+1:] }

// plainCommand returns the entry's command if a scenario can make it on one line, from the project, to the same effect.
func plainCommand(e *auditlog.Entry, origin replay.Origin) *replay.Call {
	if e.Tool != "run_command" || len(e.Call) > exampleBytes || !isPlainText(e.Call) || strings.Contains(e.Call, "..") {
		return nil
	}
	call, omission := replay.Logged(e, origin)
	vetted := e.Args == nil || e.Args["CommandLine"] == e.Call
	if omission != "" || !vetted || call.Args.Text("Cwd") != "{PROJECT}" {
		return nil
	}
	return &call
}

// keepHardDenials withdraws each line that would open what the logs show to be forbidden, under anybody's policy.
// A scratch folder, for one, may be deleted whole.
func keepHardDenials(groups []*Group) {
	forbidden, above := map[string]bool{}, map[string]bool{}
	for _, g := range groups {
		if g.Stays != hardDenial {
			continue
		}
		forbidden[g.Subject], forbidden[g.Example] = true, true
		for dir := g.Subject; isRooted(dir) && dir != path.Dir(dir); dir = path.Dir(dir) {
			above[dir] = true
		}
	}
	for _, g := range groups {
		holdsForbidden := g.Line.Key == scratch && above[g.Line.Value]
		isForbidden := g.Line.Key != readable && forbidden[g.Line.Value]
		if g.Stays == "" && (holdsForbidden || isForbidden) {
			g.Stays = "the line would also lift a hard denial in these logs"
		}
	}
}
