package gate

import (
	"os"
	"path"
	"slices"
	"strings"

	"agy-auto/gate/effect"

	"agy-auto/gate/agy/tools"
	"agy-auto/gate/policy"
	"agy-auto/gate/rules"
	"agy-auto/internal/fspath"
	"agy-auto/sandbox/holder"
	"agy-auto/sandbox/jail"
)

// tmp is where a jail shows its temporary directory, if the back end lets it.
const tmp = "/tmp"

// lastingJail is what the projects' jail has of its own, as the analysis and the rules must see it. A nil one has nothing.
type lastingJail struct {
	scope *policy.Scope
	gaps  jail.Gaps
	// reliedOn is set once the analysis has found a file in the jail's own /tmp. It then holds only if the line runs in the jail.
	reliedOn bool
}

// lasting returns the jail that the call would run in.
func (ev *evaluation) lasting() *lastingJail {
	if offer := ev.offer(); ev.lastingJail == nil && offer.none == nil {
		ev.lastingJail = &lastingJail{scope: ev.scope, gaps: offer.gaps}
	}
	return ev.lastingJail
}

func (l *lastingJail) forRules() rules.Jail {
	if l == nil {
		return rules.Jail{}
	}
	own := rules.Jail{Temp: l.inTemp, Processes: !l.gaps.Has(jail.NoLaterSignals)}
	if l.scope.Policy.Confine.Network != "all" {
		own.Port = func(port int) bool { return !holder.PlaceOf(l.scope.Where).MachineServes(port, l.gaps) }
	}
	return own
}

// environment returns what a command finds in the jail, given agy's.
func (l *lastingJail) environment(env []string) []string {
	if l == nil {
		return env
	}
	dir := tmp
	if l.gaps.Has(jail.NoPrivateTmp) {
		dir = l.scope.Temp
	}
	env = slices.DeleteFunc(slices.Clone(env), func(pair string) bool { return strings.HasPrefix(pair, "TMPDIR=") })
	return append(env, "TMPDIR="+dir)
}

// inTemp is rules.Jail.Temp.
func (l *lastingJail) inTemp(p string) (inside, made bool) {
	if fspath.Within(p, l.scope.Temp) {
		return true, true
	}
	return l.covers(p), l.Real(p) != p
}

// covers reports whether the jail's /tmp stands in for the machine's at p. It does not where the jail shows one of the user's places.
func (l *lastingJail) covers(p string) bool {
	if !l.mayCover(p) {
		return false
	}
	_, inWorkspace := l.scope.Root(p)
	_, scratch := l.scope.Scratch(p)
	_, readable := l.scope.Readable(p)
	return !inWorkspace && !scratch && !readable
}

// mayCover is the part of covers that needs no look at the disk.
func (l *lastingJail) mayCover(p string) bool {
	overlaps := func(dir string) bool { return fspath.Within(p, dir) || p != tmp && fspath.Within(dir, p) }
	return l != nil && fspath.Within(p, tmp) && !l.gaps.Has(jail.NoPrivateTmp) &&
		!overlaps(string(l.scope.Home)) && !slices.ContainsFunc(l.scope.Projects, overlaps)
}

// Unlisted is for vfs.View: a pattern matches nothing of the machine's in a directory that is the jail's own.
func (l *lastingJail) Unlisted(p string) bool {
	dir := path.Dir(p)
	return l.covers(p) && (dir == tmp || l.Real(dir) != dir)
}

// Real is for vfs.View. What the agent has not made stays the machine's, since that is what an approval would open.
func (l *lastingJail) Real(p string) string {
	if !l.mayCover(p) {
		return p
	}
	own := l.scope.Temp + p[len(tmp):]
	info, err := os.Lstat(own)
	if err != nil || !l.covers(p) {
		return p
	}
	if p != tmp && isMountPoint(own, info) && fspath.Exists(p) {
		return p
	}
	l.reliedOn = l.reliedOn || p != tmp
	return own
}

// isMountPoint reports whether an entry may be only what an approved path of the machine's /tmp was mounted on.
func isMountPoint(file string, info os.FileInfo) bool {
	if !info.IsDir() {
		return info.Size() == 0 && info.Mode().Perm()&0o222 == 0
	}
	dir, err := os.Open(file)
	if err != nil {
		return false
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(1) // An empty directory is an error.
	return len(names) == 0
}

// movedToTemp returns the files, relative to their project, that a line takes out of it and leaves in a temporary directory.
func movedToTemp(line *tools.Action, judge *rules.Judge) (moved []string) {
	for _, program := range []string{"mv", "rsync", "tar"} {
		var taken []string
		leaves := line.Invokes("mktemp")
		for _, e := range line.Effects {
			if e.Program != program {
				continue
			}
			if _, rel, inProject := judge.Scope.Project(e.Path); inProject && e.Kind == effect.Delete {
				taken = append(taken, rel)
			}
			leaves = leaves || e.Kind == effect.Write && judge.Temporary(e.Path)
		}
		if leaves {
			moved = append(moved, taken...)
		}
	}
	return moved
}
