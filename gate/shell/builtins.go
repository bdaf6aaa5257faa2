package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"agy-auto/gate/effect"
)

// utilities are the builtins that are programs as well.
var utilities = []string{"true", "false", "echo", "printf", "test", "[", "pwd", "kill", "command"}

// unfollowed are the builtins that count as unknown code, and that need no more than that. Any other name is taken for a program.
var unfollowed = []string{
	"alias", "bg", "bind", "caller", "compgen", "complete", "declare", "dirs", "enable", "export", "fc", "fg", "hash", "history",
	"let", "local", "logout", "readonly", "shopt", "suspend", "typeset", "ulimit", "unalias",
}

// builtin follows a command that the shell runs itself; ok is false for any other.
func builtin(c command, argv []value) (result flow, ok bool) {
	name, args := argv[0].Text, argv[1:]
	flags, operands := options(args)
	switch {
	case argv[0].Unknown:
		return flow{}, false
	case name == ":":
		return succeeds(c.st), true
	case name == "cd":
		return cd(c, args), true
	case name == "set":
		return set(c, args), true
	case name == "unset":
		return unset(c, flags, operands), true
	case name == "exit" && (len(args) == 0 || len(args) == 1 && args[0].isNumber()):
		if c.mayExit = true; len(args) == 0 || args[0].Unknown || args[0].is("0") {
			c.jumps++
		}
		return flow{}, true
	case name == "type" && (flags == "p" || flags == "P"):
		return which(c, operands), true
	case slices.Contains(utilities, name):
		return utility(c, name, args), true
	case slices.Contains([]string{"type", "wait", "jobs", "disown", "times", "umask", "help"}, name):
		// jobs -x runs a command, and wait -p sets a variable.
		if slices.ContainsFunc(args, value.mayBeFlag) || strings.Contains(flags, "x") || name == "wait" && flags != "" {
			c.unsure(name)
		}
		return c.opaque(), true
	}
	if result, ok = skimBuiltin(c, name, flags, operands); ok {
		c.unsure(name)
	}
	return result, ok
}

// skimBuiltin reads the code that a builtin runs, and forgets what it changes.
func skimBuiltin(c command, name, flags string, operands []value) (result flow, ok bool) {
	switch name {
	case "exec", "builtin", "noglob", "nocorrect", "--":
		if name == "exec" && strings.HasSuffix(flags, "a") && len(operands) > 0 {
			operands = operands[1:]
		}
		if len(operands) > 0 && c.descend(name) {
			c.jumps++ // exec does not return.
			return c.run(operands), true
		}
	case "eval":
		return evaluate(c, joinValues(operands), name), true
	case "source", ".":
		return source(c, operands), true
	case "trap":
		if len(operands) > 1 {
			trap(c, operands[0])
		}
	case "pushd":
		return cd(c, operands), true
	case "popd":
		c.st = enter(c.st, forgotten("$PWD"), forgotten("$PWD"))
	case "read", "mapfile", "readarray", "getopts":
		for _, name := range append(operands, known("REPLY")) {
			c.st = c.variables(c.st).forget(name.Text)
		}
	case "shift":
		c.st = c.st.withParams(forgotten("$@"))
	case "exit", "return", "break", "continue":
		c.jumps++
	default:
		if !slices.Contains(unfollowed, name) {
			return flow{}, false
		}
	}
	return c.opaque(), true
}

func utility(c command, name string, args []value) flow {
	switch name {
	case "true", "false":
		return decided(c.st, name == "true")
	case "echo":
		c.print(echo(c.frame, args))
		return either(c.st)
	case "printf":
		return printf(c, args)
	case "test":
		return test(c, args)
	case "[":
		if last := len(args) - 1; last >= 0 && args[last].is("]") {
			return test(c, args[:last])
		}
		c.unsure("[ without ]")
	case "pwd":
		return pwd(c, args)
	case "kill":
		kill(c, args)
	case "command":
		return commandBuiltin(c, args)
	}
	return c.opaque()
}

// options splits the leading flags, none of which takes a value, from the operands.
func options(args []value) (flags string, operands []value) {
	var letters strings.Builder
	for len(args) > 0 && !args[0].Unknown && len(args[0].Text) > 1 && args[0].Text[0] == '-' {
		flag := args[0].Text
		if args = args[1:]; flag == "--" {
			break
		}
		letters.WriteString(flag[1:])
	}
	return letters.String(), slices.Clip(args)
}

func commandBuiltin(c command, args []value) flow {
	flags, args := options(args)
	if flags == "v" {
		return which(c, args)
	}
	if strings.ContainsAny(flags, "vV") || len(args) == 0 || !c.descend("command") {
		return c.opaque()
	}
	// zsh looks for a program of that name, not for the builtin.
	if flags != "" || c.dialect == zsh && slices.Contains([]string{"cd", "exit", "set", "unset"}, args[0].Text) {
		c.unsure("command " + args[0].Text)
	}
	return c.run(args)
}

