package policy

import (
	"path"
	"slices"
	"strings"

	"agy-auto/gate/policy/pathglob"
	"agy-auto/internal/agy"
	"agy-auto/internal/fspath"
	"agy-auto/internal/managed"
)

// systemGenerated is the part of an artifact directory that holds the transcript.
const systemGenerated = ".system_generated"

// instructions are the entries of agy's own directories that only tell an agent what to do.
var instructions = []string{"{,*/}{skills,rules,workflows,global_workflows,knowledge}", "{,*/}{gemini,agents}.md"}

// stateOfAgy are the entries of ~/.gemini that hold credentials, the gate's state or conversations.
var stateOfAgy = []string{
	"config/agy-auto/state", "{,*/}{brain,conversations,implicit,tmp,log,logs,history*}",
	"{,*/}*{oauth,token,cred,account,secret,cookie}*", "{,*/,config/plugins/*/}mcp_config.json", "*browser-profile",
}

// agyHomes are the directories in a home that agy obeys.
var agyHomes = []string{geminiHome, "~/.agents"}

const geminiHome = "~/.gemini"

// worktrees are the entries of ~/.gemini in which agy checks a project out for a subagent,
// in a folder for each conversation that starts one.
const worktrees = "antigravity*/worktrees/*"

func isWorktree(name, rel string) bool { return name == geminiHome && pathglob.Covers(worktrees, rel) }

// inAgyHome is underAgyHome, except that a worktree which is the call's project does not count as agy's.
func (s *Scope) inAgyHome(p string) (name, rel string, ok bool) {
	name, rel, ok = s.underAgyHome(p)
	if isWorktree(name, rel) && slices.ContainsFunc(s.Projects, func(project string) bool {
		name, rel, _ := s.underAgyHome(project)
		return fspath.Within(p, project) && isWorktree(name, rel)
	}) {
		return "", "", false
	}
	return name, rel, ok
}

// InAgyHome reports whether p lies in one of the directories that agy obeys.
func (s *Scope) InAgyHome(p string) bool {
	_, _, ok := s.inAgyHome(p)
	return ok
}

// Transcripts is the part of the artifact directory that is protected.
func (s *Scope) Transcripts() string { return s.Artifacts + "/" + systemGenerated }

// readableInAgyHome reports whether p is one of agy's files. Of worktrees, those are the ones that this conversation started.
func (s *Scope) readableInAgyHome(p string) bool {
	name, rel, ok := s.inAgyHome(p)
	if parts := strings.Split(rel, "/"); name == geminiHome && len(parts) > 1 && parts[1] == "worktrees" {
		return len(parts) > 2 && parts[2] == fspath.Fold(path.Base(s.Artifacts))
	}
	return ok
}

// underAgyHome returns which of agyHomes holds p, and p relative to it, folded.
func (s *Scope) underAgyHome(p string) (name, rel string, ok bool) {
	p = fspath.Fold(p)
	for _, name := range agyHomes {
		if rel, ok := fspath.Rel(p, fspath.Fold(string(s.Home)+name[1:])); ok {
			return name, rel, true
		}
	}
	for _, link := range s.Globs.Links(agyHomes) {
		if rel, ok := fspath.Rel(p, fspath.Fold(link.Target)); ok {
			return link.Pattern, rel, true
		}
	}
	return "", "", false
}

func coveredBy(patterns []string, rel string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return pathglob.Covers(pattern, rel) })
}

// GateFile reports whether changing p could blind, replace or fool the gate. Such a path is protected whatever the policy says.
func (s *Scope) GateFile(p string) bool {
	if fspath.Within(strings.TrimPrefix(fspath.Fold(p), "/private"), managed.Dir) { // On macOS /etc is a link.
		return true
	}
	if rel, ok := fspath.Rel(p, s.Artifacts); ok {
		return fspath.Within(fspath.Fold(rel), systemGenerated)
	}
	if _, rel, ok := s.inAgyHome(p); ok {
		return !coveredBy(instructions, rel)
	}
	parts := strings.Split(fspath.Fold(p), "/")
	for i, part := range parts {
		if !slices.Contains(agy.CustomisationDirs, part) {
			continue
		}
		if i+1 == len(parts) || parts[i+1] == agy.PolicyName || slices.Contains(agy.Extensions, parts[i+1]) {
			return true
		}
	}
	return found(s.deniedBy("", s.GateFilePlaces(), p)) && !s.inTemp(p)
}

// GateFilePlaces returns the patterns of the gate files that may lie, or lead, outside agy's own directories.
func (s *Scope) GateFilePlaces() []string {
	places := []string{
		"~/.local/bin/agy", "~/.local/bin/agy-auto", "~/.local/bin/agy-conform", "~/.cache/agy-auto",
		"~/.gemini/config/hooks.json", "~/.gemini/antigravity-cli/settings.json",
		"~/.gemini/config/agy-auto/policy.toml", "~/.gemini/config/agy-auto/always.toml",
	}
	if s.Locked != nil {
		places = append(places, managed.Dir, managed.File)
	}
	for _, dir := range agy.CustomisationDirs {
		places = append(places, dir+"/hooks.json", dir+"/agy-auto.toml")
	}
	for _, file := range []string{s.Managed, s.Extra} {
		if path.IsAbs(file) {
			places = append(places, fspath.Literal(path.Clean(file)))
		}
	}
	dir := s.AuditDir()
	inDir := func(p string) bool { return fspath.Within(p, dir) }
	switch {
	case dir == "":
		return places
	case inDir(string(s.Home)) || slices.ContainsFunc(s.Projects, inDir): // To protect all of it would stop all work.
		return append(places, path.Join(fspath.Literal(dir), "audit.jsonl*"))
	}
	return append(places, fspath.Literal(dir))
}

// AuditDir is [audit] dir as an absolute path, or empty. A relative one lies beside the user's policy.
func (s *Scope) AuditDir() string { return s.Policy.Audit.dirIn(s.Home) }

func (a Audit) dirIn(home agy.Home) string {
	switch dir := a.Dir; {
	case dir == "" || path.IsAbs(dir):
		return dir
	case dir[0] == '~':
		return path.Join(string(home), dir[1:])
	default:
		return path.Join(home.GateDir(), dir)
	}
}

// GateState reports whether p holds agy's credentials, the gate's state or
// another conversation; for a tree, also whether it may have them beneath it.
// Such a path is a credential whatever the policy says.
func (s *Scope) GateState(p string, tree bool) bool {
	if fspath.Within(p, s.Artifacts) {
		return false
	}
	name, rel, ok := s.inAgyHome(p)
	if !ok || name != geminiHome || coveredBy(instructions, rel) {
		return false
	}
	return coveredBy(stateOfAgy, rel) || tree && holdsState(rel)
}

// holdsState reports whether a directory of ~/.gemini lies above an entry of stateOfAgy.
func holdsState(rel string) bool {
	depth := strings.Count(rel, "/")
	topFolder := depth == 0 && path.Ext(rel) == ""
	plugin := fspath.Within(rel, "config/plugins") && depth < 3
	return topFolder || plugin || rel == "config/agy-auto"
}
