package gate

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"agy-auto/gate/agy/tools"
	"agy-auto/gate/effect"
	"agy-auto/gate/policy"
	"agy-auto/gate/rules"
	"agy-auto/gate/shell"
	"agy-auto/internal/fspath"
	"agy-auto/sandbox"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/jail"
)

// adviser fills in the parts of a Grant that open nothing. They let the jail tell the agent what it has changed about a line.
type adviser struct {
	line     *tools.Action
	findings findings
	judge    *rules.Judge
	jail     *lastingJail
	reach    jailReach
}

// mostPaths keeps the rewritten line short.
const mostPaths = 20

// socketViewers find a socket's process by looking into it, which no command can do to another.
var socketViewers = []string{"lsof", "fuser", "ss", "netstat"}

// advise completes a grant. beyond is the first effect, if any, that it does not make room for.
func (a adviser) advise(g *sandbox.Grant, beyond *effect.Effect) {
	g.Quiet, g.Notes, g.Hints = a.failsPlainly(), a.notes(), a.hints(beyond)
	g.Names, g.SeeksServers = a.keptFromScripts(), a.line.Invokes(socketViewers...)
	g.Credentials = slices.DeleteFunc(slices.Clone(g.Names), func(name string) bool {
		return !path.IsAbs(name) || !a.judge.Scope.Sandbox().Paths.Credential(name)
	})
	g.Measures = measures(a.line, a.judge.Scope)
	g.Copies, g.Searches = copies(a.line, a.judge.Scope)
}

// failsPlainly reports whether the jail is known to withhold nothing that the line changes, so that a failure is the line's own.
func (a adviser) failsPlainly() bool {
	return !a.line.RunsCode() && !slices.ContainsFunc(a.findings, func(f rules.Finding) bool {
		return f.Rule == rules.UnresolvedPath && changesFile(f.Effect)
	})
}

// hints tell the agent why the jail may have made a line fail.
func (a adviser) hints(beyond *effect.Effect) (hints []string) {
	if beyond != nil && !a.line.RunsCode() {
		hints = append(hints, "The jail may have stopped this: "+beyond.String()+". If so, make it a command of its own, in plain words.")
		if a.reach.busy() {
			hints = append(hints, "If it must name files of the project, end the background jobs first.")
		}
	}
	if a.line.Any(func(e effect.Effect) bool { return e.Kind == effect.Signal && !e.Scripted }) {
		hints = append(hints, "A signal reaches only what was started in this project's jail. "+
			"ps shows those ids; any other process is the user's.")
	}
	if a.line.Any(func(e effect.Effect) bool { return e.Kind == effect.Run && e.Detail == "git alias" }) {
		hints = append(hints, "A git alias that needs a shell runs without the user's keys, and cannot change the repository. "+
			"If it must, write its commands out.")
	}
	return hints
}

// notes tell the agent where the jail makes a line mean something else than it would outside.
func (a adviser) notes() (notes []string) {
	line := a.line
	mayBeUnexported := func(name string) bool { return syntax.ValidName(name) && rules.Getenv(a.judge.Env, name) == "" }
	if line.Persistent && line.Form.SetsVariables {
		notes = append(notes, "Variables set in this line end with it: set them in each line that uses them.")
	} else if line.Persistent && slices.ContainsFunc(line.Form.Expands, mayBeUnexported) {
		notes = append(notes, "Of this terminal's variables, only the exported ones reach the jail.")
	}
	if len(movedToTemp(line, a.judge)) > 0 {
		notes = append(notes, "What is moved to the temporary directory is deleted when the jail ends. "+
			"To keep it, move it back into the project.")
	}
	if line.Any(func(e effect.Effect) bool { return rules.UnmatchedPattern(e.Path) && a.jail.covers(e.Path) }) {
		notes = append(notes, "A pattern in /tmp matches only the agent's own files. To ask for one of the user's, name it in full.")
	}
	if line.Invokes(gateProgram) {
		notes = append(notes, "In the jail, agy-auto sees no policy and no log. To ask the gate, make it a command of its own, "+
			"with no cd and no file.")
	}
	if line.Invokes(processViewers...) && !line.Invokes("kill") && !a.jail.gaps.Has(jail.NoPrivateProcesses) {
		notes = append(notes, "Only the processes and ports of this project's jail are shown. To see the machine's, "+
			"which kill cannot reach, start a command that only looks with "+shell.AskMachine+", with common options and no file.")
	}
	return notes
}