// which prints where a program is, as which, type -p and command -v do. The
// shell's own PATH may differ, so a line that uses the answer is jailed.
func which(c command, names []value) flow {
	if !c.substituting || len(names) != 1 || names[0].Unknown || strings.HasPrefix(names[0].Text, "-") {
		return c.opaque()
	}
	c.unsure("the location of " + names[0].Text)
	found := c.view().search(names[0].Text)
	if found != "" {
		c.print(lineOf(known(found)))
	}
	return decided(c.st, found != "")
}

func set(c command, args []value) flow {
	if len(args) == 0 {
		c.emit(effect.Effect{Kind: effect.ShowVariable, Detail: "set"})
		c.print(nil)
	}
	for len(args) > 0 && !args[0].Unknown && strings.IndexAny(args[0].Text, "-+") == 0 {
		flag := brief(args[0].Text)
		if args = args[1:]; flag == "--" {
			return succeeds(c.st.withParams(args...))
		}
		for _, letter := range flag[1:] {
			name := string(letter)
			if letter == 'o' && len(args) > 0 {
				name, args = args[0].Text, args[1:]
			}
			c.st = setOption(c, name, flag[0] == '-')
		}
	}
	if len(args) > 0 {
		c.unsure("set " + args[0].Text)
		return succeeds(c.st.withParams(args...))
	}
	return succeeds(c.st)
}

// setOption handles an option of set or of a shell's command line.
func setOption(c command, name string, on bool) *state {
	switch name {
	case "e", "errexit":
		c.mayExit = true
		return c.st.with(func(st *state) { st.errExit = on })
	case "u", "nounset":
		c.mayExit = true
	case "pipefail":
	case "a", "allexport":
		c.exportsFunctions = c.exportsFunctions || on
		fallthrough
	default:
		c.unsure("the shell option " + name)
	}
	return c.st
}

func unset(c command, flags string, names []value) flow {
	for _, name := range names {
		if name.Unknown || !syntax.ValidName(name.Text) || flags != "" && flags != "v" {
			c.unsure("unset " + name.Text)
		} else {
			c.st = c.variables(c.st).unset(name.Text)
		}
	}
	return either(c.st)
}

// declare follows export, and skims declare, local, readonly and their like.
func declare(f frame, clause *syntax.DeclClause, st *state) flow {
	x, builtin, end := f.expander(st), clause.Variant.Value, st
	argv, flags, listsAll := []value{known(builtin)}, "", true
	for _, arg := range clause.Args {
		if arg.Name == nil {
			word := x.text(arg.Value)
			argv, flags = append(argv, word), brief(flags+word.Text)
			listsAll = listsAll && strings.HasPrefix(word.Text, "-") && !strings.ContainsAny(word.Text, "fF")
			continue
		}
		name := arg.Name.Value
		argv, listsAll = append(argv, known(name)), false
		if !arg.Naked { // All the values are expanded before any is assigned.
			end = f.variables(end).set(name, x.assigned(arg))
		} else if strings.Contains(flags, "p") {
			x.show(x.lookup(name))
		}
		if strings.Trim(flags, "-grx") != "" {
			end = f.variables(end).forget(name)
		}
		if builtin == "export" || strings.Contains(flags, "x") {
			end = f.variables(end).export(name)
		}
	}
	if strings.Contains(flags, "f") && (builtin == "export" || strings.Contains(flags, "x")) {
		f.exportsFunctions = true
	}
	if (command{f, st}).invoke(argv); listsAll {
		f.emit(effect.Effect{Kind: effect.ShowVariable, Detail: builtin})
		f.print(nil)
	}
	return either(end)
}

// kill reports a signal to anything but the line's own jobs.
func kill(c command, args []value) {
	targets := args
	switch {
	case len(args) == 0 || args[0].is("-l", "-L"):
		return
	case args[0].is("-0") && !slices.ContainsFunc(args[1:], func(v value) bool { return strings.HasPrefix(v.Text, "-") }):
		return
	case args[0].is("-s", "-n"):
		targets = args[min(2, len(args)):]
	case !args[0].Unknown && strings.HasPrefix(args[0].Text, "-"):
		targets = args[1:]
	}
	isForeign := func(v value) bool { return !v.job && !v.is("--", "") && (v.Unknown || v.Text[0] != '%') }
	if slices.ContainsFunc(targets, isForeign) {
		c.emit(effect.Effect{Kind: effect.Signal, Detail: brief("kill " + joinValues(args).Text)})
	}
}
