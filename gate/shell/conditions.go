package shell

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"agy-auto/gate/effect"
	"agy-auto/gate/programs"
	"agy-auto/gate/vfs"
)

// test is test and [. Known strings decide it, so that a script is not judged by a branch that it skips.
func (a *analyser) test(st *state, args []value) flow {
	switch {
	case slices.ContainsFunc(args, func(v value) bool { return v.splits || v.is("-v") || v.is("-R") }):
		a.unsure("a test that may evaluate a subscript")
	case len(args) > 1 && len(args) < 5 && args[0].is("!") && !args[1].Unknown &&
		(len(args) != 3 || len(args[1].Text) == 2 && args[1].Text[0] == '-'):
		if len(args) != 3 || !args[1].is("-a") && !args[1].is("-o") {
			return a.test(st, args[1:]).negated()
		}
	case len(args) == 1 && !args[0].Unknown:
		return decided(st, args[0].Text != "")
	case len(args) == 3 && args[0].isNumber() && args[2].isNumber() && !args[1].Unknown && len(args[1].Text) == 3:
		if holds, certain := compare(args[0], args[1].Text, args[2]); certain {
			return decided(st, holds)
		}
	case len(args) == 2 && (args[0].is("-n") || args[0].is("-z")) && (!args[1].Unknown || args[1].nonEmpty()):
		return decided(st, args[1].nonEmpty() == args[0].is("-n"))
	case len(args) == 3 && (args[1].is("=") || args[1].is("!=") || args[1].is("==") && a.dialect == bash):
		if args[0].Unknown || args[2].Unknown {
			return either(st)
		}
		return decided(st, (args[0].Text == args[2].Text) != args[1].is("!="))
	}
	p := a.process(st, "test")
	for i, arg := range args {
		switch op := args[max(i-1, 0)]; {
		case i == 0:
		case op.Unknown && i < len(args)-1 && (arg.Unknown || strings.Contains(arg.Text, "[")), op.Unknown && len(args) == 2:
			a.unsure("a test with the operator " + op.Text)
		case op.is("-nt") || op.is("-ot") || op.is("-ef"):
			p.Touch(args[max(i-2, 0)].Word, programs.Access{Kind: effect.List})
			p.Touch(arg.Word, programs.Access{Kind: effect.List})
		case len(op.Text) == 2 && op.Text[0] == '-' && strings.ContainsAny(op.Text, "abcdefghkprsuwxGLNOS") &&
			(i == 1 || !op.is("-a")):
			p.Touch(arg.Word, programs.Access{Kind: effect.List, NoFollow: op.is("-L") || op.is("-h")})
		}
	}
	if len(args) == 2 && (args[0].is("-e") || args[0].is("-f")) {
		if file, ok := p.Resolve(args[1].Word, true); ok && a.fs.Kind(file) == vfs.File && !a.fs.Noted(file) {
			return flow{ok: states{st}, failed: states{st.with(func(c *state) { c.missed = file })}}
		}
	}
	return either(st)
}

// compare decides -eq, -lt and their like.
func compare(left value, op string, right value) (holds, certain bool) {
	x, errX := strconv.ParseInt(left.Text, 10, 32)
	y, errY := strconv.ParseInt(right.Text, 10, 32)
	i := slices.Index([]string{"-eq", "-ne", "-lt", "-le", "-gt", "-ge"}, op)
	if errX != nil || errY != nil || i < 0 || left.Unknown || right.Unknown {
		return false, false
	}
	return []bool{x == y, x != y, x < y, x <= y, x > y, x >= y}[i], true
}

// testClause reads [[ ]], where it is as simple as test.
func (a *analyser) testClause(expr syntax.TestExpr, st *state) flow {
	x := a.expander(st)
	switch expr := expr.(type) {
	case *syntax.Word:
		x.quiet = true
		return a.test(st, []value{x.text(expr)})
	case *syntax.ParenTest:
		return a.testClause(expr.X, st)
	case *syntax.UnaryTest:
		if word, ok := expr.X.(*syntax.Word); ok && expr.Op != syntax.TsNot {
			x.quiet = expr.Op == syntax.TsEmpStr || expr.Op == syntax.TsNempStr
			return a.test(st, []value{known(expr.Op.String()), x.text(word)})
		} else if joined, ok := expr.X.(*syntax.BinaryTest); ok && (joined.Op == syntax.AndTest || joined.Op == syntax.OrTest) {
			// The parser gives ! the whole of `! a && b`.
			return a.testClause(&syntax.BinaryTest{Op: joined.Op, X: &syntax.UnaryTest{Op: syntax.TsNot, X: joined.X}, Y: joined.Y}, st)
		}
		return a.testClause(expr.X, st).negated()
	case *syntax.BinaryTest:
		return a.binaryTest(expr, st)
	}
	return either(st)
}

func (a *analyser) binaryTest(expr *syntax.BinaryTest, st *state) flow {
	left, leftIsWord := expr.X.(*syntax.Word)
	right, rightIsWord := expr.Y.(*syntax.Word)
	if expr.Op == syntax.AndTest || expr.Op == syntax.OrTest || !leftIsWord || !rightIsWord {
		first, second := a.testClause(expr.X, st), a.testClause(expr.Y, st)
		ok, failed := len(first.ok) > 0 && len(second.ok) > 0, len(first.failed)+len(second.failed) > 0
		if expr.Op == syntax.OrTest {
			ok, failed = len(first.ok)+len(second.ok) > 0, len(first.failed) > 0 && len(second.failed) > 0
		}
		if ok != failed {
			return decided(st, ok)
		}
		return either(st)
	}
	x := a.expander(st)
	var holds, certain bool
	if subject := x.text(left); expr.Op == syntax.TsMatch || expr.Op == syntax.TsMatchShort || expr.Op == syntax.TsNoMatch {
		holds, certain = x.match(right, subject)
		holds = holds != (expr.Op == syntax.TsNoMatch)
	} else {
		holds, certain = compare(subject, expr.Op.String(), x.text(right))
	}
	if certain {
		return decided(st, holds)
	}
	return either(st)
}

// match tries a pattern of case or [[ ]].
func (x *expander) match(word *syntax.Word, subject value) (matches, certain bool) {
	x.steps++
	pattern, isKnown := x.parts(word.Parts).pattern()
	if pattern == "*" {
		return true, true
	}
	certain = isKnown && !subject.Unknown && len(pattern) <= maxPattern && len(subject.Text) <= maxSubject
	return certain && vfs.Match(pattern, subject.Text), certain
}

// comparesOnly reports whether a command is a test that cannot print its operands.
func comparesOnly(words []*syntax.Word) bool {
	if len(words) < 2 || words[0].Lit() != "[" && words[0].Lit() != "test" {
		return false
	}
	args := words[1:]
	if args[len(args)-1].Lit() == "]" {
		args = args[:len(args)-1]
	}
	if len(args) > 0 && args[0].Lit() == "!" {
		args = args[1:]
	}
	switch len(args) {
	case 2:
		return args[0].Lit() == "-n" || args[0].Lit() == "-z"
	case 3:
		return slices.Contains([]string{"=", "==", "!="}, args[1].Lit())
	}
	return len(args) == 1
}
