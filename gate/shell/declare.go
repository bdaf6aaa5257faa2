package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"agy-auto/gate/effect"
)

// An assignment is NAME=value with its words expanded, or a bare name.
type assignment struct {
	name    value
	values  []value
	bare    bool
	array   bool
	appends bool
}

func (x *expander) assign(assign *syntax.Assign) {
	expanded := x.expandAssignment(assign)
	x.st = x.perform(x.st, expanded)
}

func (x *expander) expandAssignment(assign *syntax.Assign) assignment {
	as := assignment{name: known(assign.Name.Value), bare: assign.Naked, array: assign.Array != nil, appends: assign.Append}
	indexed := assign.Index != nil
	x.integer(assign.Index)
	if assign.Append {
		x.show(x.lookup(assign.Name.Value, nil))
	}
	if assign.Array == nil {
		as.values = []value{x.assigned(assign.Value)}
	} else {
		for _, elem := range assign.Array.Elems {
			x.integer(elem.Index)
			indexed = indexed || elem.Index != nil
			if elem.Value != nil {
				as.values = append(as.values, x.split([]*syntax.Word{elem.Value}, false)...)
			}
		}
	}
	if indexed {
		as.values, as.array, as.appends = []value{unknownList("$" + assign.Name.Value)}, true, false
	}
	return as
}

func (a *analyser) perform(st *state, as assignment) *state {
	switch {
	case !isName(as.name):
		return a.subscripted(st, as.name)
	case as.bare:
		return st
	case as.array:
		return a.update(st, as.name.Text, func(b *binding) {
			if !as.appends {
				b.values = nil
			}
			b.values, b.array, b.inherited = slices.Concat(b.values, as.values), true, false
			if a.steps += len(b.values) >> 4; len(b.values) > maxSteps || a.overBudget() {
				b.values = []value{unknownList("$" + b.name)}
			}
		})
	case as.appends:
		old := a.variable(st, as.name.Text).scalar()
		if !a.afford(len(old.Text)) {
			old = unknown("$" + as.name.Text)
		}
		return a.set(st, as.name.Text, concat(old, as.values[0]))
	}
	return a.set(st, as.name.Text, as.values[0])
}

func (a *analyser) declClause(clause *syntax.DeclClause, st *state) flow {
	x, name := a.expander(st), clause.Variant.Value
	argv := []value{known(name)}
	var operands []assignment
	for _, arg := range clause.Args {
		if arg.Name != nil {
			operands = append(operands, x.expandAssignment(arg))
			argv = append(argv, known(arg.Name.Value))
			continue
		}
		words := x.fields([]*syntax.Word{arg.Value})
		operands, argv = append(operands, asAssignments(words)...), append(argv, words...)
	}
	a.invoke(st, argv)
	if st.binding(name+"()") != nil {
		a.unsure("a function named " + name)
		return a.dispatch(x.st, argv)
	}
	return a.declare(x.st, name, operands)
}

// asAssignments reads arguments that were not written as assignments.
func asAssignments(args []value) []assignment {
	operands := make([]assignment, len(args))
	for i, arg := range args {
		operands[i] = assignment{name: arg, bare: true}
		if name, text, ok := strings.Cut(arg.Text, "="); ok && !arg.Unknown {
			operands[i] = assignment{name: known(name), values: []value{known(text)}}
		} else if name, _, ok := strings.Cut(arg.Prefix, "="); ok && !arg.splits {
			operands[i] = assignment{name: known(name), values: []value{unknown(arg.Text)}}
		}
	}
	return operands
}

