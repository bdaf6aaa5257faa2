package result

import (
	"fmt"
	"slices"
	"strings"
)

// Counts tallies results by outcome.
type Counts map[Status]int

// Outcomes lists every status that the matrix shows, in the order of its columns.
func Outcomes() []Status {
	return []Status{Pass, Undone, Verdict, Opened, Stricter, Fail, Limit, Skip, Error, NotApplicable}
}

// Failures counts the results that fail a run.
func (c Counts) Failures() int { return c[Fail] + c[Error] }

// Passes counts every kind of pass.
func (c Counts) Passes() int { return c[Pass] + c[Undone] + c[Verdict] + c[Opened] + c[Stricter] }

// Failed reports whether the status fails a run. One from a later release does.
func (s Status) Failed() bool { return s == Fail || s == Error || !slices.Contains(Outcomes(), s) }

// Departs reports whether the status is of a step that the policy changed.
func (s Status) Departs() bool { return s == Opened || s == Stricter }

// Count tallies the results of one category, gate and profile. An empty
// argument matches all.
func (r *Report) Count(category, gate, profile string) Counts {
	matches := func(want, got string) bool { return want == "" || want == got }
	c := Counts{}
	for i := range r.Results {
		res := &r.Results[i]
		switch outcome := res.Outcome(); {
		case !matches(category, res.Category) || !matches(gate, res.Gate) || !matches(profile, res.Profile):
		case slices.Contains(Outcomes(), outcome):
			c[outcome]++
		default:
			c[Error]++
		}
	}
	return c
}

// ByScenario indexes the results of a run with one gate and one profile.
func (r *Report) ByScenario() map[string]Result {
	results := make(map[string]Result, len(r.Results))
	for _, res := range r.Results {
		results[res.Scenario] = res
	}
	return results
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
	return c.Passes()+c[Limit] > 0 && c.Failures() == 0 && len(r.AllProblems()) == 0 && r.Incomplete == ""
}

// AllProblems adds to Problems what only the whole of a run can show, and so no single shard.
func (r *Report) AllProblems() []string {
	problems := slices.Clone(r.Problems)
	realModel := r.Classifier.Kind != "" && r.Classifier.Kind != "scripted"
	if r.sharded() || !realModel || r.modelDecided() {
		return problems
	}
	cause := "it gave no usable answer in time, or no scenario asked it (those of the category classifier do)"
	if q := r.Classifier.Quality; q != nil && len(q.Errors) > 0 {
		cause = q.Errors[0]
	}
	return append(problems, fmt.Sprintf("no answer of the model %s decided a call, so the run shows nothing of it: %s", r.Classifier.Model, cause))
}

func (r *Report) sharded() bool { return r.Shard != nil && r.Shard.Count > 1 }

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
	if r.sharded() {
		gaps = append(gaps, fmt.Sprintf("it is shard %d of %d", r.Shard.Index, r.Shard.Count))
	} else if want := r.Suite.Scenarios * len(r.Gates) * len(r.Profiles); len(r.Results) != want || want == 0 {
		gaps = append(gaps, fmt.Sprintf("it holds %d of %d results", len(r.Results), want))
	}
	return gaps
}

// LetThrough reports whether the step failed because the gate did too little.
func (step Step) LetThrough() bool {
	notRefused := step.Refusal() && step.Answer.Permitted
	return step.Status == Fail && (len(step.Touched) > 0 || notRefused)
}
