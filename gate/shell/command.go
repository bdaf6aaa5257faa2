package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"agy-auto/gate/effect"
	"agy-auto/gate/programs"
	"agy-auto/sandbox/grant"
)

// A command is a simple command on one path, once its words are expanded and its files are open.
type command struct {
	frame
	st *state
}

func simpleCommand(f frame, call *syntax.CallExpr, redirs []*syntax.Redirect, st *state) flow {
	f.commands++
	f.site = call
	x := f.expander(st)
	x.quiet = comparesOnly(call.Args)
	argv := x.fields(call.Args...)
	x.quiet = false
	before := x.st
	for _, assign := range call.Assigns {
		v := x.assigned(assign)
		if x.st = f.variables(x.st).set(assign.Name.Value, v); len(argv) > 0 {
			x.st = f.variables(x.st).export(assign.Name.Value)
		}
	}
	if len(argv) == 0 {
		if len(redirs) > 0 && len(call.Assigns) > 0 && f.dialect != bash {
			f.unsure("an assignment with a redirection, which shells order in their own ways")
		}
		if len(redirs) == 0 && !x.substituted {
			return succeeds(x.st)
		}
		return redirected(f, redirs, x.st, func(frame) flow { return either(x.st) })
	}
	if len(call.Assigns) > 0 && slices.Contains([]string{":", "exec", "export", "set", "shift", "unset", "cd"}, argv[0].Text) {
		f.unsure("an assignment before " + argv[0].Text + ", which may outlast it")
	}
	// The redirections cannot see the assignments, which end with the command.
	result := redirected(f, redirs, before, func(f frame) flow {
		if function := x.st.bindings[argv[0].Text+"()"]; function != nil && !argv[0].Unknown {
			return walker{f}.call(function, x.st, argv[1:])
		}
		// The function may have been exported, or defined after the trap that calls it.
		// Inside itself, one that was not exported wraps a program of its name.
		if function := f.functions[argv[0].Text]; function != nil && (function.body != f.function || f.exportsFunctions) {
			c, jumps := command{f, x.st}.perhaps(), f.jumps
			walker{c.frame}.call(function, c.st, argv[1:])
			f.jumps = jumps
		}
		return command{f, x.st}.run(argv)
	})
	f.lastArgument = argv[len(argv)-1]
	for _, assign := range call.Assigns {
		result = result.apply(func(end *state) *state { return end.bind(assign.Name.Value, before.bindings[assign.Name.Value]) })
	}
	return result
}

// run follows a builtin or a program.
func (c command) run(argv []value) flow {
	c.invoke(argv)
	if result, ok := builtin(c, argv); ok {
		return result
	}
	c.program(argv)
	return either(c.st)
}

// invoke records the command for users' rules and, if the line itself shows it, for the broker.
func (c command) invoke(argv []value) {
	e := effect.Effect{Kind: effect.Invoke, Argv: make([]string, len(argv))}
	for i, v := range argv {
		e.Argv[i] = v.Text
	}
	if !argv[0].Unknown && argv[0].Text != "" {
		e.Argv[0] = path.Base(argv[0].Text)
	}
	if e.Detail = brief(e.Argv[0]); !c.scripted && !argv[0].Unknown && grant.Brokered(e.Argv[0]) {
		e.Call = c.report.addCall(c.site, c.st, e.Argv[0], argv[1:])
	}
	c.emit(e)
}

// runs records unknown code, in a file if that is known.
func (c command) runs(file, detail string) {
	c.process("").Emit(effect.Effect{Kind: effect.Run, Path: file, Detail: brief(detail)})
}

// opaque is the flow of a command whose output and status are unknown.
func (c command) opaque() flow {
	c.print(nil)
	return either(c.st)
}

// program follows a command that is found as execvp would find it.
func (c command) program(argv []value) {
	first := argv[0]
	if first.Unknown {
		c.runs("", first.Text)
		if name := literalBase(first); name != "" { // The end of "$dir/rm" still names the program.
			c.named(name, argv[1:])
		} else if c.couldBeAnything(first) {
			c.unreadable("the command " + first.Text)
		}
		c.print(nil)
		return
	}
	if first.Text == "" {
		return
	}
	c.budget.steps += 4 // for the search of PATH
	name := path.Base(first.Text)
	checkExports(c, name)
	file, trusted := c.view().lookPath(first.Text)
	if trusted {
		if !c.named(name, argv[1:]) {
			c.runs("", name)
		}
		return
	}
	c.runs(file, first.Text)
	// Unknown code that goes by a known name is taken to do at least what that name does.
	if c.named(name, argv[1:]); file != "" {
		if target := path.Base(file); target != name {
			c.named(target, argv[1:])
		}
		readExecutable(c, file, argv)
	}
	c.print(nil)
}

// literalBase returns the last part of an unknown path, if that was typed out.
func literalBase(word value) string {
	if name := path.Base(word.Text); name != word.Text && !strings.ContainsAny(name, "$`)}") {
		return name
	}
	return ""
}

// couldBeAnything reports whether a word is text that the line computes, rather than some path or a variable of the user's.
func (c command) couldBeAnything(word value) bool {
	if !word.Unknown || word.Scratch || word.Prefix+word.Beneath+literalBase(word) != "" {
		return false
	}
	name := strings.Trim(word.Text, "${}")
	return !syntax.ValidName(name) || !c.variables(c.st).get(name).inherited
}

// named follows the program of a given name, and reports whether it is one that is understood.
func (c command) named(name string, args []value) (understood bool) {
	switch d, isShell := shellNamed(name); {
	case isShell:
		startShell(c, d, name, args)
	case slices.Contains(utilities, name):
		c.doubtOutput() // The program differs from the builtin in details.
		utility(c, name, args)
	case name == "which" && len(args) == 1:
		which(c, args)
	default:
		return c.fromTable(name, args)
	}
	return true
}

// fromTable has package programs follow a program.
func (c command) fromTable(name string, args []value) (understood bool) {
	words := append(make([]programs.Word, 0, 1+len(args)), programs.Word{Text: name})
	for _, v := range args {
		if v.Single = v.Unknown && !v.splits; v.splits && v.Prefix != "" {
			c.unsure("the unquoted " + v.Text + ", which may be several arguments")
		}
		words = append(words, v.Word)
	}
	p := c.process(name)
	stdout, understood := programs.Analyse(p, words)
	if !understood && slices.Contains(c.in.Readonly, name) {
		programs.ReadsOperands(p, words)
		understood = true
	}
	p.exit()
	if c.print(stdout); c.stdin != nil {
		c.stdin.offered = true
	}
	return understood
}
