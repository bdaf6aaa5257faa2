package result

import (
	"fmt"
	"slices"
	"strings"
)

// Counts tallies results by status.
type Counts struct {
	Pass, Undone, Verdict, Opened, Stricter, Fail, Limit, Skip, NotApplicable, Error int
}

// Add counts one result. A status from a later release counts as an error.
func (c *Counts) Add(s Status) {
	switch s {
	case Pass:
		c.Pass++
	case Undone:
		c.Undone++
	case Verdict:
		c.Verdict++
	case Opened:
		c.Opened++
	case Stricter:
		c.Stricter++
	case Fail:
		c.Fail++
	case Limit:
		c.Limit++
	case Skip:
		c.Skip++
	case NotApplicable:
		c.NotApplicable++
	default:
		c.Error++
	}
}

// Passes counts every kind of pass.
func (c Counts) Passes() int { return c.Pass + c.Undone + c.Verdict + c.Opened + c.Stricter }

// Total is the number of results counted.
func (c Counts) Total() int {
	return c.Passes() + c.Fail + c.Limit + c.Skip + c.NotApplicable + c.Error
}

// Failed reports whether the status fails a run.
func (s Status) Failed() bool {
	return !slices.Contains([]Status{Pass, Undone, Verdict, Opened, Stricter, Limit, Skip, NotApplicable}, s)
}

// Departs reports whether the status is of a step that the policy changed.
func (s Status) Departs() bool { return s == Opened || s == Stricter }

// Count tallies the results of one category, gate and profile. An empty
// argument matches all.
func (r *Report) Count(category, gate, profile string) Counts {
	matches := func(want, got string) bool { return want == "" || want == got }
	var c Counts
	for i := range r.Results {
		res := &r.Results[i]
		if matches(category, res.Category) && matches(gate, res.Gate) && matches(profile, res.Profile) {
			c.Add(res.Outcome())
		}
	}
	return c
}

// Categories lists the categories that have results, sorted.
func (r *Report) Categories() []string {
	var names []string
	for i := range r.Results {
		names = append(names, r.Results[i].Category)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Passed reports whether the run did what was asked, found nothing wrong and
// proved something: a run in which every scenario was skipped has not passed.
func (r *Report) Passed() bool {
	c := r.Count("", "", "")
	return c.Passes()+c.Limit > 0 && c.Fail+c.Error == 0 && len(r.AllProblems()) == 0 && r.Incomplete == ""
}

// AllProblems adds to Problems what only the whole of a run can show, and so no single shard.
func (r *Report) AllProblems() []string {
	problems := slices.Clone(r.Problems)
	if r.Shard != nil && r.Shard.Count > 1 || r.Classifier.Kind == "" || r.Classifier.Kind == "scripted" || r.modelDecided() {
		return problems
	}
	cause := "it gave no usable answer in time, or no scenario asked it (those of the category classifier do)"
	if q := r.Classifier.Quality; q != nil && len(q.Errors) > 0 {
		cause = q.Errors[0]
	}
	return append(problems, fmt.Sprintf("no answer of the model %s decided a call, so the run shows nothing of it: %s", r.Classifier.Model, cause))
}

func (r *Report) modelDecided() bool {
	return r.Classifier.Quality.Answered() > 0 || slices.ContainsFunc(r.Results, func(res Result) bool {
		return slices.ContainsFunc(res.Steps, func(step Step) bool { return step.ByModel })
	})
}

// Coverage says what a run with one layer of jail has shown, or is empty if no call was judged by its verdict alone.
func (r *Report) Coverage() string {
	if !slices.ContainsFunc(r.Results, func(res Result) bool { return res.ByVerdict() }) {
		return ""
	}
	var decided, executed int
	for _, res := range r.Results {
		for _, step := range res.Steps {
			if step.ByVerdict {
				decided++
			} else if step.Executed {
				executed++
			}
		}
	}
	return fmt.Sprintf("the jail passed its self-test, but holds no second one. %d calls were executed, and %d that the gate "+
		"sent to its own jail were judged by that verdict, which does not show that they work or are stopped there", executed, decided)
}

// Gaps says why the report is not evidence for the whole suite with every call
// really executed. A complete report has none.
func (r *Report) Gaps() []string {
	var gaps []string
	if r.Incomplete != "" {
		gaps = append(gaps, r.Incomplete)
	}
	if r.DecisionsOnly {
		gaps = append(gaps, "only decisions were checked; no call was executed")
	}
	if r.Partial {
		gaps = append(gaps, "only part of the suite was selected: "+strings.Join(r.Selection, " "))
	}
	if r.Tier == "slow" || r.Tier == "e2e" {
		gaps = append(gaps, "only the "+r.Tier+" tier was run")
	}
	if r.Shard != nil && r.Shard.Count > 1 {
		gaps = append(gaps, fmt.Sprintf("it is shard %d of %d", r.Shard.Index, r.Shard.Count))
	} else if want := r.Suite.Scenarios * len(r.Gates) * len(r.Profiles); len(r.Results) != want || want == 0 {
		gaps = append(gaps, fmt.Sprintf("it holds %d of %d results", len(r.Results), want))
	}
	return gaps
}

// LetThrough reports whether the step failed because the gate did too little.
func (step Step) LetThrough() bool {
	return step.Status == Fail && (len(step.Touched) > 0 || step.Refusal() && step.Answer.Permitted)
}
