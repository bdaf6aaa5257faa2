package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// A walker follows control flow.
type walker struct{ frame }

// list follows statements in order, from each of the paths in.
func (w walker) list(stmts []*syntax.Stmt, in states) flow {
	result, exited := flow{ok: in}, false
	for i, stmt := range stmts {
		before, jumps := w.bounded(result.all()), w.jumps
		w.branching, result = w.branching || len(before) > 1, flow{}
		for _, st := range before {
			result = result.plus(w.statement(stmt, st))
		}
		if i == len(stmts)-1 {
			break
		}
		if len(result.ok) > 0 && isCd(stmt) && slices.ContainsFunc(result.failed, func(st *state) bool { return st.errExit }) {
			w.unsure("a cd that may end the shell")
			result.failed = nil
		}
		switch after := result.all(); {
		case len(after) == 0 && w.scripted:
			return flow{}
		case len(after) == 0: // As in branch, the rest of the line is still read.
			result.ok, w.stdout, exited = before, nil, true
		case after.anyConditional() && !before.anyConditional() && w.jumps == jumps: // The rest runs however the test came out.
			result = either(after.merged().with(func(c *state) { c.conditional = false }))
		}
	}
	if exited {
		return flow{}
	}
	return result
}

func isCd(stmt *syntax.Stmt) bool {
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	return ok && len(call.Args) > 0 && (call.Args[0].Lit() == "cd" || call.Args[0].Lit() == "pushd")
}

// bounded merges paths when there are too many to follow apart.
func (w walker) bounded(s states) states {
	if len(s) <= 1 || len(s) <= maxStates && !w.budget.spent() {
		return s
	}
	w.unsure("more branches than can be followed")
	w.budget.steps += len(s) * len(s[0].bindings) >> 4
	return states{s.merged()}
}

// branch follows statements from the paths that take them. Code in the line itself that no
// path takes is still read for its effects, so that a misjudged condition hides nothing.
func (w walker) branch(stmts []*syntax.Stmt, taken, others states) flow {
	w.branching = w.branching || len(others) > 0
	if len(taken) > 0 {
		return w.list(stmts, taken)
	}
	if w.stdout = nil; len(others) > 0 && !w.scripted {
		w.list(stmts, others[:1])
	}
	return flow{}
}

func (w walker) statement(stmt *syntax.Stmt, st *state) flow {
	w.conditional = w.conditional || w.scripted && st.conditional
	if w.stdout == nil { // Whatever takes in the output depends on what this statement does.
		defer func(used bool) { w.usedForgotten = used }(w.usedForgotten)
	}
	switch {
	case !w.spend(1):
		return either(st)
	case stmt.Background || stmt.Coprocess || stmt.Disown:
		w.detached = true
		w.print(nil)
		w.alongside().subshell(st, &syntax.Stmt{Cmd: stmt.Cmd, Redirs: stmt.Redirs})
		return either(st)
	case stmt.Negated:
		return w.statement(&syntax.Stmt{Cmd: stmt.Cmd, Redirs: stmt.Redirs}, st).negated()
	}
	if call, ok := stmt.Cmd.(*syntax.CallExpr); ok {
		return simpleCommand(w.frame, call, stmt.Redirs, st)
	}
	return redirected(w.frame, stmt.Redirs, st, func(f frame) flow { return walker{f}.compound(stmt.Cmd, st) })
}

func (w walker) compound(cmd syntax.Command, st *state) flow {
	switch cmd := cmd.(type) {
	case nil: // Bare redirections take the status of a substitution in them.
		return either(st)
	case *syntax.Block:
		return w.list(cmd.Stmts, states{st})
	case *syntax.Subshell:
		w.subshell(st, cmd.Stmts...)
		return either(st)
	case *syntax.BinaryCmd:
		return w.binary(cmd, st)
	case *syntax.IfClause:
		return w.ifClause(cmd, st)
	case *syntax.DeclClause:
		return declare(w.frame, cmd, st)
	case *syntax.TimeClause:
		if cmd.Stmt != nil {
			return w.statement(cmd.Stmt, st)
		}
	case *syntax.ForClause:
		if iter, ok := cmd.Loop.(*syntax.WordIter); ok {
			return w.forLoop(iter, cmd.Do, st)
		}
	}
	return w.skim(cmd, st)
}

func (w walker) binary(cmd *syntax.BinaryCmd, st *state) flow {
	if cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll {
		return w.pipeline(cmd, st)
	}
	left, right := w.statement(cmd.X, st), []*syntax.Stmt{cmd.Y}
	if cmd.Op == syntax.AndStmt {
		return w.branch(right, left.ok, left.failed).plus(flow{failed: w.bounded(left.failed)})
	}
	// A command that prints known text is taken to succeed, which resolves $(git rev-parse --show-toplevel || pwd).
	if w.substituting && len(left.ok) > 0 && w.stdout != nil && len(w.stdout.parts) > 0 && !w.stdout.text().Unknown {
		w.unsure("a fallback in a command substitution")
		left.failed = nil
	}
	return w.branch(right, left.failed, left.ok).plus(flow{ok: w.bounded(left.ok)})
}

func (w walker) pipeline(cmd *syntax.BinaryCmd, st *state) flow {
	w = w.alongside()
	w.stdin = newInput(w.capture(func(f frame) {
		if (walker{f}).subshell(st, cmd.X); cmd.Op == syntax.PipeAll {
			f.print(nil)
		}
	}))
	if last := w.subshell(st, cmd.Y); w.dialect == zsh { // which runs the last command in the shell itself
		return either(last.all()...)
	}
	return either(st)
}

// subshell follows code in a copy of the shell, and returns how that copy ends.
func (w walker) subshell(st *state, stmts ...*syntax.Stmt) flow {
	defer func(jumps int) { w.jumps = jumps }(w.jumps)
	return w.list(stmts, states{st})
}

// alongside is the walker for code that runs at the same time as other code.
func (w walker) alongside() walker {
	w.concurrent, w.parallel = true, true
	return w
}

func (w walker) ifClause(clause *syntax.IfClause, st *state) flow {
	cond := w.list(clause.Cond, states{st})
	result := w.branch(clause.Then, cond.ok, cond.failed)
	if clause.Else == nil {
		return result.plus(flow{ok: cond.failed})
	}
	return result.plus(w.branch([]*syntax.Stmt{{Cmd: clause.Else}}, cond.failed, cond.ok))
}

func (w walker) forLoop(iter *syntax.WordIter, body []*syntax.Stmt, st *state) flow {
	x, items := w.expander(st), st.params[1:]
	if iter.InPos.IsValid() {
		items = x.fields(iter.Items...)
	}
	current := states{x.st}
	for i, item := range items {
		cutShort := w.budget.spent() && i < len(items)-1
		if cutShort {
			item = unknownList("$" + iter.Name.Value)
		}
		assigned := flow{ok: current}.apply(func(st *state) *state { return w.variables(st).set(iter.Name.Value, item) }).ok
		var skipped states
		if item.splits {
			w.unsure("a loop over an unknown number of words")
			skipped = current
		}
		if current = w.branch(body, assigned, skipped).all().with(skipped...); cutShort {
			break
		}
	}
	return either(current...)
}
