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

// test evaluates [[ ]]. Tests of strings and numbers are decided when their
// values are known; tests of files are followed both ways.
func (x *expander) test(expr syntax.TestExpr) truth {
	switch expr := expr.(type) {
	case *syntax.ParenTest:
		return x.test(expr.X)
	case *syntax.Word:
		x.quiet = true
		return x.unaryTest("-n", x.text(expr))
	case *syntax.UnaryTest:
		word, ok := expr.X.(*syntax.Word)
		if expr.Op == syntax.TsNot || !ok {
			// The parser gives ! more of the expression than the shell does.
			inner := x.test(expr.X)
			if joined, ok := expr.X.(*syntax.BinaryTest); ok && (joined.Op == syntax.AndTest || joined.Op == syntax.OrTest) {
				return maybe
			}
			return inner.not()
		}
		x.quiet = expr.Op == syntax.TsEmpStr || expr.Op == syntax.TsNempStr
		return x.unaryTest(expr.Op.String(), x.text(word))
	case *syntax.BinaryTest:
		return x.binaryTest(expr)
	}
	return maybe
}

func (x *expander) binaryTest(expr *syntax.BinaryTest) truth {
	left, leftIsWord := expr.X.(*syntax.Word)
	right, rightIsWord := expr.Y.(*syntax.Word)
	if expr.Op == syntax.AndTest || expr.Op == syntax.OrTest || !leftIsWord || !rightIsWord {
		first, before := x.test(expr.X), x.st
		second := x.test(expr.Y)
		x.st = x.mergeStates(before, x.st)
		// Nor does it rank && above ||.
		if inner, ok := expr.Y.(*syntax.BinaryTest); ok && expr.Op == syntax.AndTest && inner.Op == syntax.OrTest {
			return maybe
		}
		if expr.Op == syntax.AndTest {
			return first.and(second)
		}
		return first.or(second)
	}
	x.quiet = false
	subject := x.text(left)
	switch expr.Op {
	case syntax.TsMatch, syntax.TsMatchShort:
		return x.matches(subject, right)
	case syntax.TsNoMatch:
		return x.matches(subject, right).not()
	}
	other, op := x.text(right), expr.Op.String()
	if comparison(op) != "" {
		subject, other = numberValue(x.arithmeticText(subject)), numberValue(x.arithmeticText(other))
	}
	return x.compare(subject, op, other)
}

func comparison(op string) string {
	if i := slices.Index([]string{"-eq", "-ne", "-lt", "-le", "-gt", "-ge"}, op); i >= 0 {
		return [...]string{"==", "!=", "<", "<=", ">", ">="}[i]
	}
	return ""
}

func (x *expander) unaryTest(op string, operand value) truth {
	switch {
	case op == "-z":
		return x.unaryTest("-n", operand).not()
	case op == "-n" && (operand.nonEmpty() || !operand.Unknown):
		return truthOf(operand.nonEmpty())
	case op == "-v" || op == "-R":
		if !isName(operand) {
			x.st = x.subscripted(x.st, operand)
		}
	case len(op) == 2 && op[0] == '-' && strings.ContainsAny(op, "abcdefghkprsuwxGLNOS"):
		x.process(x.st, "test").Touch(operand.Word, programs.Access{Kind: effect.List, NoFollow: op == "-L" || op == "-h"})
		file, ok := x.process(x.st, "test").Resolve(operand.Word, true)
		if ok && (op == "-e" || op == "-f") && x.found == "" && x.fs.Kind(file) == vfs.File && !x.fs.Noted(file) {
			x.found = file
			return yes
		}
	}
	return maybe
}

func (x *expander) compare(left value, op string, right value) truth {
	if op == "-nt" || op == "-ot" || op == "-ef" {
		x.unaryTest("-e", left)
		x.unaryTest("-e", right)
	}
	if left.Unknown || right.Unknown {
		return maybe
	}
	if op == "=" || op == "==" || op == "!=" {
		return truthOf((left.Text == right.Text) == (op != "!="))
	}
	l, errLeft := strconv.ParseInt(left.Text, 10, 64)
	r, errRight := strconv.ParseInt(right.Text, 10, 64)
	if n, ok := calculate(comparison(op), l, r); ok && errLeft == nil && errRight == nil {
		return truthOf(n != 0)
	}
	return maybe
}

// testBuiltin is test and [.
func (a *analyser) testBuiltin(st *state, argv []value) flow {
	args := argv[1:]
	if argv[0].Text == "[" {
		if len(args) == 0 || !args[len(args)-1].is("]") {
			a.unsure("[ without ]")
			return either(st)
		}
		args = args[:len(args)-1]
	}
	x := a.expander(st)
	outcome := x.testArguments(args)
	if slices.ContainsFunc(args, splits) {
		// The words may turn out to be -v and a subscript, which runs commands.
		a.unsure("a test of an unquoted value")
		outcome = maybe
	}
	return x.conclude(outcome)
}

// conclude turns a test's outcome into paths. A file can go away, so the path
// on which one that was found is missing is followed as well.
func (x *expander) conclude(outcome truth) flow {
	result := outcome.flow(x.st)
	if x.found == "" || outcome == maybe {
		return result
	}
	other := x.st.clone()
	other.missed = x.found
	return result.plus(outcome.not().flow(other))
}

func (x *expander) testArguments(args []value) truth {
	switch {
	case len(args) == 0:
		return no
	case len(args) == 1:
		return x.unaryTest("-n", args[0])
	case len(args) == 3 && !args[1].Unknown && (strings.HasSuffix(args[1].Text, "=") || len(args[1].Text) == 3):
		return x.compare(args[0], args[1].Text, args[2])
	case len(args) == 2 && args[0].is("!"), len(args) == 3 && args[0].is("!") && slices.ContainsFunc([]string{"-n", "-z", "-e", "-f"}, args[1].is):
		return x.testArguments(args[1:]).not()
	case len(args) == 2 && !args[0].Unknown:
		return x.unaryTest(args[0].Text, args[1])
	}
	for i := 1; i < len(args); i++ {
		switch op := args[i-1]; {
		case op.Unknown && (args[i].Unknown || strings.Contains(args[i].Text, "[")):
			x.unsure("a test with the operator " + op.Text)
		case len(op.Text) == 2 && (i == 1 || !op.is("-a")):
			x.unaryTest(op.Text, args[i])
		case i > 1 && !op.Unknown:
			x.compare(args[i-2], op.Text, args[i])
		}
	}
	return maybe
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
