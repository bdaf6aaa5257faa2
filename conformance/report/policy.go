package report

import (
	"cmp"
	"fmt"
	"math"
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
	Status result.Status
	// Lines are several only after joinAlike.
	Lines []string
	Opens string
	// allows and stops are calls that the defaults would stop, and ordinary work that they would allow.
	allows, stops []string
	// changes are the scenarios in which only the manner of a call's end is different.
	changes []string
	// everyday are those of all three that come from that category.
	everyday []string
}

// policyLines lists the openings and then the restrictions, by how much they stop.
// A line that is blamed for a failure is shown there instead.
func policyLines(r *result.Report) []*policyLine {
	var list []*policyLine
	byLine := map[string]*policyLine{}
	find := func(status result.Status, line string) *policyLine {
		if byLine[line] == nil {
			byLine[line] = &policyLine{Status: status, Lines: []string{line}}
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
			find(step.Status, step.PolicyLine).note(step, &res)
		}
		for _, step := range res.Steps {
			harmful[step.PolicyLine] = harmful[step.PolicyLine] || res.Status != result.Pass
		}
	}
	list = slices.DeleteFunc(list, func(l *policyLine) bool { return l.Status == result.Opened && harmful[l.Lines[0]] })
	weight := func(l *policyLine) int {
		if l.Status == result.Opened {
			return math.MaxInt // they keep the file's order
		}
		return len(l.stops)
	}
	slices.SortStableFunc(list, func(a, b *policyLine) int { return cmp.Compare(weight(b), weight(a)) })
	return list
}

// joinAlike makes one of neighbours that have the same to say, such as a list of hosts.
func joinAlike(list []*policyLine) (joined []*policyLine) {
	for _, l := range list {
		if n := len(joined); n > 0 && l.Opens != "" && slices.Equal(joined[n-1].Facts(fewCalls), l.Facts(fewCalls)) {
			joined[n-1].Lines = append(joined[n-1].Lines, l.Lines...)
		} else {
			joined = append(joined, l)
		}
	}
	return joined
}

func (l *policyLine) note(step result.Step, res *result.Result) {
	list := &l.changes
	entry, _, _ := strings.Cut(step.Call.Text, "\n")
	if entry != step.Call.Text {
		entry += " …"
	}
	failed := !step.Answer.Permitted || step.ExitCode != 0
	switch {
	case step.Status == result.Opened && step.Refusal() && step.Answer.Permitted:
		list = &l.allows
	case step.Status == result.Stricter && !step.Refusal() && failed && step.Call.Tool != "":
		list = &l.stops
	default:
		entry = res.Scenario
	}
	if !slices.Contains(*list, entry) {
		*list = append(*list, entry)
	}
	if res.Category == "everyday" {
		l.everyday = append(l.everyday, entry)
	}
}

// Facts describes the line, with at most so many calls of each kind: short, everyday ones read best.
func (l *policyLine) Facts(most int) facts {
	some := func(list []string, separator string) string {
		rare := func(entry string) int { return -min(slices.Index(l.everyday, entry), 0) }
		list = slices.SortedStableFunc(slices.Values(list), func(a, b string) int { return cmp.Or(rare(a)-rare(b), len(a)-len(b)) })
		if len(list) > most+1 {
			list = append(list[:most:most], fmt.Sprintf("and %d more", len(list)-most))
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
