package rules

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"agy-auto/gate/effect"
	"agy-auto/internal/fspath"
	"agy-auto/sandbox/grant"
)

// Jail is what a call's jail has of its own. The zero value, for a call that gets none, has nothing.
type Jail struct {
	// Temp reports whether a path lies in the jail's temporary directory, and if so whether the agent has made it.
	Temp func(path string) (inside, made bool)
	// NamesTemp is set if the line uses $TMPDIR, so that by /tmp it means the jail's own.
	NamesTemp bool
	// Port reports whether a port of the loopback leads to nothing but the jail's own servers.
	Port func(port int) bool
	// Processes is set if signals reach what the agent started, and nothing else.
	Processes bool
}

// givesWay reports whether a rule leaves an effect to the jail. This file has every condition under which one does.
// A script is not denied for a branch that it may never take.
func (r *Rule) givesWay(s *subject) bool {
	onBranch := s.Conditional && r.Authority != Nobody && !r.Fixed && !r.beyondJail
	return onBranch || r.contained != nil && r.contained(s)
}

// inScript holds for an effect that is only a guess about what jailed code does.
func inScript(s *subject) bool { return s.Scripted }

// inScriptOnProject lets a script source the project's .env, which the jail masks.
func inScriptOnProject(s *subject) bool { return s.Scripted && s.inProject() }

// hiddenByJail lets a script look outside the project, as many do for an optional file in /etc, but not change anything there.
func hiddenByJail(s *subject) bool {
	scriptLooks := s.Scripted && !s.Kind.Is(effect.Write, effect.Delete)
	return scriptLooks || inJailTemp(s) || probesSystem(s) || s.stagesOwnRepository()
}

// privateTrees are where even the absence of a file says something about a user or a process.
var privateTrees = []string{"/home", "/Users", "/root", "/proc", "/run", "/var", "/etc", "/private/var", "/private/etc"}

// probesSystem holds for a look at a place that the machine does not have, as for an optional tool in /opt.
// An approval could open nothing there.
func probesSystem(s *subject) bool {
	p := s.Path
	if s.Jail.Temp == nil || p == "" || !s.Kind.Is(effect.List, effect.Read, effect.Run) || s.Indirect {
		return false
	}
	if outside, _ := s.outOfScope(); outside != p {
		return false
	}
	_, inWorkspace := s.Scope.Root(p)
	tmp, _ := fspath.Resolve("/", "/tmp", true) // On macOS it is a link.
	if inWorkspace || fspath.WithinAny(p, privateTrees) || fspath.Within(p, tmp) || fspath.Within(p, string(s.Scope.Home)) {
		return false
	}
	_, err := os.Lstat(p)
	return errors.Is(err, fs.ErrNotExist)
}

// inJailTemp holds for the agent's own temporary files. Any other path in /tmp means the machine's, which stays closed.
func inJailTemp(s *subject) bool {
	p := s.Path
	if s.Kind == effect.Run {
		p, _ = s.codeOutOfScope()
	} else if s.inProject() {
		return false
	}
	if s.Scripted && s.inMachineTmp(p) {
		return true
	}
	if s.Jail.Temp == nil {
		return false
	}
	inside, made := s.Jail.Temp(p)
	isTop := p == "/tmp"
	switch {
	case !inside:
		return false
	case s.Kind.Is(effect.Write, effect.ChangeRepository):
		return !s.usesMachines(p)
	case s.Kind == effect.Run && p == s.Dir && isTop:
		return true
	case isTop:
		return s.Program == effect.Glob || s.Jail.NamesTemp && !s.changes // What a pattern matches is judged by itself.
	case made || s.madeEarlier(p) || UnmatchedPattern(p):
		return true
	}
	// A path that exists in neither /tmp is the agent's if the line deletes it, names it by $TMPDIR, or runs code that may make it first.
	return !exists(p) && (s.Kind == effect.Delete || s.Jail.NamesTemp || slices.ContainsFunc(s.earlier, makesUnnamedFiles))
}

// usesMachines reports whether the call has already used the machine's file at p, or its folder. An approval
// puts that in the place of the jail's own, for the whole line.
func (s *subject) usesMachines(p string) bool {
	for i, e := range s.earlier {
		if !e.Kind.OnPath() || e.Path == "/tmp" || !fspath.Within(p, e.Path) {
			continue
		}
		if inside, _ := s.Jail.Temp(e.Path); inside {
			first := s.newSubject(e)
			first.earlier = s.earlier[:i]
			return exists(e.Path) && !inJailTemp(first)
		}
	}
	return false
}

// UnmatchedPattern reports whether p is a pattern that the shell has left as it was typed.
func UnmatchedPattern(p string) bool { return strings.ContainsAny(p, "*?[") && !exists(p) }

// inMachineTmp reports whether p lies in /tmp, and apart from the home and the workspace.
func (j *Judge) inMachineTmp(p string) bool {
	_, inWorkspace := j.Scope.Root(p)
	home := string(j.Scope.Home)
	inTmp := fspath.Within(p, "/tmp") || fspath.Within(p, "/private/tmp")
	return inTmp && !inWorkspace && !fspath.Within(p, home) && !fspath.Within(home, p)
}

// madeEarlier reports whether the call has written p before this effect, or a directory that holds it, or a file in it.
func (s *subject) madeEarlier(p string) bool {
	return slices.ContainsFunc(s.earlier, func(e effect.Effect) bool {
		return e.Kind == effect.Write && e.Path != "/tmp" && fspath.Overlap(p, e.Path)
	})
}

func makesUnnamedFiles(e effect.Effect) bool {
	return e.Kind == effect.Run || e.Kind == effect.Write && e.Extent != effect.Exact
}

// onJailLoopback holds for a request that can reach only a server of the agent's. A brokered program would make it from outside.
func onJailLoopback(s *subject) bool {
	host, port := splitHost(s.Host)
	if s.Scripted || s.Jail.Port == nil || !isLoopback(host) || grant.Brokered(s.Program) || s.onOpenPort() {
		return s.Scripted
	}
	if port == "" {
		return s.Jail.Port(80) && s.Jail.Port(443)
	}
	number, err := strconv.Atoi(port)
	return err == nil && s.Jail.Port(number)
}

// PolicyOpens reports whether every jail under this policy reaches a host.
func (j *Judge) PolicyOpens(host string) bool {
	return j.Scope.Policy.Confine.Network == "all" || j.Scope.Policy.AllowsHost(splitHost(host))
}

func amongJailProcesses(s *subject) bool { return s.Scripted || s.Jail.Processes }
