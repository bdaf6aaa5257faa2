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

// test is test and [. A comparison of known values is decided, so that a script is not judged by a branch that it skips.
func test(c command, args []value) flow {
	isKnown := !slices.ContainsFunc(args, func(v value) bool { return v.Unknown })
	comparesStrings := len(args) == 3 && (args[1].is("=", "!=") || args[1].is("==") && c.dialect == bash)
	switch {
	case isKnown && len(args) == 2 && args[0].is("-n", "-z"):
		return decided(c.st, args[1].is("") == args[0].is("-z"))
	case isKnown && comparesStrings:
		return decided(c.st, (args[0].Text == args[2].Text) != args[1].is("!="))
	case slices.ContainsFunc(args, func(v value) bool { return v.splits || v.is("-v", "-R") }):
		c.unsure("a test that may evaluate a subscript")
	case comparesStrings:
		return either(undecided(c.frame, c.st))
	case len(args) == 3 && args[0].is("!") && isFileTest(args[1]):
		return test(c, args[1:]).negated()
	case isKnown && len(args) == 3 && args[1].is(numberComparisons...):
		if holds, ok := compareNumbers(args[0].Text, args[1].Text, args[2].Text); ok {
			return decided(c.st, holds)
		}
	}
	listTested(c.process("test"), args)
	st := undecided(c.frame, c.st)
	if len(args) == 2 && isFileTest(args[0]) {
		if file, ok := c.view().Resolve(args[1].Word, true); ok && c.files.Kind(file) == vfs.File && !c.files.Noted(file) {
			return succeeds(st).plus(fails(st.with(func(st *state) { st.missed = file })))
		}
	}
	return either(st)
}

func isFileTest(op value) bool { return op.is("-e", "-f") }

var numberComparisons = []string{"-eq", "-ne", "-lt", "-le", "-gt", "-ge"}

// compareNumbers decides one of the numberComparisons, unless an operand is no small number.
func compareNumbers(left, op, right string) (holds, ok bool) {
	x, errX := strconv.ParseInt(left, 10, 32)
	y, errY := strconv.ParseInt(right, 10, 32)
	outcomes := []bool{x == y, x != y, x < y, x <= y, x > y, x >= y}
	return outcomes[slices.Index(numberComparisons, op)], errX == nil && errY == nil
}

// listTested reports the files that the arguments of test ask about.
func listTested(p *process, args []value) {
	for i := 1; i < len(args); i++ {
		op, arg := args[i-1], args[i]
		isUnary := len(op.Text) == 2 && op.Text[0] == '-' && strings.ContainsAny(op.Text, "abcdefghkprsuwxGLNOS")
		mayEvaluate := i < len(args)-1 && (arg.Unknown || strings.Contains(arg.Text, "["))
		switch {
		case op.Unknown && (mayEvaluate || len(args) == 2):
			p.unsure("a test with the operator " + op.Text)
		case op.is("-nt", "-ot", "-ef"):
			p.Touch(args[max(i-2, 0)].Word, programs.Access{Kind: effect.List})
			p.Touch(arg.Word, programs.Access{Kind: effect.List})
		case isUnary && (i == 1 || !op.is("-a")): // Anywhere else, -a means "and".
			p.Touch(arg.Word, programs.Access{Kind: effect.List, NoFollow: op.is("-L", "-h")})
		}
	}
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