// declare is declare, typeset, local, export and readonly.
func (a *analyser) declare(st *state, builtin string, operands []assignment) flow {
	flags := ""
	for len(operands) > 0 && !operands[0].name.Unknown && strings.IndexAny(operands[0].name.Text, "-+") == 0 {
		flags = brief(flags + strings.TrimLeft(operands[0].name.Text, "-"))
		operands = operands[1:]
	}
	if strings.ContainsAny(flags, "fF") {
		if builtin == "export" || strings.ContainsAny(flags, "xr") || builtin == "readonly" {
			a.unsure("an exported or read-only function")
			for _, as := range operands {
				if f := st.binding(as.name.Text + "()"); f != nil {
					st = st.bind(f.name, &binding{name: f.name, body: f.body, scripted: f.scripted, exported: true})
				}
			}
		}
		return either(st.withUnknownStreams())
	}
	if len(operands) == 0 {
		a.emit(effect.Effect{Kind: effect.ShowVariable, Detail: builtin})
		return either(st.withUnknownStreams())
	}
	opaque := strings.Trim(flags, "axrp") != "" || builtin == "nameref"
	if opaque {
		a.unsure(builtin + " -" + flags)
	}
	refers := builtin == "nameref" || builtin != "export" && strings.Contains(flags, "n")
	if refers {
		// From here on, any assignment may change any variable.
		a.unreadable(builtin + " -n")
	}
	if builtin == "local" && a.frame.function == 0 {
		return fails(st)
	}
	for _, as := range operands {
		if strings.Contains(flags, "p") {
			a.showDeclared(st, as)
			st = st.withUnknownStreams()
			continue
		}
		// A script is confined whatever it does, so a guess serves: the reference keeps its target's value.
		guessed := false
		if refers && a.scripted && len(as.values) == 1 && isName(as.values[0]) {
			if target := a.variable(st, as.values[0].Text).scalar(); target.nonEmpty() {
				as.values, guessed = []value{target}, true
			}
		}
		if isName(as.name) && a.frame.function > 0 && builtin != "export" && builtin != "readonly" && !strings.Contains(flags, "g") {
			st = a.makeLocal(st, as.name.Text)
		}
		// A quoted list is parsed and expanded when it is assigned to an array.
		if !as.array && !as.bare && (strings.Contains(flags, "a") || a.variable(st, as.name.Text).array) {
			a.unsure("text assigned to the array " + as.name.Text)
		}
		if st = a.perform(st, as); isName(as.name) {
			st = a.update(st, as.name.Text, func(b *binding) {
				b.exported = b.exported || builtin == "export" || strings.Contains(flags, "x")
				b.readonly = b.readonly || builtin == "readonly" || strings.Contains(flags, "r")
				b.array = b.array || strings.Contains(flags, "a")
				b.opaque = b.opaque || opaque && !guessed
			})
		}
	}
	return either(st)
}

func (a *analyser) showDeclared(st *state, as assignment) {
	if !isName(as.name) || !as.bare {
		a.unsure("printing and assigning " + as.name.Text)
		a.emit(effect.Effect{Kind: effect.ShowVariable, Detail: "declare -p"})
		return
	}
	x := a.expander(st)
	x.show(x.lookup(as.name.Text, nil))
}

func (a *analyser) makeLocal(st *state, name string) *state {
	old := a.variable(st, name)
	isLocal := slices.ContainsFunc(st.shadowed, func(s shadow) bool { return s.name == name && s.function == a.frame.function })
	if isLocal || old.readonly || len(st.shadowed) >= maxVariables {
		return st
	}
	local := st.bind(name, &binding{name: name, exported: old.exported})
	local.shadowed = append(slices.Clip(st.shadowed), shadow{name, a.frame.function, st.binding(name)})
	return local
}

func (a *analyser) unset(st *state, args []value) flow {
	flags, names := options(args)
	for _, name := range names {
		if strings.Contains(flags, "f") && !name.Unknown {
			st = st.bind(name.Text+"()", nil)
			continue
		}
		switch {
		case !isName(name) || strings.Trim(flags, "v") != "":
			st = a.subscripted(st, name)
		case slices.ContainsFunc(st.shadowed, func(s shadow) bool { return s.name == name.Text }):
			// This may uncover the variable that a local one hid.
			st = a.forget(st, name.Text)
		default:
			if flags == "" && st.binding(name.Text+"()") != nil {
				st = st.bind(name.Text+"()", &binding{name: name.Text + "()"})
			}
			st = a.update(st, name.Text, func(b *binding) {
				b.values, b.array, b.inherited = nil, false, false
				b.exported = b.exported && (b.readonly || b.name == "PATH" || b.name == "HOME")
			})
		}
	}
	return either(st)
}