// keptFromScripts is Grant.Names. Of paths it has only the user's own files: a script may try many that are absent anyway.
func (a adviser) keptFromScripts() (names []string) {
	const most = 8
	for _, f := range a.findings {
		name, e := "", f.Effect
		readsFile := e.Kind == effect.Read && e.Scripted && e.Extent == effect.Exact
		isUsers := f.Outside == "" || fspath.Within(e.Path, string(a.judge.Scope.Home))
		switch {
		case f.Status != rules.Contained:
		case e.Kind == effect.ShowVariable && e.Name != "":
			name = "$" + e.Name
		case e.Kind == effect.Fetch || e.Kind == effect.Send:
			name = e.Host
		case readsFile && isUsers && fspath.Exists(e.Path):
			name = e.Path
		}
		if name != "" && len(names) < most && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// measures is Grant.Measures: the credentials that the line names, and the directories of which it shows more than names.
// The jail sees for itself which masks are opened, but the kernel raises no event for a look at a file's size.
func measures(line *tools.Action, scope *policy.Scope) (paths []string) {
	sizes, isCredential := false, scope.Sandbox().Paths.Credential
	for _, e := range line.Effects {
		switch {
		case e.Kind == effect.Invoke:
			sizes = showsMetadata(e)
		case e.Kind != effect.List || e.Path == "" || e.Program == effect.Glob:
		case !isCredential(e.Path) && (!sizes || !fspath.IsRealDir(e.Path)):
		case e.Extent == effect.Exact:
			paths = append(paths, e.Path)
		default:
			paths = append(paths, e.Path+grant.Beneath)
		}
	}
	if paths = slices.Compact(slices.Sorted(slices.Values(paths))); len(paths) > mostPaths {
		return []string{grant.Beneath}
	}
	return paths
}

// showsMetadata reports whether an Invoke starts a program that prints, or selects by, the size, mode or times of a directory's files.
func showsMetadata(e effect.Effect) bool {
	if len(e.Argv) == 0 {
		return false
	}
	switch e.Argv[0] {
	case "du", "stat":
		return true
	case "ls", "tree":
		return slices.ContainsFunc(e.Argv, func(arg string) bool {
			return strings.HasPrefix(arg, "-") && strings.ContainsAny(arg, "lsSghnopt")
		})
	case "find":
		return slices.ContainsFunc(e.Argv, func(arg string) bool {
			return slices.Contains([]string{"-empty", "-size", "-perm", "-ls", "-printf", "-newer", "-mtime", "-mmin"}, arg)
		})
	}
	return false
}

// copiers make a file from what they read.
var copiers = []string{"cp", "mv", "install", "ditto", "rsync", "scp", "tar", "bsdtar", "zip", "7z", "7za", "7zz", "cpio", "pax"}

// copies returns Grant.Copies and Grant.Searches.
func copies(line *tools.Action, scope *policy.Scope) (paths []string, searches bool) {
	for _, e := range line.Effects {
		switch {
		case e.Kind != effect.Read || e.Path == "":
		case !slices.Contains(copiers, e.Program):
			searches = searches || e.Extent != effect.Exact
		case fspath.IsRealDir(e.Path) && e.Extent != effect.Exact || scope.Sandbox().Paths.Credential(e.Path):
			paths = append(paths, e.Path)
		}
	}
	if paths = slices.Compact(slices.Sorted(slices.Values(paths))); len(paths) > mostPaths {
		return []string{"/"}, searches
	}
	return paths, searches
}
