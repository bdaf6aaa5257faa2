package shell

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"agy-auto/gate/effect"
)

// parameter returns the fields of $name or ${...}: one, or any number for "$@".
func (x *expander) parameter(exp *syntax.ParamExp, quoted bool) []value {
	if exp.Param == nil {
		return []value{forgotten(printed(exp))}
	}
	name, params := exp.Param.Value, x.st.params[1:]
	b := x.lookup(name)
	v := b.value
	switch {
	case isPlainParameter(exp) && name == "*" && quoted:
		return []value{joinValues(params)}
	case isPlainParameter(exp) && (name == "@" || name == "*"):
		if x.budget.steps += len(params); len(params) > maxStates && x.budget.spent() {
			return []value{unknownList(printed(exp))}
		}
		return params
	case isPlainParameter(exp), name == "BASH_SOURCE" && printed(exp) == "${BASH_SOURCE[0]}": // how scripts find themselves
		if x.show(b); b.unset && x.mayExit { // as by set -u
			x.doubtOutput()
		}
	case hasDefault(exp) && name != "@" && name != "*":
		return []value{x.withDefault(exp, b)}
	default:
		if !exp.Length {
			x.show(b)
		}
		v = x.skim(exp)
		v.splits = exp.Index != nil || exp.Excl || name == "@" // In quotes, nothing else makes several words.
	}
	if v.Unknown {
		v.Text = printed(exp)
	}
	return []value{v}
}

// hasDefault holds for ${name:-word} and its kin: +, = and ?, with or without the colon.
func hasDefault(exp *syntax.ParamExp) bool {
	return exp.Exp != nil && exp.Exp.Op <= syntax.AssignUnsetOrNull && exp.Index == nil && !exp.Excl
}

// withDefault expands those. A variable that the environment lacks is taken to be unset.
func (x *expander) withDefault(exp *syntax.ParamExp, b binding) value {
	quiet := x.quiet
	x.quiet = false
	op, v, word := exp.Exp.Op.String(), b.value, x.text(exp.Exp.Word)
	x.quiet = quiet
	if text, _ := x.in.getenv(b.name); v.Unknown && (!b.inherited || text == "" || x.in.Persistent) {
		x.unsure(printed(exp))
	}
	missing := b.inherited && !b.exported && !x.in.Persistent && !strings.HasPrefix(b.name, "BASH")
	absent := missing || b.unset || op[0] == ':' && v.is("")
	switch kind := op[len(op)-1]; {
	case kind == '+' && absent:
		return known("")
	case kind == '=' && absent:
		x.st = x.variables(x.st).set(b.name, word)
		return word
	case kind == '+', kind == '-' && absent:
		return word
	}
	x.use(v)
	if x.show(b); absent || v.Unknown && v.Prefix+v.Beneath == "" && !v.Scratch {
		return unknown(printed(exp))
	}
	return v
}

// lookup finds a variable, an argument or a special parameter.
func (x *expander) lookup(name string) binding {
	b, params := binding{name: name, value: unknown("$" + name)}, x.st.params
	n, err := strconv.Atoi(name)
	// After a word that may be several, the arguments cannot be counted.
	list := slices.IndexFunc(params[:min(len(params), maxStates)], func(v value) bool { return v.splits })
	switch {
	case name == "#" && list < 0 && len(params) <= maxStates:
		b.value = known(strconv.Itoa(len(params) - 1))
	case name == "#" || name == "?" || name == "$" || name == "!":
		b.value.number, b.value.job = true, name == "!"
	case name == "_":
		x.unsure("$_")
		b.value = x.lastArgument
	case err != nil:
		b = x.variables(x.st).get(name)
	case list >= 0 && n >= list:
		if last := params[list]; list == len(params)-1 {
			b.value.Beneath, b.value.Every, b.value.forgotten = last.Beneath, last.Every, last.forgotten
		}
	case n >= maxStates:
	case n < len(params):
		b.value = params[n]
	default:
		b.value, b.unset = known(""), true
	}
	b.value.splits = false
	return b
}

// show reports the use of an inherited variable, which may be a secret.
func (x *expander) show(b binding) {
	if b.inherited && !x.quiet {
		x.emit(effect.Effect{Kind: effect.ShowVariable, Name: b.name, Detail: "$" + b.name})
	}
}

// assigned returns what a variable holds after an assignment.
func (x *expander) assigned(assign *syntax.Assign) value {
	if assign.Array != nil || assign.Index != nil || assign.Append {
		return x.skim(assign)
	}
	return x.text(assign.Value)
}
