package shell

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

func (a *analyser) arithmeticCommand(st *state, exprs ...syntax.ArithmExpr) flow {
	x, outcome := a.expander(st), maybe
	for _, expr := range exprs {
		n, ok := x.integer(expr)
		if outcome = maybe; ok {
			outcome = truthOf(n != 0)
		}
	}
	return outcome.flow(x.st)
}

func (x *expander) arithmetic(expr syntax.ArithmExpr) value { return numberValue(x.integer(expr)) }

func numberValue(n int64, ok bool) value {
	if !ok {
		return unknownNumber("$((…))")
	}
	return integer(n)
}

// integer evaluates an expression; ok is false when its value is unknown.
func (x *expander) integer(expr syntax.ArithmExpr) (n int64, ok bool) {
	x.steps++
	switch expr := expr.(type) {
	case nil:
		return 0, true
	case *syntax.ParenArithm:
		return x.integer(expr.X)
	case *syntax.UnaryArithm:
		return x.unary(expr)
	case *syntax.BinaryArithm:
		return x.binaryArithmetic(expr)
	case *syntax.Word:
		return x.operandValue(expr)
	}
	x.unsure("arithmetic that is not understood")
	return 0, false
}

// operandValue evaluates a word in an expression.
func (x *expander) operandValue(word *syntax.Word) (int64, bool) {
	v := x.text(word)
	// The shell substitutes text, so "$a * 2" with a=1+1 is 3.
	if word.Lit() == "" && !v.isNumber() && !isName(v) && !isInteger(v) {
		x.arithmeticText(v)
		if strings.ContainsAny(v.Text, "=+-") {
			x.unsure("arithmetic on " + v.Text)
		}
		return 0, false
	}
	return x.arithmeticText(v)
}

func isInteger(v value) bool {
	_, err := strconv.ParseInt(v.Text, 10, 64)
	return err == nil && !v.Unknown
}

// arithmeticText evaluates text as an expression. A subscript in it can run
// commands, so unknown text is unknown code.
func (x *expander) arithmeticText(v value) (int64, bool) {
	text := strings.TrimSpace(v.Text)
	switch {
	case v.number:
		return 0, false
	case v.Unknown || x.indirections >= maxCalls || x.indirections > 0 && x.overBudget() && !v.isNumber():
		x.unsure("arithmetic on " + v.Text)
		return 0, false
	case text == "":
		return 0, true
	case text[0] >= '0' && text[0] <= '9' && strings.Trim(text, "0123456789abcdefABCDEFx#") == "":
		n, err := strconv.ParseInt(text, 0, 64)
		if err != nil {
			x.unsure("the number " + text)
		} else if padded(text) {
			x.differs("the number " + text)
		}
		return n, err == nil
	}
	x.indirections++
	defer func() { x.indirections-- }()
	if isName(known(text)) {
		p := x.lookup(text, nil)
		x.show(p)
		return x.arithmeticText(p.scalar())
	}
	if len(text) <= maxPattern {
		if file, err := parse("(("+text+"))", syntax.LangBash); err == nil && len(file.Stmts) == 1 {
			if cmd, ok := file.Stmts[0].Cmd.(*syntax.ArithmCmd); ok {
				return x.integer(cmd.X)
			}
		}
	}
	x.unsure("arithmetic on " + text)
	return 0, false
}

func (x *expander) store(target syntax.ArithmExpr, n int64, ok bool) {
	word, _ := target.(*syntax.Word)
	if word == nil {
		x.unsure("arithmetic that is not understood")
		return
	}
	if element, isElement := word.Parts[0].(*syntax.ParamExp); isElement && element.Index != nil && element.Param != nil {
		x.integer(element.Index)
		x.st = x.forget(x.st, element.Param.Value)
		return
	}
	x.st = x.setNamed(x.st, x.text(word), numberValue(n, ok))
}

func (x *expander) unary(expr *syntax.UnaryArithm) (int64, bool) {
	n, ok := x.integer(expr.X)
	switch expr.Op {
	case syntax.Not:
		return bit(n == 0), ok
	case syntax.BitNegation:
		return ^n, ok
	case syntax.Minus:
		return -n, ok
	case syntax.Inc, syntax.Dec:
		next := n + 2*bit(expr.Op == syntax.Inc) - 1
		if x.store(expr.X, next, ok); !expr.Post {
			n = next
		}
	}
	return n, ok
}

func (x *expander) binaryArithmetic(expr *syntax.BinaryArithm) (int64, bool) {
	if expr.Op == syntax.Assgn {
		n, ok := x.integer(expr.Y)
		x.store(expr.X, n, ok)
		return n, ok
	}
	left, leftKnown := x.integer(expr.X)
	if choice, ok := expr.Y.(*syntax.BinaryArithm); ok && expr.Op == syntax.TernQuest {
		first, firstKnown := x.perhaps(choice.X)
		second, secondKnown := x.perhaps(choice.Y)
		if left != 0 {
			return first, leftKnown && firstKnown
		}
		return second, leftKnown && secondKnown
	}
	evaluate := x.integer
	if expr.Op == syntax.AndArit || expr.Op == syntax.OrArit {
		evaluate = x.perhaps
	}
	right, rightKnown := evaluate(expr.Y)
	op := expr.Op.String()
	// An error abandons the rest of the command, and the shell goes on with the next line.
	if (op[0] == '/' || op[0] == '%' || op == "**") && (!rightKnown || right <= 0) {
		x.unsure("arithmetic that can fail")
	}
	n, ok := calculate(op, left, right)
	if bare, isAssignment := strings.CutSuffix(op, "="); isAssignment && !slices.Contains([]string{"==", "!=", "<=", ">="}, op) {
		n, ok = calculate(bare, left, right)
		x.store(expr.X, n, ok && leftKnown && rightKnown)
	}
	return n, ok && leftKnown && rightKnown
}

// perhaps evaluates an expression that the shell may skip.
func (x *expander) perhaps(expr syntax.ArithmExpr) (int64, bool) {
	before := x.st
	n, ok := x.integer(expr)
	x.st = x.mergeStates(before, x.st)
	return n, ok
}

func calculate(op string, l, r int64) (int64, bool) {
	switch op {
	case "+":
		return l + r, true
	case "-":
		return l - r, true
	case "*":
		return l * r, true
	case "/":
		if r != 0 {
			return l / r, true
		}
	case "%":
		if r != 0 {
			return l % r, true
		}
	case "==":
		return bit(l == r), true
	case "!=":
		return bit(l != r), true
	case "<":
		return bit(l < r), true
	case "<=":
		return bit(l <= r), true
	case ">":
		return bit(l > r), true
	case ">=":
		return bit(l >= r), true
	case "&&":
		return bit(l != 0 && r != 0), true
	case "||":
		return bit(l != 0 || r != 0), true
	case ",":
		return r, true
	}
	return 0, false
}

func bit(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
