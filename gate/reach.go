package gate

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agy-auto/gate/agy/tools"
	"agy-auto/gate/effect"
	"agy-auto/gate/policy"
	"agy-auto/internal/fspath"
	"agy-auto/internal/text"
	"agy-auto/sandbox/holder"
	"agy-auto/sandbox/jail"
)

// jailReach is what jailed code can write. Such code may run beside a line that has no jail, and swap a file for a link,
// or put a program on PATH, after the gate has looked. So a line that has no jail must depend on nothing within this reach.
type jailReach struct {
	scope *policy.Scope
	gaps  jail.Gaps
	// dir is where the line starts, as agy names it, and path is its PATH.
	dir, path string
}

func (ev *evaluation) jailReach() jailReach {
	return jailReach{ev.scope, ev.offer().gaps, cmp.Or(ev.call.Args.Text("Cwd"), ev.call.Cwd), ev.getenv("PATH")}
}

// shared are the places that the jails of all projects can write.
func (r jailReach) shared() []string {
	return r.scope.Globs.Expand(slices.Concat(r.scope.Policy.Workspace.Scratch, r.scope.Policy.Confine.Write))
}

// places are those that this project's jail can write.
func (r jailReach) places() []string {
	artifacts := r.scope.Artifacts
	if artifacts != "" && r.gaps.Has(jail.NoExceptions) {
		artifacts += "/scratch"
	}
	return slices.DeleteFunc(slices.Concat(r.scope.Projects, r.shared(), []string{artifacts, r.scope.Home.CacheDir()}), isEmpty)
}

// busy reports whether a jailed process runs that can write to one of those.
func (r jailReach) busy() bool {
	return holder.Busy(r.scope.Home, func(other string) bool { return overlapsAny(other, r.scope.Projects) || len(r.shared()) > 0 })
}

func overlapsAny(p string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return fspath.Overlap(p, dir) })
}

// namesFiles reports whether a line uses any path but a device, such as /dev/null, under its own name.
func namesFiles(line *tools.Action) bool {
	return line.Any(func(e effect.Effect) bool { return usesPath(e) && (!policy.Device(e.Path) || e.Indirect) })
}

func usesPath(e effect.Effect) bool { return e.Kind.OnPath() || e.Path != "" }

// canRedirect reports whether jailed code could make one of a line's paths lead elsewhere.
func (r jailReach) canRedirect(line *tools.Action) bool {
	writable := r.places()
	return namesFiles(line) && r.canMoveStart() || line.Any(func(e effect.Effect) bool {
		switch _, rel, inProject := r.scope.Project(e.Path); {
		case !usesPath(e):
			return e.Kind == effect.Invoke && e.Argv[0] == "cd" && !slices.Contains(r.scope.Projects, strings.Join(e.Argv[1:], " "))
		case e.Path == "" || e.Indirect:
			return true
		case inProject:
			unlinks := e.Kind == effect.Delete && e.Extent == effect.Exact && path.Dir(rel) == ".git"
			readOnly := fspath.Within(rel, ".git") && !r.gaps.Has(jail.NoExceptions)
			return !unlinks && !readOnly
		}
		// A single file that is opened for writing cannot be replaced: that takes its directory.
		return fspath.WithinAny(path.Dir(e.Path), writable) || slices.Contains(writable, e.Path) && fspath.IsRealDir(e.Path)
	})
}

// canMoveStart reports whether jailed code could make the line start in another directory than the one judged.
func (r jailReach) canMoveStart() bool {
	_, direct := fspath.ResolveAround(r.places(), r.dir)
	return !direct || slices.Contains(strings.Split(r.dir, "/"), "..")
}

// gainsPlaceBy reports whether a line writes where the policy lets it, in a place that does not exist yet.
func (r jailReach) gainsPlaceBy(line *tools.Action) bool {
	absent := slices.DeleteFunc(r.places(), fspath.Exists)
	return line.Any(func(e effect.Effect) bool { return e.Kind == effect.Write && fspath.WithinAny(e.Path, absent) })
}

// safePath returns PATH less the directories that a jail can write, or nothing if it has none of those.
func (r jailReach) safePath() string {
	writable := r.places()
	for _, root := range r.scope.Globs.Expand(r.scope.Policy.Workspace.Roots) {
		if !fspath.Within(string(r.scope.Home), root) {
			writable = append(writable, root) // Its other projects have jails too.
		}
	}
	dirs := filepath.SplitList(r.path)
	safe := slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool {
		target, direct := fspath.ResolveAround(writable, dir)
		return !path.IsAbs(dir) || !direct || fspath.WithinAny(target, writable)
	})
	if len(safe) == len(dirs) {
		return ""
	}
	return cmp.Or(strings.Join(safe, ":"), "/usr/bin:/bin") // An empty PATH means the working directory.
}

const safePathStart, safePathEnd = "(PATH=", "\n)"

func safePathPrefix(dirs string) string { return safePathStart + text.Quote(dirs) + "; " }

// withSafePath returns the rewrite that runs a command with safePath, or nothing if it needs none.
func (r jailReach) withSafePath(command string) string {
	if dirs := r.safePath(); dirs != "" {
		return safePathPrefix(dirs) + command + safePathEnd
	}
	return ""
}

// unwrapSafePath undoes withSafePath, whose result a gate that is registered twice gets to see.
func (ev *evaluation) unwrapSafePath() {
	line, closed := strings.CutSuffix(tools.Line(ev.call), safePathEnd)
	if !closed || !strings.HasPrefix(line, safePathStart) {
		return
	}
	if dirs := ev.jailReach().safePath(); dirs != "" {
		if line, ok := strings.CutPrefix(line, safePathPrefix(dirs)); ok {
			ev.call = tools.WithLine(ev.call, line)
		}
	}
}
