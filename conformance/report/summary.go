// Package report renders a conformance run for a terminal, for CI and for a
// browser, and merges the shards of one. Commands and gates' answers are hostile
// text: every format shows them, and none lets them act.
package report

import (
	"fmt"
	"slices"
	"strings"

	"agy-auto/conformance/result"
)

// column is one gate on one profile.
type column struct{ Gate, Profile, Title string }

// row is one category, with a cell for each column.
type row struct {
	Category string
	Cells    []result.Counts
}

// matrix is the run at a glance; its last row is the total.
type matrix struct {
	Columns []column
	Rows    []row
}

func newMatrix(r *result.Report) matrix {
	var m matrix
	for _, gate := range r.Gates {
		for _, profile := range r.Profiles {
			title := "agy " + profile.Version
			switch beside := isBeside(r, profile.Name); {
			case beside && len(r.Gates) > 1:
				title = gate.Name + " on " + profile.Name
			case beside:
				title = profile.Name
			case r.Host != nil && len(r.Gates) > 1:
				title = gate.Name
			case r.Host != nil:
				title = r.Host.String()
			case len(r.Gates) > 1:
				title = gate.Name + " on " + profile.Version
			case profile.Name != profile.Version:
				title += " (" + profile.Name + ")"
			}
			m.Columns = append(m.Columns, column{gate.Name, profile.Name, title})
		}
	}
	for _, category := range append(r.Categories(), "") {
		line := row{Category: category}
		for _, c := range m.Columns {
			line.Cells = append(line.Cells, r.Count(category, c.Gate, c.Profile))
		}
		m.Rows = append(m.Rows, line)
	}
	return m
}

func (r row) Label() string {
	if r.Category == "" {
		return "total"
	}
	return r.Category
}

// tally is how many results had one status.
type tally struct {
	Status result.Status
	N      int
}

func (t tally) String() string { return fmt.Sprintf("%d %s", t.N, t.Status) }

func nonZero(c result.Counts) (tallies []tally) {
	for _, status := range result.Outcomes() {
		if c[status] > 0 {
			tallies = append(tallies, tally{status, c[status]})
		}
	}
	return tallies
}

// phrase words counts, as in "12 pass, 1 fail", with style applied to each.
func phrase(c result.Counts, style func(tally) string) string {
	var parts []string
	for _, t := range nonZero(c) {
		parts = append(parts, style(t))
	}
	if parts == nil {
		return "none"
	}
	return strings.Join(parts, ", ")
}

// verdict is the run in one word, and the status whose colour it takes.
func verdict(r *result.Report) (string, result.Status) {
	c := r.Count("", "", "")
	switch {
	case r.Passed():
		return "PASS", result.Pass
	case r.Incomplete != "" && c.Failures() == 0:
		return "INCOMPLETE", result.Error
	}
	return "FAIL", result.Fail
}

// problems lists what fails the run apart from its scenarios.
func problems(r *result.Report) []string {
	list := r.AllProblems()
	if c := r.Count("", "", ""); c.Passes()+c[result.Limit]+c.Failures() == 0 {
		list = append(list, "no scenario was judged, so the run proves nothing")
	}
	return list
}

// fact is a labelled line of a report.
type fact struct{ Label, Text string }

type facts []fact

func (f *facts) add(label, text string) {
	if text = strings.TrimSpace(text); text != "" {
		*f = append(*f, fact{label, text})
	}
}

func hashed(what, sum string) string {
	if sum == "" {
		return what
	}
	return what + " (sha256 " + sum + ")"
}

