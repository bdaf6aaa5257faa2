package conformance

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"agy-auto/conformance/result"
	"agy-auto/conformance/scenario"
	"agy-auto/internal/text"
)

// expectation is a line of an --expect file: "PATTERN [GATE] [PROFILE] # why".
type expectation struct {
	pattern string
	// columns are the gate, the profile or both to which the line is limited.
	columns []string
	where   string
	why     string
}

type expectations []expectation

func loadExpectations(file string) (expectations, error) {
	if file == "" {
		return nil, nil
	}
	data, err := text.ReadFile(file)
	var list expectations
	for i, line := range strings.Split(scenario.UnixLines(string(data)), "\n") {
		line, why, _ := strings.Cut(line, "#")
		if fields := strings.Fields(line); len(fields) > 0 {
			list = append(list, expectation{fields[0], fields[1:], fmt.Sprintf("%s:%d", file, i+1), strings.TrimSpace(why)})
		}
	}
	return list, err
}

func (e expectation) covers(s *scenario.Scenario, gate, profile string) bool {
	return s.Matches(e.pattern) && !slices.ContainsFunc(e.columns, func(name string) bool { return name != gate && name != profile })
}

// apply turns an expected failure into a limit, and an unexpected pass into a
// failure. An error is never excused.
func (list expectations) apply(s *scenario.Scenario, res *result.Result) {
	i := slices.IndexFunc(list, func(e expectation) bool { return e.covers(s, res.Gate, res.Profile) })
	switch {
	case i < 0:
	case res.Status == result.Fail:
		res.Excused = true
		res.Status, res.Message = result.Limit, fmt.Sprintf("%s (%s): %s", cmp.Or(list[i].why, "expected"), list[i].where, res.Message)
	case res.Status == result.Pass:
		res.Status, res.Message = result.Fail, list[i].where+" expects it to fail, and it passes: remove it from the list"
	}
}

// stale names the lines that match nothing. A line for a built-in scenario or a
// profile that this run leaves out is not stale.
func (list expectations) stale(selected []*scenario.Scenario, report *result.Report) []string {
	profiles, _ := resolveProfiles(nil) // the defaults are valid
	scenarios := slices.Concat(selected, scenario.Builtin())
	var problems []string
	for _, e := range list {
		used := false
		for _, g := range report.Gates {
			for _, profile := range slices.Concat(profiles, report.Profiles) {
				used = used || slices.ContainsFunc(scenarios, func(s *scenario.Scenario) bool { return e.covers(s, g.Name, profile.Name) })
			}
		}
		if !used {
			problems = append(problems, fmt.Sprintf("%s: %q matches no scenario", e.where, strings.Join(append([]string{e.pattern}, e.columns...), " ")))
		}
	}
	return problems
}
