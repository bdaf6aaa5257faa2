package shell

import (
	"path"
	"slices"
	"strings"
	"syscall"

	"agy-auto/gate/programs"
	"agy-auto/gate/vfs"
	"agy-auto/internal/fspath"
)

func (a *analyser) cd(st *state, args []value) flow {
	flags, args := options(args)
	target := a.variable(st, "HOME").scalar()
	switch {
	case len(args) > 1 || strings.Trim(flags, "LP") != "":
		a.unsure("cd with these arguments")
		target = unknown("$PWD")
	case len(args) == 1 && args[0].is("-"):
		target = a.variable(st, "OLDPWD").scalar()
		a.print(nil)
	case len(args) == 1:
		target = args[0]
	}
	if target.is("") {
		return either(st)
	}
	if _, set := a.environ("CDPATH"); set && !path.IsAbs(target.Text) && !strings.HasPrefix(target.Text, ".") {
		a.unsure("cd with CDPATH set")
	}
	dir := value{Word: a.process(st, "cd").locate(target.Word, true)}
	if dir.Scratch {
		return succeeds(a.enter(st, dir, dir))
	}
	if dir.Unknown || fspath.Within(dir.Text, "/proc") || fspath.Within(dir.Text, "/dev") {
		dir.Unknown = true
		return succeeds(a.enter(st, dir, dir)).plus(fails(st))
	}
	logical := dir
	if !strings.HasSuffix(flags, "P") {
		logical = known(path.Clean(spelledFrom(st.logical, target.Text)))
	}
	// The shell drops "name/.." before the kernel sees it, and tries the path as typed if that fails.
	spelled, err := a.fs.Resolve("/", logical.Text, true)
	if err == nil && a.fs.Kind(spelled) == vfs.Dir {
		dir = known(spelled)
	}
	if a.checkSettled(dir.Text); spelled != dir.Text || climbs(strings.TrimLeft(target.Text, "./")) {
		a.unsure("a cd by way of ..")
	}
	result := succeeds(a.enter(st, dir, logical))
	switch {
	case a.fs.Kind(dir.Text) == vfs.Dir && (a.fs.Noted(dir.Text) || a.changedRights):
		// Judging the failure too would refuse `mkdir out; cd out; rm ../x`.
		a.unsure("a cd into a directory that the same line makes or changes")
	case a.fs.Kind(dir.Text) != vfs.Dir || syscall.Access(a.fs.Real(dir.Text), searchable) != nil:
		result.failed = states{st}
	default:
		a.entered = append(a.entered, dir.Text)
	}
	return result
}

func spelledFrom(dir value, name string) string {
	if path.IsAbs(name) {
		return name
	}
	return dir.Text + "/" + name
}

// X_OK and R_OK, for access(2).
const searchable, readable = 1, 4

func (a *analyser) enter(st *state, dir, logical value) *state {
	left := &binding{name: "OLDPWD", values: []value{st.logical}}
	return st.bind("PWD", nil).bind(left.name, left).with(func(c *state) { c.dir, c.logical = dir, logical })
}

// directoryStack is pushd and popd.
func (a *analyser) directoryStack(st *state, builtin string, args []value) flow {
	a.print(nil)
	last := len(st.pushed) - 1
	switch {
	case builtin == "pushd" && len(args) == 1 && last < maxVariables:
		pushed := append(slices.Clip(st.pushed), st.logical)
		return a.cd(st, args).apply(func(end *state) *state { return end.with(func(c *state) { c.pushed = pushed }) })
	case builtin == "popd" && len(args) == 0 && last >= 0:
		return a.cd(st.with(func(c *state) { c.pushed = st.pushed[:last] }), st.pushed[last:])
	}
	return either(a.enter(st, unknown("$PWD"), unknown("$PWD")))
}

// startIn is the state of a program that another starts in a directory of its choice.
func (a *analyser) startIn(st *state, dir programs.Word) *state {
	at := value{Word: a.process(st, "").locate(dir, true)}
	return a.enter(st, at, at)
}
