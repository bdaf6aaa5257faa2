package shell

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A state is the shell on one path through the line. Paths share states, so one is never changed in place.
type state struct {
	// dir is the resolved working directory, and logical the way that cd spells it.
	dir, logical value
	// bindings holds the variables that the line has set, and its functions under NAME().
	bindings map[string]*binding
	// params starts with $0.
	params  []value
	errExit bool
	// conditional marks a path through a script that depends on a test which was not decided.
	conditional bool
	// missed is a file that exists, on a path that is only taken if it does not.
	missed string
}

// A binding is a variable or a function.
type binding struct {
	name            string
	value           value
	unset, exported bool
	// inherited still holds the value from the environment.
	inherited bool
	body      *syntax.Stmt
	// scripted marks a function that a script defines.
	scripted bool
}

func (b *binding) equal(o *binding) bool { return b == o || b != nil && o != nil && *b == *o }

// with returns a changed copy.
func (st *state) with(change func(*state)) *state {
	c := *st
	change(&c)
	return &c
}

func (st *state) withParams(args ...value) *state {
	return st.with(func(c *state) { c.params = slices.Concat(st.params[:1], args) })
}

// bind replaces what name stands for. With nil, the line has never set it.
func (st *state) bind(name string, b *binding) *state {
	bindings := make(map[string]*binding, len(st.bindings)+1)
	maps.Copy(bindings, st.bindings)
	if bindings[name] = b; b == nil {
		delete(bindings, name)
	}
	return st.with(func(c *state) { c.bindings = bindings })
}

// exports returns what the line has changed in the environment, by name.
func (st *state) exports() (changed []*binding) {
	for _, b := range st.bindings {
		if b.exported && !b.inherited {
			changed = append(changed, b)
		}
	}
	slices.SortFunc(changed, func(a, b *binding) int { return strings.Compare(a.name, b.name) })
	return changed
}

func (st *state) equal(o *state) bool {
	return st == o || st.dir == o.dir && st.logical == o.logical && st.errExit == o.errExit && st.conditional == o.conditional &&
		st.missed == o.missed && slices.Equal(st.params, o.params) && maps.EqualFunc(st.bindings, o.bindings, (*binding).equal)
}

// merge returns one path that stands for both. What they disagree on is forgotten.
func (st *state) merge(o *state) *state {
	if st.equal(o) {
		return st
	}
	merged := st.with(func(c *state) { c.conditional, c.missed = st.conditional || o.conditional, "" })
	if st.dir != o.dir {
		merged.dir, merged.logical = forgotten("$PWD"), forgotten("$PWD")
	}
	if !slices.Equal(st.params, o.params) {
		merged = merged.withParams(forgotten("$@"))
	}
	merged.bindings = map[string]*binding{}
	for _, bindings := range [...]map[string]*binding{st.bindings, o.bindings} {
		for name, b := range bindings {
			if b.body == nil && !st.bindings[name].equal(o.bindings[name]) {
				b = &binding{name: name, value: forgotten("$" + name), exported: b.exported}
			}
			merged.bindings[name] = b
		}
	}
	return merged
}

// states is a set of paths.
type states []*state

func (s states) with(more ...*state) states {
	if len(s) == 0 && len(more) == 1 {
		return more
	}
	for _, st := range more {
		if !slices.ContainsFunc(s, st.equal) {
			s = append(slices.Clip(s), st)
		}
	}
	return s
}

// merged is one path that stands for all of s, which must not be empty.
func (s states) merged() *state {
	merged := s[0]
	for _, st := range s[1:] {
		merged = merged.merge(st)
	}
	return merged
}

func (s states) anyConditional() bool {
	return slices.ContainsFunc(s, func(st *state) bool { return st.conditional })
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
