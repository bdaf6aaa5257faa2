package shell

import (
	"slices"
	"strconv"
	"strings"

	"agy-auto/gate/effect"
)

// builtin follows a command that the shell runs itself; ok is false for any other.
func (a *analyser) builtin(st *state, argv []value) (result flow, ok bool) {
	name, args := argv[0].Text, argv[1:]
	switch name {
	case ":":
		return succeeds(st), true
	case "cd":
		return a.cd(st, args), true
	case "set":
		return a.setBuiltin(st, args), true
	case "unset":
		return a.unset(st, args), true
	case "exit":
		if len(args) == 0 || len(args) == 1 && args[0].isNumber() {
			a.jumps, a.exited, a.mayExit = a.jumps+1, st, true
			return flow{}, true
		}
	case "type":
		if flags, names := options(args); flags == "p" || flags == "P" {
			return a.which(st, names), true
		}
		fallthrough
	case "wait", "jobs", "disown", "times", "umask", "help":
		if flags, _ := options(args); !slices.ContainsFunc(args, mayBeFlag) && !strings.Contains(flags, "x") &&
			(name != "wait" || flags == "") {
			a.print(nil)
			return either(st), true
		}
	case "export":
		if flags, names := options(args); len(names) == 0 && !strings.Contains(flags, "f") {
			a.emit(effect.Effect{Kind: effect.ShowVariable, Detail: name})
		}
	default:
		if slices.Contains(utilities, name) {
			return a.utility(st, argv), true
		}
		if !slices.Contains(roughBuiltins, name) {
			return flow{}, false
		}
	}
	a.unsure(name)
	return a.roughBuiltin(st, name, args), true
}

// utilities are the builtins that are programs as well.
var utilities = []string{"true", "false", "echo", "printf", "test", "[", "pwd", "kill", "command"}

// roughBuiltins count as unknown code.
var roughBuiltins = []string{
	"--", ".", "alias", "bg", "bind", "break", "builtin", "caller", "compgen", "complete", "continue", "declare", "dirs", "enable",
	"eval", "exec", "fc", "fg", "getopts", "hash", "history", "let", "local", "logout", "mapfile", "nocorrect", "noglob", "popd",
	"pushd", "read", "readarray", "readonly", "return", "shift", "shopt", "source", "suspend", "trap", "typeset", "ulimit", "unalias",
}

// roughBuiltin follows the usual use of a builtin, which is enough to find plain harm and to pass ordinary work.
func (a *analyser) roughBuiltin(st *state, name string, args []value) flow {
	flags, operands := options(args)
	switch name {
	case "--", "builtin", "noglob", "nocorrect", "exec":
		if name == "exec" && strings.HasSuffix(flags, "a") && len(operands) > 0 {
			operands = operands[1:]
		}
		if len(operands) > 0 {
			return a.nested(name, st, func() flow { return a.builtinOrProgram(st, operands) })
		}
	case "eval":
		return a.evaluateWord(joinValues(operands, " "), st, name)
	case "source", ".":
		return a.source(st, operands)
	case "trap":
		if traps := st.traps; len(operands) > 1 && len(traps) < maxStates {
			return succeeds(st.with(func(c *state) { c.traps = append(slices.Clip(traps), operands[0]) }))
		}
	case "pushd", "popd":
		return a.directoryStack(st, name, operands)
	case "read":
		return a.read(st, args)
	case "mapfile", "readarray":
		return either(a.mapfile(st, args))
	case "shift":
		n, err := strconv.Atoi(append(args, known("1"))[0].Text)
		switch {
		case err != nil || n < 0 ||
			slices.ContainsFunc(st.params[:min(n, len(st.params)-1)+1], func(v value) bool { return v.splits }):
		case n < len(st.params):
			return succeeds(st.withParams(st.params[1+n:]))
		default:
			return fails(st)
		}
	case "shopt":
		a.dotGlob = a.dotGlob || flags == "s" && slices.Contains(operands, known("dotglob"))
	case "return":
		if a.returned != nil {
			status := either(st)
			if len(args) == 1 && !args[0].Unknown {
				status = decided(st, args[0].is("0"))
			}
			all := a.returned.plus(status)
			a.returned.flow = flow{a.bounded(all.ok), a.bounded(all.failed)}
			a.jumps++
			return flow{}
		}
	case "break", "continue":
		if a.loop != nil {
			paths := &a.loop.broken
			if name == "continue" {
				paths = &a.loop.continued
			}
			*paths = a.bounded(paths.with(st))
			a.jumps++
			return flow{}
		}
	}
	a.print(nil)
	return either(st)
}

