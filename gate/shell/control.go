package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// list follows statements in order, from each of the paths in.
func (a *analyser) list(stmts []*syntax.Stmt, in states) flow {
	result, saved := flow{ok: in}, a.branching
	for i, stmt := range stmts {
		before, jumps := a.bounded(result.all()), a.jumps
		a.branching, result = a.branching || len(before) > 1, flow{}
		for _, st := range before {
			result = result.plus(a.statement(stmt, st))
		}
		if i == len(stmts)-1 {
			break
		}
		a.branching = a.branching || a.jumps != jumps
		if len(result.ok) > 0 && changesDirectory(stmt) &&
			slices.ContainsFunc(result.failed, func(st *state) bool { return st.errExit }) {
			a.unsure("a cd that may end the shell")
			result.failed = nil
		}
		if len(result.all()) == 0 {
			if !a.dead {
				a.branch(stmts[i+1:], nil, before)
				break
			}
			result.ok = before
		}
	}
	a.branching = saved
	return result
}

func changesDirectory(stmt *syntax.Stmt) bool {
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	return ok && len(call.Args) > 0 && (call.Args[0].Lit() == "cd" || call.Args[0].Lit() == "pushd")
}

// branch follows statements from the paths that take them. Code in the line itself that no
// path takes is still read for its effects, so that a misjudged condition hides nothing.
func (a *analyser) branch(stmts []*syntax.Stmt, taken, others states) flow {
	saved := a.setting
	defer func() { a.setting = saved }()
	a.branching = a.branching || len(others) > 0
	if len(taken) > 0 {
		return a.list(stmts, taken)
	}
	if len(others) > 0 && !a.scripted {
		a.dead, a.stdout, a.returned, a.loop = true, nil, nil, nil
		a.list(stmts, others[:1])
	}
	return flow{}
}

func (a *analyser) statement(stmt *syntax.Stmt, st *state) flow {
	switch {
	case !a.spend(1):
		return either(st)
	case stmt.Background || stmt.Coprocess || stmt.Disown:
		a.detached = true
		a.print(nil)
		return a.alongside(st, func() flow { return a.foreground(stmt, st) })
	case stmt.Negated:
		return a.foreground(stmt, st).negated()
	}
	return a.foreground(stmt, st)
}

func (a *analyser) foreground(stmt *syntax.Stmt, st *state) flow {
	if call, ok := stmt.Cmd.(*syntax.CallExpr); ok {
		return a.simpleCommand(call, stmt.Redirs, st)
	}
	return a.redirected(stmt.Redirs, st, func() flow { return a.compound(stmt.Cmd, st) })
}

func (a *analyser) compound(cmd syntax.Command, st *state) flow {
	switch cmd := cmd.(type) {
	case nil: // Bare redirections take the status of a substitution in them.
		return either(st)
	case *syntax.Block:
		return a.list(cmd.Stmts, states{st})
	case *syntax.Subshell:
		return a.subshell(st, func() flow { return a.list(cmd.Stmts, states{st}) })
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
		return a.declare(cmd, st)
	case *syntax.TestClause:
		return a.testClause(cmd.X, st)
	case *syntax.ArithmCmd:
		x := a.expander(st)
		if v := x.sum(cmd.X); !v.Unknown {
			return decided(x.st, !v.is("0"))
		}
		return either(x.st)
	case *syntax.LetClause:
		x := a.expander(st)
		for _, expr := range cmd.Exprs {
			x.sum(expr)
		}
		return either(x.st)
	case *syntax.TimeClause:
		if cmd.Stmt != nil {
			return a.statement(cmd.Stmt, st)
		}
	case *syntax.CoprocClause:
		return a.alongside(st, func() flow { return a.statement(cmd.Stmt, st) })
	}
	return either(a.skim(cmd, st))
}

// skim expands the words in syntax that is not followed, since the substitutions in them run.
func (a *analyser) skim(root syntax.Node, st *state) *state {
	x := a.expander(st)
	syntax.Walk(root, func(node syntax.Node) bool {
		word, isWord := node.(*syntax.Word)
		if isWord {
			x.text(word)
		}
		return !isWord
	})
	return x.st
}

func (a *analyser) binary(cmd *syntax.BinaryCmd, st *state) flow {
	if cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll {
		return a.pipeline(cmd, st)
	}
	left, right := a.statement(cmd.X, st), []*syntax.Stmt{cmd.Y}
	if cmd.Op == syntax.AndStmt {
		return a.branch(right, left.ok, left.failed).plus(flow{failed: a.bounded(left.failed)})
	}
	// A command that prints known text is taken to succeed, which resolves $(git rev-parse --show-toplevel || pwd).
	if a.substituting && len(left.ok) > 0 && a.stdout != nil && len(a.stdout.parts) > 0 && !drain(a.stdout.text).Unknown {
		a.unsure("a fallback in a command substitution")
		left.failed = nil
	}
	return a.branch(right, left.failed, left.ok).plus(flow{ok: a.bounded(left.ok)})
}

