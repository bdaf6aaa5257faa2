package shell

import (
	"slices"
	"strings"
)

// bounded merges paths when there are too many to follow apart.
func (a *analyser) bounded(s states) states {
	if len(s) > maxStates || len(s) > 1 && a.overBudget() {
		return states{a.mergeAll(s)}
	}
	return s
}

func (a *analyser) mergeAll(s states) *state {
	merged := s[0]
	for _, st := range s[1:] {
		merged = a.mergeStates(merged, st)
	}
	return merged
}

// mergeStates returns a state that stands for both x and y.
func (a *analyser) mergeStates(x, y *state) *state {
	if x.equal(y) {
		return x
	}
	if x.unlikely != y.unlikely {
		a.unsure(missingDirectory)
		if x.unlikely {
			return y
		}
		return x
	}
	if x.options != y.options || !slices.Equal(x.fds, y.fds) || !slices.EqualFunc(x.shadowed, y.shadowed, shadow.equal) {
		a.unsure("shell settings that differ between branches")
	}
	m := x.clone()
	m.options &= y.options
	if x.missed != y.missed {
		m.missed = ""
	}
	m.dir, m.logical = merge(x.dir, y.dir, "$PWD"), merge(x.logical, y.logical, "$PWD")
	m.pushed = mergeLists(x.pushed, y.pushed, "$DIRSTACK")
	m.params = slices.Concat(x.params[:1], mergeLists(x.params[1:], y.params[1:], "$@"))
	m.channels = mergeProgress(x.channels, y.channels)
	for _, t := range y.traps {
		if !slices.Contains(m.traps, t) {
			m.traps = append(slices.Clip(m.traps), t)
		}
	}
	m.bindings = nil
	for _, b := range slices.Concat(x.bindings, y.bindings) {
		if other := x.binding(b.name); other == nil || other == b {
			m.bindings = append(m.bindings, a.mergeBindings(b.name, other, y.binding(b.name)))
		}
	}
	slices.SortFunc(m.bindings, func(p, q *binding) int { return strings.Compare(p.name, q.name) })
	m.bindings = slices.CompactFunc(m.bindings, func(p, q *binding) bool { return p.name == q.name })
	a.steps += len(m.bindings) >> 3
	return m
}

func (a *analyser) mergeBindings(name string, x, y *binding) *binding {
	if x.equal(y) {
		return x
	}
	if x == nil {
		x = a.inherited(name)
	}
	if y == nil {
		y = a.inherited(name)
	}
	m := &binding{
		name: name, exported: x.exported || y.exported, array: x.array || y.array,
		opaque: x.opaque || y.opaque || x.readonly != y.readonly, readonly: x.readonly && y.readonly,
		inherited: x.inherited || y.inherited,
	}
	m.values = mergeLists(x.values, y.values, "$"+name)
	return m
}

func mergeLists(x, y []value, typed string) []value {
	if len(x) != len(y) {
		return []value{unknownList(typed)}
	}
	merged := make([]value, len(x))
	for i := range x {
		merged[i] = merge(x[i], y[i], typed)
	}
	return merged
}

func unknownList(typed string) value {
	v := unknown(typed)
	v.splits = true
	return v
}

func mergeProgress(x, y []progress) []progress {
	merged := slices.Clone(x)
	for i := range merged {
		if i >= len(y) || x[i] != y[i] {
			merged[i] = progress{channel: x[i].channel, lost: true}
		}
	}
	return merged
}
