package shell

import (
	"mvdan.cc/sh/v3/syntax"
)

// list follows statements in order, from each of the paths in.
func (a *analyser) list(stmts []*syntax.Stmt, in states) flow {
	result := flow{ok: in}
	for i, stmt := range stmts {
		before := result.all()
		if result = a.each(stmt, before); len(result.ok)+len(result.failed) == 0 && i < len(stmts)-1 {
			if !a.dead {
				return a.branch(stmts[i+1:], nil, before)
			}
			result.ok = before
		}
		for _, st := range result.failed {
			if st.options&errExit != 0 {
				a.mayAbort(st)
			}
		}
	}
	return result
}

// mayAbort notes that the shell can end here, which cuts its output short.
func (a *analyser) mayAbort(st *state) {
	if len(st.channels) > 0 {
		a.frame.exited.failed = a.bounded(a.frame.exited.failed.with(st))
	}
}

func (a *analyser) each(stmt *syntax.Stmt, in states) flow {
	var result flow
	for _, st := range a.bounded(in) {
		result = result.plus(a.statement(stmt, st))
	}
	return result
}

// branch follows statements from the paths that take them. Visible code that no
// path takes is still read for its effects, so that a misjudged condition hides nothing.
func (a *analyser) branch(stmts []*syntax.Stmt, taken, others states) flow {
	if len(taken) > 0 {
		return a.list(stmts, taken)
	}
	if len(others) == 0 || a.scripted {
		return flow{}
	}
	a.subshell(others[0], func(st *state) flow {
		a.frame.loops, a.dead = []*loop{{}}, true
		return a.list(stmts, states{st})
	})
	return flow{}
}

// condition follows statements whose failure does not trigger set -e.
func (a *analyser) condition(stmts []*syntax.Stmt, in states) flow {
	saved := a.tested
	a.tested = true
	result := a.list(stmts, in)
	a.tested = saved
	return result
}

func (a *analyser) statement(stmt *syntax.Stmt, st *state) flow {
	if !a.spend(1 + len(st.channels)>>1) {
		return either(st)
	}
	if stmt.Background || stmt.Coprocess || stmt.Disown {
		a.detached = true
		return a.alongside(st, func(st *state) flow { return a.foreground(stmt, st) }).apply((*state).withUnknownStreams).anyStatus()
	}
	if !stmt.Negated {
		return a.foreground(stmt, st)
	}
	saved := a.tested
	a.tested = true
	result := a.foreground(stmt, st)
	a.tested = saved
	return flow{ok: result.failed, failed: result.ok}
}

func (f flow) anyStatus() flow {
	all := f.all()
	return flow{all, all}
}

func (a *analyser) foreground(stmt *syntax.Stmt, st *state) flow {
	if call, ok := stmt.Cmd.(*syntax.CallExpr); ok {
		return a.simpleCommand(call, stmt.Redirs, st)
	}
	return a.redirected(stmt.Redirs, st, func(st *state) flow { return a.compound(stmt.Cmd, st) })
}

func (a *analyser) compound(cmd syntax.Command, st *state) flow {
	switch cmd := cmd.(type) {
	case nil:
		return succeeds(st)
	case *syntax.Block:
		return a.list(cmd.Stmts, states{st})
	case *syntax.Subshell:
		return a.subshell(st, func(st *state) flow { return a.list(cmd.Stmts, states{st}) })
	case *syntax.BinaryCmd:
		return a.binary(cmd, st)
	case *syntax.IfClause:
		return a.ifClause(cmd, states{st})
	case *syntax.CaseClause:
		return a.caseClause(cmd, st)
	case *syntax.WhileClause:
		return a.whileLoop(cmd, st)
	case *syntax.ForClause:
		return a.forLoop(cmd, st)
	case *syntax.FuncDecl:
		return a.define(cmd, st)
	case *syntax.DeclClause:
		return a.declClause(cmd, st)
	case *syntax.TestClause:
		x := a.expander(st)
		return x.conclude(x.test(cmd.X))
	case *syntax.ArithmCmd:
		return a.arithmeticCommand(st, cmd.X)
	case *syntax.LetClause:
		return a.arithmeticCommand(st, cmd.Exprs...)
	case *syntax.TimeClause:
		if cmd.Stmt == nil {
			return succeeds(st)
		}
		return a.statement(cmd.Stmt, st)
	case *syntax.CoprocClause:
		a.detached = true
		a.unsure("coproc")
		return a.alongside(st, func(st *state) flow { return a.statement(cmd.Stmt, st) })
	}
	a.unsure(printed(cmd))
	return either(st)
}

