package shell

import (
	"path"
	"slices"

	"mvdan.cc/sh/v3/syntax"

	"agy-auto/gate/effect"
)

func (a *analyser) simpleCommand(call *syntax.CallExpr, redirs []*syntax.Redirect, st *state) flow {
	a.commands++
	x := a.expander(st)
	x.quiet = comparesOnly(call.Args)
	argv := x.fields(call.Args)
	x.quiet = false
	before := x.st
	for _, assign := range call.Assigns {
		if x.assign(assign); len(argv) > 0 {
			x.st = a.export(x.st, assign.Name.Value)
		}
	}
	if len(argv) == 0 {
		if len(redirs) > 0 && len(call.Assigns) > 0 && a.dialect != bash {
			a.unsure("an assignment with a redirection, which shells order in their own ways")
		}
		return a.redirected(redirs, x.st, func() flow {
			if x.substituted || len(redirs) > 0 {
				return either(x.st)
			}
			return succeeds(x.st)
		})
	}
	if len(call.Assigns) > 0 && slices.Contains([]string{":", "exec", "export", "set", "shift", "unset", "cd"}, argv[0].Text) {
		a.unsure("an assignment before " + argv[0].Text + ", which may outlast it")
	}
	// The redirections cannot see the assignments, which end with the command.
	result := a.redirected(redirs, before, func() flow {
		a.current = call
		return a.dispatch(x.st, argv)
	})
	if a.lastArgument = argv[len(argv)-1]; len(call.Assigns) == 0 {
		return result
	}
	return result.apply(func(end *state) *state {
		for _, assign := range call.Assigns {
			end = end.bind(assign.Name.Value, before.binding(assign.Name.Value))
		}
		return end
	})
}

// dispatch finds a command as the shell does: a function, a builtin or a program.
func (a *analyser) dispatch(st *state, argv []value) flow {
	if !argv[0].Unknown && len(st.bindings) > 0 {
		if function := st.binding(argv[0].Text + "()"); function != nil {
			return a.call(function, st, argv)
		}
	}
	return a.builtinOrProgram(st, argv)
}

func (a *analyser) builtinOrProgram(st *state, argv []value) flow {
	a.invoke(st, argv)
	if !argv[0].Unknown {
		if result, ok := a.builtin(st, argv); ok {
			return result
		}
	}
	return a.program(st, argv)
}

func (a *analyser) invoke(st *state, argv []value) {
	texts := make([]string, len(argv))
	for i, v := range argv {
		texts[i] = v.Text
	}
	if !argv[0].Unknown && texts[0] != "" {
		texts[0] = path.Base(texts[0])
	}
	a.emit(effect.Effect{Kind: effect.Invoke, Argv: texts, Call: a.brokeredCall(st, texts[0], argv), Detail: brief(texts[0])})
}

func (a *analyser) define(decl *syntax.FuncDecl, st *state) flow {
	if decl.Name == nil || len(st.bindings) >= maxVariables {
		return a.subshell(st, func() flow { return a.statement(decl.Body, st) })
	}
	name := decl.Name.Value + "()"
	return succeeds(st.bind(name, &binding{name: name, body: decl.Body, scripted: a.scripted}))
}

func (a *analyser) call(function *binding, st *state, argv []value) flow {
	if a.parallel && len(argv) == 1 && slices.Contains(a.functions, function.body) {
		a.emit(effect.Effect{Kind: effect.ChangeSystem, Detail: "a fork bomb: " + brief(argv[0].Text) + " starts copies of itself"})
		return either(st)
	}
	return a.nested("the function "+argv[0].Text, st, func() flow {
		a.scripted, a.functions = a.scripted || function.scripted, append(slices.Clip(a.functions), function.body)
		return a.returnable(st, argv[1:], func(st *state) flow { return a.statement(function.body, st) })
	})
}

// returnable follows a function or a sourced file, which has arguments and local variables, and which return leaves.
func (a *analyser) returnable(st *state, args []value, body func(*state) flow) flow {
	outer, frame := a.returned, &returns{}
	a.returned = frame
	result := body(st.withParams(args))
	a.returned = outer
	return result.plus(frame.flow).apply(func(end *state) *state {
		for _, name := range frame.locals {
			end = end.bind(name, st.binding(name))
		}
		return end.withParams(st.params[1:])
	})
}

// returns collects the paths that leave a function early, and the names of its local variables.
type returns struct {
	flow
	locals []string
}
