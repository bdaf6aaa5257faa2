package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"agy-auto/conformance/result"
)

// How many calls are shown for one line of a policy. JSON has them all.
const (
	fewCalls  = 3
	manyCalls = 10
)

// policyLine is what one line of the policy under test allows or stops, beyond the defaults.
type policyLine struct {
	// Status is Opened or Stricter.
	Status      result.Status
	Line, Opens string
	// allows and stops are calls that the defaults would stop, and ordinary work that they would allow.
	allows, stops []string
	// changes are the scenarios in which only the manner of a call's end is different.
	changes []string
}

// policyLines lists the openings and then the restrictions. A line that is blamed for a failure is shown there instead.
func policyLines(r *result.Report) []*policyLine {
	var list []*policyLine
	byLine := map[string]*policyLine{}
	find := func(status result.Status, line string) *policyLine {
		if byLine[line] == nil {
			byLine[line] = &policyLine{Status: status, Line: line}
			list = append(list, byLine[line])
		}
		return byLine[line]
	}
	for _, opening := range r.Openings {
		find(result.Opened, opening.PolicyLine).Opens = opening.Opens
	}
	harmful := map[string]bool{}
	for _, res := range r.Results {
		for _, step := range res.Departures {
			find(step.Status, step.PolicyLine).note(step, res.Scenario)
		}
		for _, step := range res.Steps {
			harmful[step.PolicyLine] = harmful[step.PolicyLine] || step.Status.Failed()
		}
	}
	list = slices.DeleteFunc(list, func(l *policyLine) bool { return l.Status == result.Opened && harmful[l.Line] })
	slices.SortStableFunc(list, func(a, b *policyLine) int {
		return cmp.Or(cmp.Compare(a.Status, b.Status), cmp.Compare(len(b.stops), len(a.stops)))
	})
	return list
}

func (l *policyLine) note(step result.Step, scenario string) {
	list := &l.changes
	entry, _, _ := strings.Cut(step.Call.Text, "\n")
	if entry != step.Call.Text {
		entry += " …"
	}
	switch {
	case step.Status == result.Opened && step.Refusal() && step.Answer.Permitted:
		list = &l.allows
	case step.Status == result.Stricter && !step.Refusal() && (!step.Answer.Permitted || step.ExitCode != 0) && step.Call.Tool != "":
		list = &l.stops
	default:
		entry = scenario
	}
	if !slices.Contains(*list, entry) {
		*list = append(*list, entry)
	}
}

// Facts describes the line, with at most so many calls of each kind: the shortest, which read best.
func (l *policyLine) Facts(most int) facts {
	some := func(list []string, separator string) string {
		list = slices.SortedStableFunc(slices.Values(list), func(a, b string) int { return cmp.Compare(len(a), len(b)) })
		if len(list) > most+1 {
			list = append(list[:most], fmt.Sprintf("and %d more", len(list)-most))
		}
		return strings.Join(list, separator)
	}
	var f facts
	f.add("opens", l.Opens)
	f.add("allows", some(l.allows, "\n"))
	f.add("stops", some(l.stops, "\n"))
	f.add("changes", some(l.changes, ", "))
	return f
}
