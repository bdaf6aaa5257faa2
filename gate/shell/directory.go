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

const missingDirectory = "a cd into a directory that the same line may fail to make"

func (a *analyser) cd(st *state, args []value) flow {
	flags, args := options(args)
	target := a.variable(st, "HOME").scalar()
	switch {
	case len(args) > 1 || strings.Trim(flags, "LP") != "":
		a.unsure("cd with these arguments")
		return either(a.enter(st, unknown("$PWD"), unknown("$PWD"))).plus(fails(st))
	case len(args) == 1 && args[0].is("-"):
		target, st = a.variable(st, "OLDPWD").scalar(), st.print(1, nil)
	case len(args) == 1:
		target = args[0]
	}
	if target.is("") {
		return either(st)
	}
	result := a.changeDirectory(st, target, strings.HasSuffix(flags, "P"))
	if st.options&errExit != 0 && !a.tested {
		a.frame.exited = a.frame.exited.plus(flow{failed: result.failed})
		result.failed = nil
	}
	return result
}

func (a *analyser) changeDirectory(st *state, target value, physical bool) flow {
	if !a.presumedUnset(st, "CDPATH") && !path.IsAbs(target.Text) && !strings.HasPrefix(target.Text, ".") {
		a.unsure("cd with CDPATH set")
	}
	if a.fs.Relinked() > 0 {
		a.unsure("a cd after the line has moved links or directories")
	}
	dir := value{Word: a.process(st, "cd").locate(target.Word, true)}
	if dir.Unknown {
		result := succeeds(a.enter(st, dir, dir))
		if !dir.Scratch {
			result.failed = states{st}
		}
		return result
	}
	logical := known(path.Clean(target.Text))
	if !path.IsAbs(target.Text) {
		logical = known(path.Join(st.logical.Text, target.Text))
	}
	if physical {
		logical = dir
	}
	// The shell drops "name/.." before the kernel sees it, and tries the path as typed if that fails.
	if spelled, err := a.fs.Resolve("/", logical.Text, true); err == nil && spelled != dir.Text {
		result := a.tryEnter(st, known(spelled), logical)
		if len(result.failed) == 0 && !climbs(strings.TrimLeft(target.Text, "./")) {
			return result
		}
		return result.plus(a.tryEnter(st, dir, dir)).plus(fails(st))
	}
	result := a.tryEnter(st, dir, logical)
	if climbs(strings.TrimLeft(target.Text, "./")) && syscall.Access(spelledFrom(st, target.Text), searchable) != nil {
		result = result.plus(fails(st))
	}
	return result
}

func spelledFrom(st *state, name string) string {
	if path.IsAbs(name) {
		return name
	}
	return st.dir.Text + "/" + name
}

// searchable is X_OK, for access(2).
const searchable = 1

func (a *analyser) tryEnter(st *state, dir, logical value) flow {
	if fspath.Within(dir.Text, "/proc") || fspath.Within(dir.Text, "/dev") {
		dir, logical = unknown(dir.Text), unknown(dir.Text)
		return succeeds(a.enter(st, dir, logical)).plus(fails(st))
	}
	a.checkSettled(st, dir.Text)
	a.relied.add(dir.Text)
	result := succeeds(a.enter(st, dir, logical))
	switch {
	case a.fs.Kind(dir.Text) != vfs.Dir:
		result.failed = states{st}
	case a.fs.Noted(dir.Text) || a.writtenDirs.covers(dir.Text):
		unlikely := st.clone()
		unlikely.unlikely = true
		result.failed = states{unlikely}
	case syscall.Access(a.fs.Real(dir.Text), searchable) != nil:
		result.failed = states{st}
	}
	return result
}

func (a *analyser) enter(st *state, dir, logical value) *state {
	c := a.set(st, "OLDPWD", a.variable(st, "PWD").scalar())
	if c.binding("PWD") != nil {
		c = a.set(c, "PWD", logical)
	}
	c = c.clone()
	c.dir, c.logical = dir, logical
	return c
}

func (a *analyser) pushd(st *state, args []value) flow {
	if len(args) != 1 || strings.IndexAny(args[0].Text, "+-") == 0 || len(st.pushed) >= maxVariables {
		return a.loseDirectory(st, "pushd")
	}
	result := a.cd(st.print(1, nil), args)
	result.ok = flow{ok: result.ok}.apply(func(end *state) *state {
		c := end.clone()
		c.pushed = append(slices.Clip(st.pushed), st.logical)
		return c
	}).ok
	return a.withoutStackInSh(result, st)
}

func (a *analyser) popd(st *state, args []value) flow {
	n := len(st.pushed)
	switch {
	case len(args) > 0 || n == 0 && a.in.Persistent || n > 0 && st.pushed[n-1].splits:
		return a.loseDirectory(st, "popd")
	case n == 0:
		return fails(st)
	}
	c := st.print(1, nil).clone()
	c.pushed = st.pushed[:n-1]
	return a.withoutStackInSh(a.cd(c, st.pushed[n-1:]), st)
}

// withoutStackInSh adds the failure of a shell that has no pushd.
func (a *analyser) withoutStackInSh(result flow, st *state) flow {
	if a.dialect == posix {
		return result.plus(fails(st))
	}
	return result
}

func (a *analyser) loseDirectory(st *state, builtin string) flow {
	a.unsure(builtin + " with these arguments")
	c := a.enter(st, unknown("$PWD"), unknown("$PWD"))
	c.pushed = []value{unknownList("$DIRSTACK")}
	return either(c)
}

// startIn is the state of a program that another starts in a directory of its choice.
func (a *analyser) startIn(st *state, dir programs.Word) *state {
	c := st.bind("PWD", nil)
	c.dir = value{Word: a.process(st, "").locate(dir, true)}
	c.logical = c.dir
	return c
}
