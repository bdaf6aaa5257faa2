package shell

import (
	"io"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"agy-auto/gate/effect"
)

// parameter returns the fields of $name or ${...}: one, or any number for "$@" and a whole array.
func (x *expander) parameter(exp *syntax.ParamExp, quoted bool) []value {
	if exp.Param == nil || exp.Flags != nil || exp.NestedParam != nil {
		return []value{unknownList(printed(exp))}
	}
	name, index := exp.Param.Value, ""
	if word, ok := exp.Index.(*syntax.Word); ok {
		index = word.Lit()
	}
	b := x.lookup(name)
	v, bare := b.scalar(), exp.Slice == nil && exp.Repl == nil && !exp.Excl && !exp.Length
	switch all := name == "@" || name == "*" || index == "@" || index == "*"; {
	case bare && exp.Exp == nil && all:
		x.show(b)
		if x.steps += len(b.values); len(b.values) > maxStates && x.overBudget() {
			return []value{unknownList(printed(exp))}
		} else if quoted && (name == "*" || index == "*") {
			return []value{joinValues(b.values, " ")}
		}
		return b.values
	case bare && exp.Exp == nil && exp.Index == nil:
		x.show(b)
		if x.noteMissing(name); len(b.values) == 0 && x.mayExit { // as by set -u
			x.doubtOutput()
		}
	case exp.Length && v.Unknown:
		v = unknownNumber("")
	case bare && exp.Exp != nil && exp.Index == nil && isConditional(exp.Exp.Op):
		return []value{x.conditional(exp, b)}
	case bare && exp.Exp != nil && exp.Exp.Op == syntax.RemSmallSuffix && v.Unknown &&
		strings.HasPrefix(x.text(exp.Exp.Word).Text, "."):
		x.show(b)
		v.Prefix, v.Every = "", false // A path that loses its extension stays where it is.
	default:
		v = x.computed(exp)
	}
	if v.Unknown {
		v.Text = printed(exp)
	}
	return []value{v}
}

func isConditional(op syntax.ParExpOperator) bool {
	return op >= syntax.AlternateUnset && op <= syntax.AssignUnsetOrNull
}

// conditional handles ${name:-word} and its kin. A variable that the environment lacks is taken to be unset.
func (x *expander) conditional(exp *syntax.ParamExp, b *binding) value {
	quiet := x.quiet
	x.quiet = false
	op, v, word := exp.Exp.Op.String(), b.scalar(), x.text(exp.Exp.Word)
	x.quiet = quiet
	if text, _ := x.environ(b.name); v.Unknown && (!b.inherited || text == "" || x.in.Persistent) {
		x.unsure(printed(exp))
	}
	absent := len(b.values) == 0 || op[0] == ':' && v.is("") || x.isMissing(x.st, b.name)
	switch op[len(op)-1] {
	case '+':
		if absent {
			return known("")
		}
		return word
	case '-':
		if absent {
			return word
		}
	case '=':
		if absent && isName(b.name) {
			x.st = x.set(x.st, b.name, word)
			return word
		}
	}
	if x.show(b); absent || v.Unknown && !v.nonEmpty() && v.Beneath == "" {
		return unknown(printed(exp))
	}
	return v
}

// lookup finds a variable, an argument or a special parameter.
func (x *expander) lookup(name string) *binding {
	b, params := &binding{name: name}, x.st.params
	n, err := strconv.Atoi(name)
	switch exact := !slices.ContainsFunc(params[:min(len(params), maxStates)], func(v value) bool { return v.splits }); {
	case name == "@" || name == "*":
		b.values = params[1:]
	case name == "#" && exact:
		b.values = []value{integer(len(params) - 1)}
	case name == "#" || name == "?" || name == "$" || name == "!":
		b.values = []value{unknownNumber("$" + name)}
		b.values[0].job = name == "!"
	case name == "_":
		x.unsure("$_")
		b.values = []value{x.lastArgument}
	case err != nil:
		return x.variable(x.st, name)
	case n == 0 || exact && n < maxStates:
		b.values = params[min(n, len(params)):min(n+1, len(params))]
	default:
		b.values = []value{unknown("$" + name)}
		if last := params[len(params)-1]; n >= len(params)-1 && len(params) == 2 {
			b.values[0].Beneath, b.values[0].Every = last.Beneath, last.Every
		}
	}
	return b
}