func (a *analyser) utility(st *state, argv []value) flow {
	switch args := argv[1:]; argv[0].Text {
	case "true":
		return succeeds(st)
	case "false":
		return fails(st)
	case "echo":
		a.print(a.echo(args))
	case "printf":
		return a.printf(st, args)
	case "test":
		return a.test(st, args)
	case "[":
		if len(args) == 0 || !args[len(args)-1].is("]") {
			a.unsure("[ without ]")
			return either(st)
		}
		return a.test(st, args[:len(args)-1])
	case "pwd":
		switch {
		case len(args) == 0 || len(args) == 1 && args[0].is("-L"):
			a.print(line(st.logical))
		case len(args) == 1 && args[0].is("-P"):
			a.print(line(st.dir))
		default:
			a.print(nil)
		}
	case "kill":
		a.kill(args)
	default:
		return a.command(st, args)
	}
	return either(st)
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
	return letters.String(), args
}

func mayBeFlag(v value) bool {
	return v.Unknown && !v.number && !v.job && (v.splits || v.Prefix == "" || v.Prefix[0] == '-')
}

func (a *analyser) command(st *state, args []value) flow {
	flags, args := options(args)
	if flags == "v" {
		return a.which(st, args)
	}
	if strings.ContainsAny(flags, "vV") || len(args) == 0 {
		a.print(nil)
		return either(st)
	}
	if flags != "" || a.dialect == zsh && slices.Contains([]string{"cd", "exit", "set", "unset"}, args[0].Text) {
		a.unsure("command " + args[0].Text)
	}
	return a.nested("command", st, func() flow { return a.builtinOrProgram(st, args) })
}

func (a *analyser) setBuiltin(st *state, args []value) flow {
	if len(args) == 0 {
		a.emit(effect.Effect{Kind: effect.ShowVariable, Detail: "set"})
		a.print(nil)
	}
	for len(args) > 0 && !args[0].Unknown && strings.IndexAny(args[0].Text, "-+") == 0 {
		flag := brief(args[0].Text)
		if args = args[1:]; flag == "--" {
			return succeeds(st.withParams(args))
		}
		for _, letter := range flag[1:] {
			name := string(letter)
			if letter == 'o' && len(args) > 0 {
				name, args = args[0].Text, args[1:]
			}
			st = a.setOption(st, name, flag[0] == '-')
		}
	}
	if len(args) > 0 {
		a.unsure("set " + args[0].Text)
		st = st.withParams(args)
	}
	return succeeds(st)
}

// setOption handles an option of set or of a shell's command line.
func (a *analyser) setOption(st *state, name string, on bool) *state {
	switch name {
	case "e", "errexit", "u", "nounset":
		a.mayExit = true
		return st.with(func(c *state) { c.errExit = c.errExit && name[0] != 'e' || on && name[0] == 'e' })
	case "pipefail":
	default:
		a.unsure("the shell option " + name)
	}
	return st
}

func (a *analyser) kill(args []value) {
	targets := args
	switch {
	case len(args) == 0 || args[0].is("-l") || args[0].is("-L"):
		targets = nil
	case args[0].is("-0") && !slices.ContainsFunc(args[1:], func(v value) bool { return strings.HasPrefix(v.Text, "-") }):
		targets = nil
	case args[0].is("-s") || args[0].is("-n"):
		targets = args[min(2, len(args)):]
	case !args[0].Unknown && strings.HasPrefix(args[0].Text, "-"):
		targets = args[1:]
	}
	for _, target := range targets {
		if !target.job && !target.is("--") && !target.is("") && (target.Unknown || target.Text[0] != '%') {
			a.emit(effect.Effect{Kind: effect.Signal, Detail: brief("kill " + joinValues(args, " ").Text)})
		}
	}
	a.print(nil)
}
