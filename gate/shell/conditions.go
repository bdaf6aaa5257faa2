package shell

import (
	"slices"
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
	case len(args) > 1 && len(args) < 5 && args[0].is("!") && !args[1].Unknown && (len(args) != 3 || len(args[1].Text) == 2 && args[1].Text[0] == '-'):
		if len(args) != 3 || !args[1].is("-a") && !args[1].is("-o") {
			return a.test(st, args[1:]).negated()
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
		case len(op.Text) == 2 && op.Text[0] == '-' && strings.ContainsAny(op.Text, "abcdefghkprsuwxGLNOS") && (i == 1 || !op.is("-a")):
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

// testClause reads [[ ]] as test, where it is as simple.
func (a *analyser) testClause(expr syntax.TestExpr, st *state) flow {
	x := a.expander(st)
	switch expr := expr.(type) {
	case *syntax.UnaryTest:
		if word, ok := expr.X.(*syntax.Word); ok && expr.Op != syntax.TsNot {
			x.quiet = expr.Op == syntax.TsEmpStr || expr.Op == syntax.TsNempStr
			return a.test(st, []value{known(expr.Op.String()), x.text(word)})
		} else if _, joined := expr.X.(*syntax.BinaryTest); !joined {
			return a.testClause(expr.X, st).negated()
		}
		return either(a.testClause(expr.X, st).all()...)
	case *syntax.BinaryTest:
		left, isWord := expr.X.(*syntax.Word)
		right, rightIsWord := expr.Y.(*syntax.Word)
		if !isWord || !rightIsWord {
			return a.testClause(expr.X, st).plus(a.testClause(expr.Y, st)).plus(either(st))
		}
		subject, pattern := x.text(left), x.text(right)
		if expr.Op >= syntax.TsMatchShort && expr.Op <= syntax.TsNoMatch && !subject.Unknown && !pattern.Unknown {
			return decided(st, vfs.Match(pattern.Text, subject.Text) != (expr.Op == syntax.TsNoMatch))
		}
		return either(st)
	}
	return either(a.skim(expr, st))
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
