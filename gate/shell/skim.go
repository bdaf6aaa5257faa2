package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"agy-auto/gate/effect"
	"agy-auto/gate/vfs"
)

// skim reads a command that is not followed. That has already made the line unknown code, so the commands in it are
// read only once: enough to deny plain harm early, and to tell the broker of the calls that are written out.
func (w walker) skim(cmd syntax.Command, st *state) flow {
	x := w.expander(st)
	w.branching = true
	var blocks [][]*syntax.Stmt
	switch cmd := cmd.(type) {
	case *syntax.FuncDecl:
		if cmd.Name == nil || len(st.bindings) >= maxVariables {
			return either(st)
		}
		name := cmd.Name.Value + "()"
		w.functions[cmd.Name.Value] = &binding{name: name, body: cmd.Body, scripted: w.scripted}
		return succeeds(st.bind(name, w.functions[cmd.Name.Value]))
	case *syntax.WhileClause:
		blocks = append(blocks, slices.Concat(cmd.Cond, cmd.Do))
		if w.scripted && !w.budget.spent() { // A later turn may take a branch that the first does not, as in parsing options.
			x.st = w.readOnce(st, blocks...)
		}
	case *syntax.ForClause:
		x.skim(cmd.Loop)
		blocks = append(blocks, cmd.Do)
	case *syntax.CoprocClause:
		blocks = append(blocks, []*syntax.Stmt{cmd.Stmt})
	case *syntax.CaseClause:
		blocks = possibleArms(x, cmd)
	case *syntax.TestClause:
		if args := asTest(x, cmd.X); args != nil {
			return test(command{w.frame, st}, args)
		}
		x.skim(cmd)
	default:
		x.skim(cmd)
	}
	return either(w.readOnce(x.st, blocks...))
}

// readOnce reads blocks that may run any number of times. In the state that it returns, what they change is forgotten.
func (w walker) readOnce(st *state, blocks ...[]*syntax.Stmt) *state {
	st = undecided(w.frame, st)
	end := st
	for _, block := range blocks {
		end = append(states{end}, w.list(block, states{st}).all()...).merged()
	}
	return end
}

// undecided is the state after a test whose outcome is not known.
func undecided(f frame, st *state) *state {
	if !f.scripted || st.conditional {
		return st
	}
	return st.with(func(c *state) { c.conditional = true })
}

// perhaps returns c for code that may never run. Like a script's undecided branch, it is held to little but the user's own rules.
func (c command) perhaps() command {
	c.scripted, c.branching, c.stdout = true, true, nil
	c.st = undecided(c.frame, c.st)
	return c
}

// trap skims code that the shell runs later. A variable that is still empty is likely to be set by then.
func trap(c command, code value) {
	c.deferred = append(c.deferred, func() {
		c = c.perhaps()
		for name, b := range c.st.bindings {
			if b.value.is("") {
				c.st = c.variables(c.st).forget(name)
			}
		}
		evaluate(c, code, "trap")
	})
}

// call skims a function.
func (w walker) call(function *binding, st *state, args []value) flow {
	if w.function == function.body {
		if w.parallel && len(args) == 0 {
			w.conditional = false // No jail stops it.
			w.emit(effect.Effect{Kind: effect.ChangeSystem, Detail: "a fork bomb: " + brief(function.name) + " starts copies of itself"})
		}
		return either(st)
	}
	if !w.descend("the function " + function.name) {
		return either(st)
	}
	w.function, w.scripted = function.body, w.scripted || function.scripted
	return either(w.readOnce(st.withParams(args...), []*syntax.Stmt{function.body}).withParams(st.params[1:]...))
}

// possibleArms leaves out those that cannot match, so that `./tasks.sh build` is not judged by its other tasks.
func possibleArms(x *expander, clause *syntax.CaseClause) (arms [][]*syntax.Stmt) {
	subject := x.text(clause.Word)
	for _, item := range clause.Items {
		if !x.spend(len(item.Patterns)) {
			break
		}
		possible := !x.scripted || subject.Unknown || len(subject.Text) > maxValue
		for _, word := range item.Patterns {
			pattern, isKnown := x.parts(word.Parts).pattern()
			possible = possible || !isKnown || len(pattern) > maxPattern || vfs.Match(pattern, subject.Text)
		}
		if possible {
			arms = append(arms, item.Stmts)
		}
	}
	return arms
}

// asTest returns the arguments with which test does the same as a simple [[ ]], and nil for any other expression.
func asTest(x *expander, expr syntax.TestExpr) []value {
	switch expr := expr.(type) {
	case *syntax.UnaryTest:
		word, _ := expr.X.(*syntax.Word)
		inner, _ := expr.X.(*syntax.UnaryTest)
		switch {
		case expr.Op == syntax.TsNot && inner != nil && isFileTest(known(inner.Op.String())):
			return append([]value{known("!")}, asTest(x, inner)...)
		case expr.Op == syntax.TsEmpStr, expr.Op == syntax.TsNempStr:
			x.quiet = true
			fallthrough
		case isFileTest(known(expr.Op.String())):
			return []value{known(expr.Op.String()), x.text(word)}
		}
	case *syntax.BinaryTest:
		left, _ := expr.X.(*syntax.Word)
		right, _ := expr.Y.(*syntax.Word)
		op := known(strings.Replace(expr.Op.String(), "==", "=", 1))
		if left == nil || right == nil || !op.is("=", "!=") && !op.is(numberComparisons...) {
			return nil
		}
		if text, isLiteral := literal(right); isLiteral && !strings.ContainsAny(text, "*?[~") {
			x.quiet = true
			return []value{x.text(left), op, known(text)}
		}
	}
	return nil
}

// skim expands the words in syntax that is not followed, since the substitutions in them run. It returns a forgotten value.
func (x *expander) skim(root syntax.Node) value {
	defer func(quiet bool) { x.quiet = quiet }(x.quiet)
	_, x.quiet = root.(*syntax.TestClause)
	syntax.Walk(root, func(node syntax.Node) bool {
		var operand syntax.ArithmExpr
		switch node := node.(type) {
		case *syntax.Word:
			x.text(node)
			return false
		case *syntax.UnaryTest:
			if word, ok := node.X.(*syntax.Word); ok {
				listTested(command{x.frame, x.st}.process("test"), []value{known(node.Op.String()), x.text(word)})
				return false
			}
		case *syntax.BinaryArithm:
			operand = node.X
		case *syntax.UnaryArithm:
			operand = node.X
		}
		if word, ok := operand.(*syntax.Word); ok { // It may be assigned to.
			x.st = x.variables(x.st).forget(word.Lit())
		}
		return true
	})
	return forgotten(printed(root))
}
