package shell

import (
	"path"
	"strings"

	"agy-auto/gate/vfs"
	"agy-auto/internal/fspath"
)

func cd(c command, args []value) flow {
	flags, args := options(args)
	target := c.variables(c.st).get("HOME").value
	switch {
	case len(args) > 1 || strings.Trim(flags, "LP") != "":
		c.unsure("cd with these arguments")
		target = unknown("$PWD")
	case len(args) == 1 && args[0].is("-"):
		target = c.variables(c.st).get("OLDPWD").value
		c.print(nil)
	case len(args) == 1:
		target = args[0]
	}
	if target.is("") {
		return either(c.st)
	}
	if _, set := c.in.getenv("CDPATH"); set && !path.IsAbs(target.Text) && !strings.HasPrefix(target.Text, ".") {
		c.unsure("cd with CDPATH set")
	}
	dir := value{Word: c.view().locate(target.Word, true)}
	if dir.Scratch {
		return succeeds(enter(c.st, dir, dir))
	}
	if dir.Unknown || fspath.Within(dir.Text, "/proc") || fspath.Within(dir.Text, "/dev") {
		dir.Unknown, dir.forgotten = true, c.usedForgotten
		return succeeds(enter(c.st, dir, dir)).plus(fails(c.st))
	}
	logical := dir
	if !strings.HasSuffix(flags, "P") {
		logical = known(path.Clean(fspath.Under(c.st.logical.Text, target.Text)))
	}
	// The shell drops "name/.." before the kernel sees it, and tries the path as typed if that fails.
	spelled, err := c.files.Resolve("/", logical.Text, true)
	if err == nil && c.files.Kind(spelled) == vfs.Dir {
		dir = known(spelled)
	}
	if c.view().checkSettled(dir.Text); spelled != dir.Text || climbs(strings.TrimLeft(target.Text, "./")) {
		c.unsure("a cd by way of ..")
	}
	result := succeeds(enter(c.st, dir, logical))
	switch isDir := c.files.Kind(dir.Text) == vfs.Dir; {
	case isDir && (c.files.Noted(dir.Text) || c.files.changedRights):
		// Judging the failure too would refuse `mkdir out; cd out; rm ../x`.
		c.unsure("a cd into a directory that the same line makes or changes")
	case isDir && c.files.Permits(dir.Text, vfs.Execute):
		c.files.entered = append(c.files.entered, dir.Text)
	default:
		result.failed = states{c.st}
	}
	return result
}

func enter(st *state, dir, logical value) *state {
	left := &binding{name: "OLDPWD", value: st.logical}
	return st.bind("PWD", nil).bind(left.name, left).with(func(c *state) { c.dir, c.logical = dir, logical })
}

func pwd(c command, args []value) flow {
	c.use(c.st.dir)
	switch flags, operands := options(args); {
	case len(operands) == 0 && (flags == "" || flags == "L"):
		c.print(lineOf(c.st.logical))
	case len(operands) == 0 && flags == "P":
		c.print(lineOf(c.st.dir))
	default:
		c.print(nil)
	}
	return either(c.st)
}
