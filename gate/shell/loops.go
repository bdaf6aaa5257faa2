package shell

import (
	"slices"
	"strconv"

	"mvdan.cc/sh/v3/syntax"
)

// A loop collects the paths that break out of it or continue it.
type loop struct{ broke, continued states }

// A turn follows a loop once. It returns the paths that go round again, and those that end it.
type turn func(in states) (again, done states)

// inLoop gives body a loop to break out of, and returns every path that leaves it.
func (a *analyser) inLoop(body func(*loop) states) flow {
	l, f := &loop{}, a.frame
	f.loops = append(f.loops, l)
	done := body(l)
	f.loops = f.loops[:len(f.loops)-1]
	return flow{ok: a.bounded(done.with(l.broke...))}.anyStatus()
}

func (a *analyser) loopBody(l *loop, stmts []*syntax.Stmt, in states) states {
	again := a.list(stmts, in).all().with(l.continued...)
	l.continued, l.broke = nil, a.bounded(l.broke)
	return again
}

// repeat follows a loop turn by turn while it is certain to go on, and then widens it.
func (a *analyser) repeat(in states, next turn) states {
	for range maxRounds {
		if a.overBudget() {
			break
		}
		links := a.fs.Relinked()
		again, done := next(in)
		switch {
		case len(again) == 0:
			return done
		case len(done) > 0:
			return done.with(a.widen(again, next)...)
		case links == a.fs.Relinked() && slices.EqualFunc(in, again, (*state).equal):
			return nil
		}
		in = again
	}
	return a.widen(in, next)
}

// widen follows a loop that turns an unknown number of times, until one state
// stands for the start of every turn.
func (a *analyser) widen(in states, next turn) (done states) {
	if len(in) == 0 {
		return nil
	}
	st := a.mergeAll(in)
	for range maxWidenings {
		links := a.fs.Relinked()
		again, ended := next(states{st})
		done = done.with(ended...)
		wider := a.mergeAll(states{st}.with(again...))
		if wider.equal(st) && links == a.fs.Relinked() {
			return done
		}
		if st = wider; a.overBudget() {
			break
		}
	}
	a.unsure("a loop that is too long to follow")
	return done.with(st)
}

func (a *analyser) whileLoop(clause *syntax.WhileClause, st *state) flow {
	return a.inLoop(func(l *loop) states {
		return a.repeat(states{st}, func(in states) (again, done states) {
			cond := a.condition(clause.Cond, in)
			if clause.Until {
				cond.ok, cond.failed = cond.failed, cond.ok
			}
			if len(cond.ok) == 0 && len(in) == 1 && in[0] == st {
				a.branch(clause.Do, nil, cond.failed)
			}
			return a.loopBody(l, clause.Do, cond.ok), cond.failed
		})
	})
}

func (a *analyser) forLoop(clause *syntax.ForClause, st *state) flow {
	iter, ok := clause.Loop.(*syntax.WordIter)
	if !ok {
		return a.countingLoop(clause, clause.Loop.(*syntax.CStyleLoop), st)
	}
	x := a.expander(st)
	items := st.params[1:]
	if iter.InPos.IsValid() {
		items = x.fields(iter.Items)
	}
	if clause.Select {
		items = []value{unknownList("$" + iter.Name.Value)}
	}
	return a.inLoop(func(l *loop) states {
		once := func(in states, item value) states {
			assigned := flow{ok: in}.apply(func(st *state) *state { return a.set(st, iter.Name.Value, item) })
			return a.loopBody(l, clause.Do, assigned.ok)
		}
		current := states{x.st}
		for i, item := range items {
			cutShort := a.overBudget() && i < len(items)-1
			if cutShort {
				item = unknownList("$" + iter.Name.Value)
			}
			if !item.splits {
				current = once(current, item)
				continue
			}
			current = a.repeat(current, func(in states) (again, done states) { return once(in, item), in })
			if cutShort {
				break
			}
		}
		return current
	})
}

func (a *analyser) countingLoop(clause *syntax.ForClause, head *syntax.CStyleLoop, st *state) flow {
	step := func(in states, expr syntax.ArithmExpr) flow {
		if expr == nil {
			return flow{ok: in}
		}
		var result flow
		for _, st := range in {
			result = result.plus(a.arithmeticCommand(st, expr))
		}
		return result
	}
	return a.inLoop(func(l *loop) states {
		return a.repeat(step(states{st}, head.Init).all(), func(in states) (again, done states) {
			cond := step(in, head.Cond)
			return step(a.loopBody(l, clause.Do, cond.ok), head.Post).all(), cond.failed
		})
	})
}

// leaveLoop is break and continue.
func (a *analyser) leaveLoop(st *state, argv []value) flow {
	loops, levels := a.frame.loops, 1
	if len(argv) > 1 {
		levels, _ = strconv.Atoi(argv[1].Text)
	}
	if len(loops) == 0 || levels < 1 || len(argv) > 2 {
		a.unsure(argv[0].Text + " with no certain loop")
		return either(st)
	}
	l := loops[max(len(loops)-levels, 0)]
	if argv[0].Text == "break" {
		l.broke = l.broke.with(st)
	} else {
		l.continued = l.continued.with(st)
	}
	return flow{}
}

// leave is exit and return, which add the path to where it goes on.
func (a *analyser) leave(st *state, argv []value, to *flow) flow {
	a.checkCount(argv[1:])
	status := either(st)
	if len(argv) == 2 && argv[1].is("0") {
		status = succeeds(st)
	} else if len(argv) == 2 && argv[1].is("1") {
		status = fails(st)
	}
	if to != nil {
		*to = to.plus(status)
		*to = flow{a.bounded(to.ok), a.bounded(to.failed)}
	}
	// When it is misused, the shell complains and may go on.
	if to == nil || len(argv) > 2 || len(argv) == 2 && !argv[1].isNumber() {
		return fails(st)
	}
	return flow{}
}