func (a *analyser) binary(cmd *syntax.BinaryCmd, st *state) flow {
	if cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll {
		return a.pipeline(cmd, st)
	}
	left, right := a.condition([]*syntax.Stmt{cmd.X}, states{st}), []*syntax.Stmt{cmd.Y}
	if cmd.Op == syntax.AndStmt {
		return a.branch(right, left.ok, left.failed).plus(flow{failed: a.bounded(left.failed)})
	}
	if a.substituting && a.hasAnswered(st, left) {
		a.unsure("a fallback in a command substitution")
		left.failed = nil
	}
	return a.branch(right, left.failed, left.ok).plus(flow{ok: a.bounded(left.ok)})
}

// hasAnswered reports whether a command printed known text. It is then taken to
// succeed, which resolves $(git rev-parse --show-toplevel || pwd).
func (a *analyser) hasAnswered(before *state, after flow) bool {
	ch := before.descriptor(1).channel
	if ch == nil || len(after.ok) != 1 || len(after.failed) == 0 {
		return false
	}
	p := after.ok[0].progress(ch)
	return p.written != before.progress(ch).written && p.written != nil && !drain(p.written.text).Unknown
}

func (a *analyser) pipeline(cmd *syntax.BinaryCmd, st *state) flow {
	output, st := a.capture(st, func(st *state) flow {
		if cmd.Op == syntax.PipeAll {
			st = st.withDescriptor(2, st.descriptor(1))
		}
		return a.alongside(st, func(st *state) flow { return a.statement(cmd.X, st) })
	})
	last := func(st *state) flow {
		return a.feed(st, output, func(st *state) flow { return a.statement(cmd.Y, st) })
	}
	if a.dialect != zsh {
		return a.alongside(st, last).anyStatus()
	}
	// zsh runs the last command of a pipeline in the shell itself.
	saved := a.parallel
	a.parallel = true
	result := last(st)
	a.parallel = saved
	return result.anyStatus()
}

// subshell follows code in a copy of the shell. Only its use of pipes outlasts it.
func (a *analyser) subshell(st *state, body func(*state) flow) flow {
	savedFrame, savedSetting := a.frame, a.setting
	a.frame = &frame{function: savedFrame.function}
	if savedFrame.returned != nil {
		a.frame.returned = &a.frame.exited
	}
	inner := st
	if len(st.traps) > 0 {
		inner = st.clone()
		inner.traps = nil
	}
	result := a.finish(body(inner))
	a.frame, a.setting = savedFrame, savedSetting
	return result.apply(st.withChannelsOf)
}

// alongside is subshell for code that runs at the same time as other code.
func (a *analyser) alongside(st *state, body func(*state) flow) flow {
	return a.subshell(st, func(st *state) flow {
		a.parallel = true
		return body(st)
	})
}

// finish ends the current shell: it gathers the paths that exited, and runs the traps.
func (a *analyser) finish(result flow) flow {
	result = result.plus(a.frame.exited)
	return result.apply(func(st *state) *state {
		for _, t := range st.traps {
			a.nested("a trap", st, func() flow {
				a.scripted = t.scripted
				return a.subshell(st, func(st *state) flow { return a.evaluate(t.code, st, "trap") })
			})
			st = st.withUnknownStreams()
		}
		return st
	})
}

func (a *analyser) ifClause(clause *syntax.IfClause, in states) flow {
	cond := a.condition(clause.Cond, in)
	result := a.branch(clause.Then, cond.ok, cond.failed)
	if clause.Else == nil {
		return result.plus(flow{ok: cond.failed})
	}
	return result.plus(a.branch([]*syntax.Stmt{{Cmd: clause.Else}}, cond.failed, cond.ok))
}

func (a *analyser) caseClause(clause *syntax.CaseClause, st *state) flow {
	x := a.expander(st)
	subject := x.text(clause.Word)
	var result flow
	var falling states
	unmatched := states{x.st}
	for _, item := range clause.Items {
		matches := no
		for _, word := range item.Patterns {
			matches = matches.or(x.matches(subject, word))
		}
		if len(unmatched) > 0 {
			unmatched = unmatched.with(x.st)
		}
		taken := falling
		if matches != no {
			taken = taken.with(unmatched...)
		}
		if matches == yes {
			unmatched = nil
		}
		arm := a.branch(item.Stmts, taken, states{x.st})
		falling = nil
		switch item.Op {
		case syntax.Break:
			result = result.plus(arm)
		case syntax.Fallthrough:
			falling = arm.all()
		default:
			unmatched = unmatched.with(arm.all()...)
		}
		result, unmatched = flow{a.bounded(result.ok), a.bounded(result.failed)}, a.bounded(unmatched)
	}
	return result.plus(flow{ok: unmatched.with(falling...)}).anyStatus()
}
