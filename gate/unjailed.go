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

// Jailed code may run while a line that has no jail does. It can then swap a file for a link, or put a program on PATH,
// after the gate has looked. This file keeps such a line from depending on either.

// namesFiles reports whether the line uses any path but a device, such as /dev/null, under its own name.
func (ev *evaluation) namesFiles() bool {
	return slices.ContainsFunc(ev.action.Effects, func(e effect.Effect) bool {
		return (e.Kind.OnPath() || e.Path != "") && (!policy.Device(e.Path) || e.Indirect)
	})
}

// namesSwappable reports whether the line uses a path that jailed code could make lead elsewhere.
func (ev *evaluation) namesSwappable() bool {
	writable := ev.writablePlaces()
	return ev.namesFiles() && ev.startsBehindLink() || slices.ContainsFunc(ev.action.Effects, func(e effect.Effect) bool {
		if !e.Kind.OnPath() && e.Path == "" {
			return e.Kind == effect.Invoke && e.Argv[0] == "cd" && !slices.Contains(ev.scope.Projects, strings.Join(e.Argv[1:], " "))
		}
		if _, rel, ok := ev.scope.Project(e.Path); ok && !e.Indirect {
			unlinks := e.Kind == effect.Delete && e.Extent == effect.Exact && path.Dir(rel) == ".git"
			readOnly := fspath.Within(rel, ".git") && !ev.offer().gaps.Has(jail.NoExceptions)
			return !unlinks && !readOnly
		}
		// A single file that is opened for writing cannot be replaced: that takes its directory.
		replaceable := fspath.WithinAny(path.Dir(e.Path), writable) || slices.Contains(writable, e.Path) && fspath.IsRealDir(e.Path)
		return e.Path == "" || e.Indirect || replaceable
	})
}

// makesWritablePlace reports whether the line writes where the policy lets it, in a place that does not exist yet.
func (ev *evaluation) makesWritablePlace() bool {
	absent := slices.DeleteFunc(ev.writablePlaces(), fspath.Exists)
	return slices.ContainsFunc(ev.action.Effects, func(e effect.Effect) bool {
		return e.Kind == effect.Write && fspath.WithinAny(e.Path, absent)
	})
}

// sharedPlaces are what the jails of all projects can write.
func (ev *evaluation) sharedPlaces() []string {
	return ev.scope.Globs.Expand(slices.Concat(ev.scope.Policy.Workspace.Scratch, ev.scope.Policy.Confine.Write))
}

// writablePlaces are what this project's jail can write.
func (ev *evaluation) writablePlaces() []string {
	own := []string{ev.writableArtifacts(), ev.Home.CacheDir()}
	return slices.DeleteFunc(slices.Concat(ev.scope.Projects, ev.sharedPlaces(), own), isEmpty)
}

// writableArtifacts is the part of the conversation's artifacts that a jail opens.
func (ev *evaluation) writableArtifacts() string {
	if ev.scope.Artifacts != "" && ev.offer().gaps.Has(jail.NoExceptions) {
		return ev.scope.Artifacts + "/scratch"
	}
	return ev.scope.Artifacts
}

// jailBusy reports whether a jailed process runs that can write where this project's can.
func (ev *evaluation) jailBusy() bool {
	return holder.Busy(ev.Home, func(other string) bool {
		overlaps := func(project string) bool { return fspath.Within(project, other) || fspath.Within(other, project) }
		return slices.ContainsFunc(ev.scope.Projects, overlaps) || len(ev.sharedPlaces()) > 0
	})
}

// startsBehindLink reports whether jailed code could make the line start in another directory than the one judged.
func (ev *evaluation) startsBehindLink() bool {
	dir := cmp.Or(ev.call.Args.Text("Cwd"), ev.call.Cwd)
	_, direct := fspath.ResolveAround(ev.writablePlaces(), dir)
	return !direct || slices.Contains(strings.Split(dir, "/"), "..")
}

// safePath returns PATH less the directories that a jail can write, or nothing if it has none of those.
func (ev *evaluation) safePath() string {
	writable := ev.writablePlaces()
	for _, root := range ev.scope.Globs.Expand(ev.scope.Policy.Workspace.Roots) {
		if !fspath.Within(string(ev.Home), root) {
			writable = append(writable, root) // Its other projects have jails too.
		}
	}
	dirs := filepath.SplitList(ev.getenv("PATH"))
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

// withSafePath returns the rewrite for a line that is exempt though a jail could be had, or nothing if it needs none.
func (ev *evaluation) withSafePath() string {
	if !slices.Contains([]*Exemption{GateCommand, MachineProcesses, NotGrantable}, ev.exemption) {
		return ""
	}
	if dirs := ev.safePath(); dirs != "" {
		return safePathPrefix(dirs) + ev.action.Command + safePathEnd
	}
	return ""
}

// unwrapSafePath undoes withSafePath, whose result a gate that is registered twice gets to see.
func (ev *evaluation) unwrapSafePath() {
	line, closed := strings.CutSuffix(tools.Line(ev.call), safePathEnd)
	if !closed || !strings.HasPrefix(line, safePathStart) {
		return
	}
	if dirs := ev.safePath(); dirs != "" {
		if line, ok := strings.CutPrefix(line, safePathPrefix(dirs)); ok {
			ev.call = tools.WithLine(ev.call, line)
		}
	}
}