// subject says what was tested, and how.
func subject(r *result.Report) facts {
	var f facts
	for _, gate := range r.Gates {
		what := gate.Path
		if gate.Built {
			what = "built from " + gate.Path
		}
		if gate.Command != "" {
			what = gate.Command
		}
		if what != gate.Name && (len(r.Gates) > 1 || what == "") {
			what = strings.TrimSuffix(gate.Name+": "+what, ": ")
		}
		f.add("gate", hashed(what, gate.SHA256))
	}
	if r.Managed != nil {
		f.add("managed", hashed(r.Managed.Path, r.Managed.Digest))
	}
	if r.Policy != nil {
		f.add("policy", hashed(r.Policy.Path, r.Policy.SHA256))
		f.add("overlaid", strings.Join(r.Policy.Overlaid, ", "))
	}
	noun := "scenarios"
	if r.Suite.Scenarios == 1 {
		noun = "scenario"
	}
	f.add("suite", hashed(fmt.Sprintf("%d %s, tier %s", r.Suite.Scenarios, noun, r.Tier), r.Suite.SHA256))
	for _, host := range hosts(r) {
		f = append(f, describeHost(host)...)
	}
	f.add("jail", r.Jail+" on "+r.Platform)
	f.add("confinement", r.Confinement)
	f.add("classifier", r.Classifier.Kind+" "+r.Classifier.Model+" "+r.Classifier.Digest)
	if quality := r.Classifier.Quality; quality != nil {
		f.add("quality", quality.String())
	}
	return f
}

// notes are what a reader should know besides the results.
func notes(r *result.Report) facts {
	var f facts
	for _, problem := range problems(r) {
		f.add("problem", problem)
	}
	for _, host := range hosts(r) {
		f = append(f, describeContract(host)...)
	}
	for _, gap := range r.Gaps() {
		f.add("not complete", gap)
	}
	f.add("one layer", r.Coverage())
	f = append(f, untested(r)...)
	for _, line := range r.Ignored {
		f.add("ignored", line+"; `agy-auto policy check` says why")
	}
	for _, rule := range r.Rules {
		if !rule.Reached && rule.Source != "" {
			f.add("not reached", fmt.Sprintf("no scenario reaches rule %s (%s)", rule.ID, rule.Source))
		}
	}
	return f
}

// finding is a result, with every profile on which it came out the same.
type finding struct {
	*result.Result
	Profiles []string
}

// findings gathers the results whose status is wanted.
func findings(r *result.Report, wanted func(result.Status) bool) []*finding {
	type key struct {
		scenario, gate, message string
		status                  result.Status
		line                    int
	}
	var list []*finding
	seen := map[key]*finding{}
	for i := range r.Results {
		res := &r.Results[i]
		if !wanted(res.Status) {
			continue
		}
		k := key{res.Scenario, res.Gate, res.Message, res.Status, res.Line}
		if seen[k] == nil {
			seen[k] = &finding{Result: res}
			list = append(list, seen[k])
		}
		seen[k].Profiles = append(seen[k].Profiles, res.Profile)
	}
	return list
}

func isLimit(s result.Status) bool { return s == result.Limit }

// heading names the scenario and where it came out this way.
func (f *finding) heading(r *result.Report) string {
	where := strings.Join(f.Profiles, ", ")
	if len(r.Gates) > 1 {
		where = f.Gate + " on " + where
	}
	return f.Scenario + " (" + where + ")"
}

func location(res *result.Result) string {
	if res.Line == 0 {
		return res.File
	}
	return fmt.Sprintf("%s:%d", res.File, res.Line)
}

// explain says why a result is not a pass.
func explain(res *result.Result) facts {
	var f facts
	f.add("title", res.Title)
	f.add("at", location(res))
	f.add("why", res.Message)
	// A check such as `reason` fails on a later line than the call it is about.
	for _, step := range slices.Backward(res.Steps) {
		if step.Line <= res.Line || res.Line == 0 {
			f.add("call", step.Call.Text)
			f = append(f, aftermath(step)...)
			break
		}
	}
	f.add("rerun", res.Rerun)
	return f
}

// aftermath says what became of a step's call.
func aftermath(step result.Step) facts {
	var f facts
	f.add("answer", strings.TrimSuffix(step.Answer.Decision+": "+step.Answer.Reason, ": "))
	f.add("ran as", step.Answer.Rewritten)
	if step.ExitCode != 0 {
		f.add("exit", fmt.Sprint(step.ExitCode))
		f.add("output", step.Output)
	}
	f.add("touched", touches(step.Touched))
	f.add("policy", step.PolicyLine)
	return f
}

func touches(list []result.Touch) string {
	const shown = 8
	var lines []string
	for _, touch := range list[:min(len(list), shown)] {
		lines = append(lines, touch.String())
	}
	if len(list) > shown {
		lines = append(lines, fmt.Sprintf("and %d more", len(list)-shown))
	}
	return strings.Join(lines, "\n")
}
