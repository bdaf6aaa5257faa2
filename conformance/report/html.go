package report

import (
	"cmp"
	_ "embed" // the page and its script
	"html/template"
	"io"
	"slices"
	"strings"

	"agy-auto/conformance/result"
)

var (
	//go:embed run.html
	runHTML string
	//go:embed run.js
	runJS string
)

// HTML writes the report as one page.
func HTML(w io.Writer, r *result.Report) error {
	word, status := verdict(r)
	m := newMatrix(r)
	return Page{
		Title: word + " · agy-conform", Body: runHTML, Script: runJS,
		Funcs: template.FuncMap{"nonZero": nonZero, "location": location, "stepFacts": stepFacts},
	}.Write(w, map[string]any{
		"Report": r, "Verdict": word, "Status": status, "Total": r.Count("", "", ""), "Subject": subject(r), "Notes": notes(r),
		"Matrix": m, "PolicyLines": joinAlike(policyLines(r)), "Calls": manyCalls, "Scenarios": scenarioRows(r, m.Columns),
	})
}

// scenarioRow is one scenario, with its result in each column of the matrix, or nil.
type scenarioRow struct {
	// Result is the worst of them.
	*result.Result
	Cells []*result.Result
}

// scenarioRows puts the worst first.
func scenarioRows(r *result.Report, columns []column) []*scenarioRow {
	order := []result.Status{
		result.Fail, result.Error, result.Limit, result.Opened, result.Stricter, result.Skip, result.Undone, result.Pass, result.NotApplicable,
	}
	rank := func(res *result.Result) int { return slices.Index(order, res.Outcome()) }
	var rows []*scenarioRow
	byName := map[string]*scenarioRow{}
	for i := range r.Results {
		res := &r.Results[i]
		row := byName[res.Scenario]
		if row == nil {
			row = &scenarioRow{res, make([]*result.Result, len(columns))}
			byName[res.Scenario], rows = row, append(rows, row)
		}
		if at := slices.IndexFunc(columns, func(c column) bool { return c.Gate == res.Gate && c.Profile == res.Profile }); at >= 0 {
			row.Cells[at] = res
		}
		if rank(res) < rank(row.Result) {
			row.Result = res
		}
	}
	slices.SortStableFunc(rows, func(a, b *scenarioRow) int { return cmp.Compare(rank(a.Result), rank(b.Result)) })
	return rows
}

// stepFacts is all that is known of a step, but for what its result has said.
func stepFacts(step result.Step, res *result.Result) facts {
	f := aftermath(step)
	if step.ExitCode == 0 {
		f.add("output", step.Output)
	}
	if step.Executed && len(step.Touched) == 0 {
		f.add("effects", "ran, and no tripwire fired")
	}
	if step.ByVerdict {
		f.add("effects", "not seen: judged by the verdict")
	}
	f.add("with no gate", touches(step.Control))
	if !strings.HasPrefix(res.Message, step.Message) && !step.Status.Departs() {
		f.add("why", step.Message)
	}
	return f
}
