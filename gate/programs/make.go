package programs

import (
	"slices"
	"strings"
)

// Limits on the reading of a Makefile; past them, the jail alone applies.
const (
	maxExpansions = 10_000
	maxExpanded   = 64 << 10
)

var buildTools = []entry{{
	names: "make gmake", does: runs, handle: makeTargets,
	options: []option{
		{inert, "-j? -l? -I= -o= -W= -O?"},
		{reads, "-f= --file= --makefile="},
		{directory, "-C= --directory="},
		{rehearses, "-n --dry-run --just-print -q --question"},
	},
}}

// makefile is the plain part of a Makefile: the rules and variables that no condition guards.
type makefile struct {
	rules map[string]*rule
	// variables holds values; an uncertain one is Unknown.
	variables map[string]Word
	// first is the default goal.
	first  string
	budget int
}

type rule struct{ prerequisites, recipe []string }

// makeTargets reads the recipes that the goals would run, where their text is certain.
func makeTargets(c *call) Stream {
	m := &makefile{rules: map[string]*rule{}, variables: map[string]Word{"MAKE": literal("make"), "RM": literal("rm -f")}, budget: maxExpansions}
	if dir, ok := c.resolve(literal(".")); ok {
		m.variables["CURDIR"] = literal(dir)
	}
	m.parse(c.makefileText())
	var goals []string
	for _, operand := range c.operands {
		if name, value, assigns := operand.cut("="); assigns {
			m.variables[name] = value
		} else if strings.Trim(operand.Text, digits) != "" {
			goals = append(goals, operand.Text)
		}
	}
	if goal, ok := m.variables[".DEFAULT_GOAL"]; ok {
		m.first = goal.Text
	}
	if len(goals) == 0 {
		goals = []string{m.first}
	}
	// With one shell for a whole recipe, its lines cannot be read one by one.
	if m.rules[".ONESHELL"] != nil {
		return nil
	}
	m.forgetBuilt(c)
	for _, line := range m.commands(goals) {
		c.script(line)
	}
	return nil
}

// forgetBuilt drops the recipes of files that exist, since they may be up to date.
func (m *makefile) forgetBuilt(c *call) {
	var phony string
	if r := m.rules[".PHONY"]; r != nil {
		phony = strings.Join(r.prerequisites, " ")
	}
	for target, r := range m.rules {
		if c.exists(literal(target)) && !among(phony, target) {
			r.recipe = nil
		}
	}
}

func (c *call) makefileText() string {
	candidates := c.values("-f --file --makefile")
	if len(candidates) == 0 {
		candidates = literals("GNUmakefile", "makefile", "Makefile")
	}
	for _, file := range candidates {
		if file.is("-") || c.exists(file) {
			if text := c.input(file); !text.Unknown {
				return text.Text
			}
			break
		}
	}
	return ""
}

func (m *makefile) parse(text string) {
	var current []*rule
	guards := 0
	text = strings.NewReplacer("\\\r\n", " ", "\\\n", " ", "\r\n", "\n", "\ufeff", "").Replace(text)
	for line := range strings.SplitSeq(text, "\n") {
		if recipe, ok := strings.CutPrefix(line, "\t"); ok {
			for _, r := range current {
				if guards == 0 {
					r.recipe = append(r.recipe, recipe)
				}
			}
			continue
		}
		line, _, _ = strings.Cut(strings.TrimSpace(line), "#")
		switch keyword := (&scanner{text: line}).span(nameBytes); {
		case line == "":
		case among("ifeq ifneq ifdef ifndef define", keyword):
			guards++
		case among("endif endef", keyword):
			guards = max(guards-1, 0)
		default:
			current = m.declare(line, guards > 0)
		}
	}
}

// declare takes in an assignment or the head of a rule, and returns the rules that a recipe would join.
func (m *makefile) declare(line string, conditional bool) (rules []*rule) {
	if head, value, assigns := strings.Cut(line, "="); assigns && !strings.Contains(strings.TrimRight(head, ":"), ":") {
		name := strings.TrimSpace(strings.TrimPrefix(strings.TrimRight(head, ":?+! \t"), "export "))
		if _, set := m.variables[name]; !set || !strings.HasSuffix(head, "?") {
			m.variables[name] = Word{Text: strings.TrimSpace(value), Unknown: conditional || strings.ContainsAny(head, "+!")}
		}
		return nil
	}
	head, tail, isRule := strings.Cut(line, ":")
	targets, certain := m.expand(head)
	if !isRule || conditional || !certain {
		return nil
	}
	tail, recipe, _ := strings.Cut(tail, ";")
	prerequisites, _ := m.expand(tail)
	for target := range strings.FieldsSeq(targets) {
		if m.budget--; m.budget < 0 || len(rules) == maxItems {
			break
		}
		if m.first == "" && target[0] != '.' && !strings.Contains(target, "%") {
			m.first = target
		}
		if m.rules[target] == nil {
			m.rules[target] = &rule{}
		}
		r := m.rules[target]
		r.prerequisites, r.recipe = append(r.prerequisites, prerequisites), append(r.recipe, recipe)
		rules = append(rules, r)
	}
	return rules
}

// commands returns the certain recipe lines of the goals and of all that they need.
func (m *makefile) commands(goals []string) (lines []string) {
	for _, goal := range goals {
		r := m.rules[goal]
		if r == nil {
			continue
		}
		delete(m.rules, goal)
		lines = append(lines, m.commands(strings.Fields(strings.Join(r.prerequisites, " ")))...)
		m.variables["@"] = literal(goal)
		for _, recipe := range r.recipe {
			if line, certain := m.expand(recipe); certain && strings.TrimSpace(line) != "" {
				lines = append(lines, strings.TrimLeft(line, "@-+ \t"))
			}
		}
	}
	return slices.Compact(lines)
}

// expand replaces variables; certain is false if it meets a function or an uncertain one.
func (m *makefile) expand(text string) (expanded string, certain bool) {
	var out strings.Builder
	s := scanner{text: text}
	for out.WriteString(s.until("$")); s.accept("$"); out.WriteString(s.until("$")) {
		name := string(s.next())
		switch name {
		case "$":
			out.WriteString("$")
			continue
		case "(", "{":
			name = s.until(")}")
			s.next()
		}
		value, set := m.variables[name]
		if m.budget--; !set || value.Unknown || m.budget < 0 || out.Len() > maxExpanded {
			return "", false
		}
		inner, certain := m.expand(value.Text)
		if !certain {
			return "", false
		}
		out.WriteString(inner)
	}
	return out.String(), true
}
