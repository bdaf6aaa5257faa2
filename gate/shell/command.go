package shell

import (
	"path"
	"slices"

	"mvdan.cc/sh/v3/syntax"

	"agy-auto/gate/effect"
)

func (a *analyser) simpleCommand(call *syntax.CallExpr, redirs []*syntax.Redirect, st *state) flow {
	x := a.expander(st)
	x.quiet = comparesOnly(call.Args) && !a.lastArgUsed && st.binding(call.Args[0].Lit()+"()") == nil
	if a.scripted {
		for _, word := range call.Args {
			x.noteSplices(word)
		}
	}
	argv := x.fields(call.Args)
	x.quiet = false
	if len(argv) == 0 {
		return a.assignments(x, call.Assigns, redirs)
	}
	if len(argv) == 1 && argv[0].is("exec") && st.binding("exec()") == nil {
		// Without a command, the redirections last. What they carry is not followed.
		r := a.redirect(redirs, x.st)
		return either(r.st.close(x.st)).plus(fails(x.st))
	}
	// Assignments are expanded before the redirections are made, and cannot see them.
	before := x.st
	for _, assign := range call.Assigns {
		x.assign(assign)
		x.st = a.update(x.st, assign.Name.Value, func(b *binding) { b.exported = true })
	}
	assigned := x.st
	result := a.redirected(redirs, a.unassign(assigned, before, assigned, call.Assigns), func(st *state) flow {
		for _, assign := range call.Assigns {
			st = st.bind(assign.Name.Value, assigned.binding(assign.Name.Value))
		}
		a.current = call
		result := a.dispatch(st, argv)
		if len(call.Assigns) == 0 {
			return result
		}
		return result.apply(func(end *state) *state { return a.unassign(end, before, assigned, call.Assigns) })
	})
	if len(call.Assigns) > 0 && (isSpecialBuiltin(argv[0].Text) || st.binding(argv[0].Text+"()") != nil) {
		a.unsure("an assignment before " + argv[0].Text + ", which may outlast it")
	}
	return a.afterCommand(result, st, before, argv[len(argv)-1])
}

// afterCommand closes process substitutions and sets $_.
func (a *analyser) afterCommand(result flow, start, expanded *state, lastArg value) flow {
	if !a.lastArgUsed && len(start.fds) == len(expanded.fds) {
		return result
	}
	return result.apply(func(st *state) *state {
		for _, d := range expanded.fds {
			if d.fd > 10 {
				st = st.withDescriptor(d.fd, start.descriptor(d.fd))
			}
		}
		if a.lastArgUsed {
			st = a.set(st, "_", lastArg)
		}
		return st
	})
}

// unassign ends the assignments that stood before a command.
func (a *analyser) unassign(st, before, assigned *state, assigns []*syntax.Assign) *state {
	for _, assign := range assigns {
		name := assign.Name.Value
		if st.binding(name).equal(assigned.binding(name)) {
			st = st.bind(name, before.binding(name))
		} else if st.binding(name) != before.binding(name) {
			st = a.forget(st, name)
		}
	}
	return st
}

func isSpecialBuiltin(name string) bool {
	return slices.Contains([]string{":", ".", "source", "eval", "exec", "export", "readonly", "set", "shift", "trap", "unset", "times"}, name)
}

// assignments follows a command that has no name.
func (a *analyser) assignments(x *expander, assigns []*syntax.Assign, redirs []*syntax.Redirect) flow {
	for _, assign := range assigns {
		x.assign(assign)
	}
	if a.lastArgUsed {
		x.st = a.set(x.st, "_", known(""))
	}
	if x.substituted {
		return a.redirected(redirs, x.st, either)
	}
	return a.redirected(redirs, x.st, succeeds)
}

// dispatch finds a command as the shell does: a function, a builtin or a program.
func (a *analyser) dispatch(st *state, argv []value) flow {
	if !argv[0].Unknown && len(st.bindings) > 0 {
		if alias := st.binding(argv[0].Text + "="); alias != nil {
			a.expandAlias(st, alias, argv)
		}
		if function := st.binding(argv[0].Text + "()"); function != nil && function.body != nil {
			return a.call(function, st, argv)
		} else if function != nil {
			a.unsure("the function " + argv[0].Text + ", which differs between branches")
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
	if decl.Name == nil || decl.Name.Value == "command_not_found_handle" || len(st.bindings) >= maxVariables {
		a.unsure("a function that the shell may call by itself")
		return a.subshell(st, func(st *state) flow { return a.statement(decl.Body, st) })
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
		a.scripted = a.scripted || function.scripted
		a.functions = append(slices.Clip(a.functions), function.body)
		f := a.frame
		loops := f.loops
		f.loops = nil
		f.function++
		result := a.returnable(func() flow {
			return a.statement(function.body, st.withParams(append(st.params[:1:1], argv[1:]...)))
		})
		f.loops = loops
		f.function--
		return result.apply(func(end *state) *state { return end.dropLocals(f.function).withParams(st.params) })
	})
}

// returnable follows a function or a sourced file, which return leaves.
func (a *analyser) returnable(body func() flow) flow {
	f := a.frame
	outer := f.returned
	f.returned = &flow{}
	result := body()
	result, f.returned = result.plus(*f.returned), outer
	return result
}

// dropLocals brings back what functions deeper than depth have hidden.
func (st *state) dropLocals(depth int) *state {
	for n := len(st.shadowed); n > 0 && st.shadowed[n-1].function > depth; n-- {
		st = st.bind(st.shadowed[n-1].name, st.shadowed[n-1].hidden)
		st.shadowed = st.shadowed[:n-1]
	}
	return st
}
