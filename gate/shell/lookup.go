package shell

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"syscall"

	"agy-auto/gate/programs"
	"agy-auto/gate/vfs"
	"agy-auto/internal/fspath"
)

// lookPath finds the file that a command name stands for. It is trusted when it
// is an installed program that the agent cannot have written. A name that is
// not found is trusted too, so that it gets the same verdict on every machine.
func (a *analyser) lookPath(st *state, name string) (file string, trusted bool) {
	p := a.process(st, name)
	if found := p.search(name); found != "" {
		return p.vet(found)
	}
	return "", st.binding("PATH") == nil || !a.variable(st, "PATH").scalar().Unknown
}

// search returns the path that would be executed for a name, or nothing.
func (p *process) search(name string) string {
	dirs := p.variable(p.st, "PATH").scalar()
	if strings.Contains(name, "/") {
		return name
	} else if dirs.Unknown {
		return ""
	}
	for dir := range strings.SplitSeq(dirs.Text, ":") {
		if candidate := cmp.Or(dir, ".") + "/" + name; p.mayExecute(candidate) {
			return candidate
		}
	}
	return ""
}

// which prints where a program is, as which, type -p and command -v do. The
// shell's own PATH may differ, so a line that uses the answer is confined.
func (a *analyser) which(st *state, names []value) flow {
	if !a.substituting || len(names) != 1 || names[0].Unknown || strings.HasPrefix(names[0].Text, "-") ||
		st.binding(names[0].Text+"()") != nil {
		a.print(nil)
		return either(st)
	}
	found := a.process(st, "which").search(names[0].Text)
	a.unsure("the location of " + names[0].Text)
	if found == "" {
		return fails(st)
	}
	a.print(line(known(found)))
	return succeeds(st)
}

func (p *process) mayExecute(name string) bool {
	if !path.IsAbs(name) && p.st.dir.Unknown {
		return true
	}
	// Most candidates are missing, and one system call tells.
	var stat syscall.Stat_t
	if !p.fs.MayHaveMade(name) && syscall.Lstat(spelledFrom(p.st.dir, name), &stat) != nil {
		return false
	}
	at, ok := p.Resolve(programs.Word{Text: name}, true)
	return !ok || p.fs.Kind(at) == vfs.File && (p.untrusted(at) || syscall.Access(at, searchable) == nil)
}

func (p *process) vet(name string) (file string, trusted bool) {
	entry, ok := p.Resolve(programs.Word{Text: name}, false)
	file, followed := p.Resolve(programs.Word{Text: name}, true)
	if !ok || !followed {
		return "", false
	}
	return file, !p.untrusted(entry) && !p.untrusted(file) && !p.fs.Noted(file) && p.installed(path.Dir(name))
}

func (a *analyser) untrusted(file string) bool {
	return slices.ContainsFunc(a.in.Untrusted, func(dir string) bool { return fspath.Within(file, dir) })
}

// installed reports whether dir is one that programs are installed in.
func (a *analyser) installed(dir string) bool {
	inherited, _ := a.environ("PATH")
	for entry := range strings.SplitSeq(inherited+":/bin:/sbin:/usr/bin:/usr/sbin:/usr/local/bin:/opt/homebrew/bin", ":") {
		if path.IsAbs(entry) && path.Clean(entry) == dir {
			return true
		}
	}
	return false
}