func (x *expander) show(b *binding) {
	if b.inherited && !x.quiet {
		x.emit(effect.Effect{Kind: effect.ShowVariable, Name: b.name, Detail: "$" + b.name})
	}
}

// noteMissing lists a variable for readAsUnset, if the line itself uses it and nothing seems to have set it.
func (x *expander) noteMissing(name string) {
	if !x.scripted && !x.sourced && len(x.missing) < maxStates && x.isMissing(x.st, name) && !slices.Contains(x.missing, name) {
		x.missing = append(x.missing, name)
	}
}

// sum works out the expression of (( )) or let.
func (x *expander) sum(expr syntax.ArithmExpr) value {
	if expr == nil {
		return known("0")
	}
	return x.computed(&syntax.ArithmExp{Left: expr.Pos(), Right: expr.End(), X: expr})
}

// computed has mvdan/sh work out an operator, a sum or $'...'. The result is unknown if anything in it is.
func (x *expander) computed(part syntax.WordPart) (v value) {
	env := &environment{x: x}
	substitute := func(v value) string {
		if !env.admits(v) {
			env.unknown = true
			return "1"
		}
		return v.Text
	}
	config := &expand.Config{
		Env: env,
		CmdSubst: func(w io.Writer, subst *syntax.CmdSubst) error {
			_, err := io.WriteString(w, substitute(x.substitute(subst)))
			return err
		},
		ProcSubst: func(subst *syntax.ProcSubst) (string, error) { return substitute(x.processSubstitution(subst)), nil },
	}
	v = unknown(printed(part))
	if exp, ok := part.(*syntax.ParamExp); ok && exp.Exp != nil && exp.Exp.Op == syntax.OtherParamOps && exp.Exp.Word.Lit() == "P" {
		x.unreadable(v.Text) // Expanding a value as a prompt runs the substitutions in it.
	}
	if mayExplode(part) {
		x.st = x.skim(part, x.st)
		return v
	}
	defer func() { _ = recover() }() // It panics on operators that it lacks, which leaves the value unknown.
	quiet := x.quiet
	defer func() { x.quiet = quiet }()
	if x.quiet = false; !x.spend(4) {
		return v
	}
	if text, err := expand.Literal(config, &syntax.Word{Parts: []syntax.WordPart{part}}); err == nil && !env.unknown {
		return known(text)
	}
	return v
}

// mayExplode spots a very long expansion, and replacements inside each other, whose sizes multiply.
func mayExplode(part syntax.WordPart) bool {
	if _, isText := part.(*syntax.SglQuoted); !isText && part.End().Offset()-part.Pos().Offset() > maxPattern {
		return true
	}
	replacements := 0
	syntax.Walk(part, func(node syntax.Node) bool {
		if exp, ok := node.(*syntax.ParamExp); ok && exp.Repl != nil {
			replacements++
		}
		return true
	})
	return replacements > 1
}

// environment shows the library the variables, and notes when one of them is unknown.
type environment struct {
	x       *expander
	unknown bool
	size    int
}

// admits reports whether a value is known, and small enough beside those that the library already has.
func (e *environment) admits(v value) bool {
	e.size += len(v.Text)
	return !v.Unknown && e.size <= maxSubject
}

func (e *environment) Get(name string) expand.Variable {
	if strings.HasPrefix(name, "HOME ") { // for ~user, which it would otherwise look up
		e.unknown = true
		return expand.Variable{Set: true, Kind: expand.String}
	}
	b := e.x.lookup(name)
	e.x.show(b)
	joined := joinValues(b.values, "")
	if !e.admits(joined) || len(b.values) > maxSubject {
		e.unknown = e.unknown || name != "IFS"
		return expand.Variable{Set: true, Kind: expand.String, Str: "1"}
	}
	if len(b.values) <= 1 && name != "@" && name != "*" {
		return expand.Variable{Set: len(b.values) > 0, Kind: expand.String, Str: joined.Text}
	}
	list := make([]string, len(b.values))
	for i, v := range b.values {
		list[i] = v.Text
	}
	return expand.Variable{Set: true, Kind: expand.Indexed, List: list}
}

func (e *environment) Each(func(string, expand.Variable) bool) { e.unknown = true }

func (e *environment) Set(name string, to expand.Variable) error {
	v := known(to.String())
	if e.unknown {
		v = unknown("$" + name)
	}
	e.x.st = e.x.set(e.x.st, name, v)
	return nil
}
