package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A state is the shell on one path through the line. Paths share states, so one is never changed in place.
type state struct {
	// dir is the resolved working directory, and logical the way that cd spells it.
	dir, logical value
	pushed       []value
	// bindings holds what the line has set, sorted by name.
	bindings []*binding
	// params starts with $0.
	params  []value
	errExit bool
	// traps holds the code of each trap that has been set.
	traps []value
	// missed is a file that exists, on a path that is only taken if it does not.
	missed string
}

// A binding is a variable, or a function under its name and "()".
type binding struct {
	name string
	// values is empty when the variable is unset, and longer for an array.
	values   []value
	exported bool
	// inherited still holds the value from the environment.
	inherited bool
	body      *syntax.Stmt
	// scripted marks a function that a script file defines.
	scripted bool
}

// scalar is the value of $name.
func (b *binding) scalar() value {
	if len(b.values) == 0 {
		return known("")
	}
	v := b.values[0]
	v.splits = false
	return v
}

func (b *binding) equal(o *binding) bool {
	return b == o || b != nil && o != nil && b.name == o.name && slices.Equal(b.values, o.values) &&
		b.exported == o.exported && b.inherited == o.inherited && b.body == o.body
}

// with returns a changed copy.
func (st *state) with(change func(*state)) *state {
	c := *st
	change(&c)
	return &c
}

func (st *state) withParams(args []value) *state {
	return st.with(func(c *state) { c.params = slices.Concat(st.params[:1], args) })
}

func (st *state) find(name string) (int, bool) {
	return slices.BinarySearchFunc(st.bindings, name, func(b *binding, name string) int { return strings.Compare(b.name, name) })
}

// binding is nil for a name that the line has not set.
func (st *state) binding(name string) *binding {
	if i, ok := st.find(name); ok {
		return st.bindings[i]
	}
	return nil
}

// bind replaces what name stands for. With nil, the line has never set it.
func (st *state) bind(name string, b *binding) *state {
	i, found := st.find(name)
	rest := st.bindings[i:]
	if found {
		rest = rest[1:]
	}
	if b != nil {
		return st.with(func(c *state) { c.bindings = slices.Concat(st.bindings[:i], []*binding{b}, rest) })
	}
	return st.with(func(c *state) { c.bindings = slices.Concat(st.bindings[:i], rest) })
}

func (st *state) equal(o *state) bool {
	return st == o || st.dir == o.dir && st.logical == o.logical && st.errExit == o.errExit && st.missed == o.missed &&
		slices.Equal(st.params, o.params) && slices.Equal(st.pushed, o.pushed) && slices.Equal(st.traps, o.traps) &&
		slices.EqualFunc(st.bindings, o.bindings, (*binding).equal)
}

// states is a set of paths.
type states []*state

func (s states) with(more ...*state) states {
	for _, st := range more {
		if !slices.ContainsFunc(s, st.equal) {
			s = append(slices.Clip(s), st)
		}
	}
	return s
}

// bounded merges paths when there are too many to follow apart. What they disagree on becomes unknown.
func (a *analyser) bounded(s states) states {
	if len(s) <= 1 || len(s) <= maxStates && !a.overBudget() {
		return s
	}
	a.unsure("more branches than can be followed")
	merged := s[0]
	for _, st := range s[1:] {
		if st.dir != merged.dir {
			merged = merged.with(func(c *state) { c.dir, c.logical = unknown("$PWD"), unknown("$PWD") })
		}
		for _, b := range st.bindings {
			if a.steps++; !b.equal(merged.binding(b.name)) && b.body == nil {
				merged = merged.bind(b.name, &binding{name: b.name, values: []value{unknownList("$" + b.name)}, exported: b.exported})
			}
		}
	}
	return states{merged}
}

// A flow holds the paths on which a command succeeds, and those on which it fails.
type flow struct{ ok, failed states }

func succeeds(st *state) flow { return flow{ok: states{st}} }
func fails(st *state) flow    { return flow{failed: states{st}} }
func either(s ...*state) flow { return flow{s, s} }

// decided is the flow of a test whose outcome is known.
func decided(st *state, holds bool) flow {
	if holds {
		return succeeds(st)
	}
	return fails(st)
}

func (f flow) all() states      { return f.ok.with(f.failed...) }
func (f flow) negated() flow    { return flow{f.failed, f.ok} }
func (f flow) plus(g flow) flow { return flow{f.ok.with(g.ok...), f.failed.with(g.failed...)} }

// apply changes each path, and keeps its status.
func (f flow) apply(change func(*state) *state) (out flow) {
	for _, st := range f.ok {
		out.ok = out.ok.with(change(st))
	}
	for _, st := range f.failed {
		out.failed = out.failed.with(change(st))
	}
	return out
}