func (a *analyser) pipeline(cmd *syntax.BinaryCmd, st *state) flow {
	piped := a.capture(func() {
		a.alongside(st, func() flow { return a.statement(cmd.X, st) })
		if cmd.Op == syntax.PipeAll {
			a.print(nil)
		}
	})
	var last flow
	a.alongside(st, func() flow {
		a.stdin = newInput(piped)
		last = a.statement(cmd.Y, st)
		return last
	})
	if a.dialect == zsh { // which runs the last command in the shell itself
		return either(last.all()...)
	}
	return either(st)
}

// subshell follows code in a copy of the shell, of which only the output lasts.
func (a *analyser) subshell(st *state, body func() flow) flow {
	saved, jumps, exited := a.setting, a.jumps, a.exited
	a.returned, a.loop, a.exited = nil, nil, nil
	a.runTraps(st, body())
	a.setting, a.jumps, a.exited = saved, jumps, exited
	return either(st)
}

// runTraps reads the traps that a shell has set since its start, as if they ran at its end. That is a guess, as for a script.
func (a *analyser) runTraps(start *state, end flow) {
	ends := end.all()
	if len(ends) == 0 && a.exited != nil {
		ends = states{a.exited}
	}
	for _, st := range ends {
		for _, code := range st.traps {
			if !slices.Contains(start.traps, code) {
				a.scriptText(st, code, "trap")
			}
		}
	}
}

// alongside is subshell for code that runs at the same time as other code.
func (a *analyser) alongside(st *state, body func() flow) flow {
	return a.subshell(st, func() flow {
		a.concurrent, a.parallel = true, true
		return body()
	})
}

func (a *analyser) ifClause(clause *syntax.IfClause, in states) flow {
	cond := a.list(clause.Cond, in)
	result := a.branch(clause.Then, cond.ok, cond.failed)
	if clause.Else == nil {
		return result.plus(flow{ok: cond.failed})
	}
	return result.plus(a.branch([]*syntax.Stmt{{Cmd: clause.Else}}, cond.failed, cond.ok))
}

// caseClause follows each arm that may match, up to one that certainly does.
func (a *analyser) caseClause(clause *syntax.CaseClause, st *state) flow {
	x := a.expander(st)
	subject, unmatched, ends := x.text(clause.Word), states{st}, states{}
	for _, item := range clause.Items {
		var taken states
		for _, word := range item.Patterns {
			if matches, certain := x.match(word, subject); matches || !certain {
				if taken = taken.with(unmatched...); certain && item.Op == syntax.Break {
					unmatched = nil
				}
			}
		}
		ends = a.bounded(ends.with(a.branch(item.Stmts, taken, states{st}).all()...))
	}
	return either(ends.with(unmatched...)...)
}

// loopJumps collects the paths that leave a loop's body early.
type loopJumps struct{ broken, continued states }

// turn follows a loop's body once. It returns the paths that go round again, and those that break out.
func (a *analyser) turn(body []*syntax.Stmt, taken, others states) (next, broken states) {
	outer, jumps := a.loop, &loopJumps{}
	a.loop = jumps
	next = a.branch(body, taken, others).all()
	a.loop = outer
	return next.with(jumps.continued...), jumps.broken
}

// whileLoop follows the body for as long as the condition is certain and each turn reads a line or changes a variable.
func (a *analyser) whileLoop(clause *syntax.WhileClause, st *state) flow {
	in, ends := states{st}, states{}
	for turns := 0; ; turns++ {
		consumed := a.consumed()
		cond := a.list(clause.Cond, in)
		if clause.Until {
			cond = cond.negated()
		}
		if ends = ends.with(cond.failed...); turns > 0 && len(cond.ok) == 0 {
			return either(ends...)
		}
		next, broken := a.turn(clause.Do, cond.ok, states{st})
		repeats := a.consumed() == consumed && (turns >= maxTurns || len(in.with(next...)) == len(in))
		if ends = a.bounded(ends.with(broken...)); len(cond.failed) > 0 || len(next) == 0 || repeats || a.overBudget() {
			return either(ends.with(next...)...)
		}
		in = next
	}
}

func (a *analyser) forLoop(clause *syntax.ForClause, st *state) flow {
	iter, ok := clause.Loop.(*syntax.WordIter)
	if !ok {
		inside := a.skim(clause.Loop, st)
		if first, ok := clause.Loop.(*syntax.CStyleLoop).Init.(*syntax.BinaryArithm); ok && isName(printed(first.X)) {
			inside = a.set(inside, printed(first.X), unknownNumber("$"+printed(first.X)))
		}
		next, broken := a.turn(clause.Do, states{inside}, states{st})
		return either(next.with(broken...).with(st)...)
	}
	x, items, left := a.expander(st), st.params[1:], states{}
	if iter.InPos.IsValid() {
		items = x.fields(iter.Items)
	}
	current := states{x.st}
	for i, item := range items {
		cutShort := a.overBudget() && i < len(items)-1
		if cutShort || clause.Select {
			item = unknownList("$" + iter.Name.Value)
		}
		assigned := flow{ok: current}.apply(func(st *state) *state { return a.set(st, iter.Name.Value, item) }).ok
		var skipped states
		if item.splits {
			a.unsure("a loop over an unknown number of words")
			skipped = current
		}
		next, broken := a.turn(clause.Do, assigned, skipped)
		if current, left = next.with(skipped...), a.bounded(left.with(broken...)); cutShort {
			break
		}
	}
	return either(current.with(left...)...)
}
