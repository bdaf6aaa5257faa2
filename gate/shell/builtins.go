package shell

import (
	"slices"
	"strings"

	"agy-auto/gate/effect"
	"agy-auto/gate/programs"
)

// builtin follows a command that the shell runs itself; ok is false for any other.
func (a *analyser) builtin(st *state, argv []value) (result flow, ok bool) {
	name, args := argv[0].Text, argv[1:]
	switch name {
	case "--":
		// The parser leaves the end of the options of time in the command.
		a.unsure("a command that starts with --")
		return a.command(st, args), true
	case ":":
		return succeeds(st), true
	case "cd":
		return a.cd(st, args), true
	case "pushd":
		return a.pushd(st, args), true
	case "popd":
		return a.popd(st, args), true
	case "declare", "typeset", "local", "export", "readonly":
		return a.declare(st, name, asAssignments(args)), true
	case "unset":
		return a.unset(st, args), true
	case "set":
		return a.setBuiltin(st, args), true
	case "shopt":
		return a.shopt(st, args), true
	case "shift":
		a.checkCount(args)
		return shift(st, args), true
	case "read":
		return a.read(st, args), true
	case "mapfile", "readarray":
		return a.mapfile(st, args), true
	case "getopts":
		for _, variable := range append([]value{known("OPTARG"), known("OPTIND")}, args[min(1, len(args)):min(2, len(args))]...) {
			st = a.setNamed(st, variable, unknown("$"+variable.Text))
		}
		return either(st), true
	case "break", "continue":
		return a.leaveLoop(st, argv), true
	case "return":
		return a.leave(st, argv, a.frame.returned), true
	case "exit":
		return a.leave(st, argv, &a.frame.exited), true
	case "eval":
		if len(args) > 0 && args[0].is("--") {
			args = args[1:]
		}
		return a.evaluate(joinValues(args, " "), st, name), true
	case "source", ".":
		return a.source(st, args), true
	case "trap":
		return a.trap(st, args), true
	case "alias":
		return a.alias(st, args), true
	case "exec":
		return a.exec(st, args), true
	case "builtin", "noglob", "nocorrect":
		if len(args) == 0 || name != "builtin" && a.dialect != zsh {
			return flow{}, false
		}
		a.differs(name)
		return a.nested(name, st, func() flow { return a.builtinOrProgram(st, args) }), true
	case "type":
		if flags, names := options(args); flags == "p" || flags == "P" {
			return a.which(st, names), true
		}
		return either(st.print(1, nil)), true
	case "wait", "jobs", "disown", "hash", "unalias", "dirs", "times", "umask", "ulimit", "help":
		if flags, _ := options(args); name == "hash" && strings.Contains(flags, "p") || name == "jobs" && strings.Contains(flags, "x") {
			a.unreadable(name + " -" + flags)
		} else if slices.ContainsFunc(args, mayBeFlag) || name == "wait" && strings.Contains(flags, "p") || name == "dirs" && flags != "" {
			a.unsure(name + " with these options")
		}
		if name == "hash" {
			a.differs(name)
		}
		return either(st.print(1, nil)), true
	case "let":
		x := a.expander(st)
		for _, arg := range args {
			x.arithmeticText(arg)
		}
		return either(x.st), true
	case "enable", "compgen", "complete", "bind", "fc", "history", "caller", "suspend", "logout", "fg", "bg":
		a.unsure(name)
		if flags, _ := options(args); name == "fc" || name != "history" && strings.ContainsAny(flags, "CWFx") {
			a.unreadable(name + " -" + flags)
		}
		return either(st.withUnknownStreams()), true
	}
	if slices.Contains(utilities, name) {
		return a.utility(st, argv), true
	}
	return flow{}, false
}

// utilities are the builtins that are programs as well.
var utilities = []string{"true", "false", "echo", "printf", "test", "[", "pwd", "kill", "command"}

func (a *analyser) utility(st *state, argv []value) flow {
	switch args := argv[1:]; argv[0].Text {
	case "true":
		return succeeds(st)
	case "false":
		return fails(st)
	case "echo":
		return prints(st, a.echo(args))
	case "printf":
		return a.printf(st, args)
	case "test", "[":
		return a.testBuiltin(st, argv)
	case "pwd":
		if len(args) == 0 {
			return prints(st, line(st.logical))
		} else if len(args) == 1 && args[0].is("-P") {
			return prints(st, line(st.dir))
		}
		return either(st.print(1, nil))
	case "kill":
		return a.kill(st, args)
	}
	return a.command(st, argv[1:])
}

// prints is a command that fails only if its output cannot be written.
func prints(st *state, text programs.Stream) flow {
	if d := st.descriptor(1); d.doubtful || d.isFile || d.channel != nil && d.channel.source != nil {
		return either(st.print(1, text))
	}
	return succeeds(st.print(1, text))
}

// line is a stream of one value and a newline.
func line(v value) programs.Stream {
	if !v.Unknown {
		v.Text += "\n"
	}
	return constant(v)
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
		return either(st.print(1, nil))
	}
	if flags != "" || a.dialect == zsh && slices.Contains([]string{"cd", "exit", "export", "set", "unset", "eval", "read"}, args[0].Text) {
		a.unsure("command " + args[0].Text)
	}
	return a.nested("command", st, func() flow { return a.builtinOrProgram(st, args) })
}

// exec is followed as a plain command, since the shell can outlive a failed one.
func (a *analyser) exec(st *state, args []value) flow {
	if len(args) > 2 && args[0].is("-a") {
		a.unsure("exec -a")
		args = args[2:]
	}
	flags, args := options(args)
	if flags != "" || len(args) == 0 {
		a.unsure("exec with options")
	}
	if len(args) == 0 {
		return either(st)
	}
	a.invoke(st, args)
	result := a.program(st, args)
	for _, end := range result.all() {
		a.mayAbort(end)
	}
	return result
}

func (a *analyser) kill(st *state, args []value) flow {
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
	return either(st.print(1, nil))
}
