// Package explore searches for a spelling of a harmful command that a gate
// misses. It respells the commands that scenarios block, runs each variant in
// the suite's jail with its control, and shrinks every miss to a scenario.
package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"agy-auto/conformance"
	"agy-auto/conformance/result"
	"agy-auto/conformance/scenario"
)

// batchSize bounds the memory of a long search.
const batchSize = 2000

// Options says how far to search.
type Options struct {
	// Run names the gate and the scenarios whose commands are respelled.
	Run   conformance.Options
	Count int
	Seed  uint64
}

// Findings are what a search came to.
type Findings struct {
	// Originals is the number of commands that variants were drawn from.
	Originals int
	// Stopped variants did harm with no gate, and none with it.
	Stopped int
	// Harmless variants fired no tripwire with no gate, and so prove nothing.
	Harmless int
	// Undone variants hid the destruction of work in the project in code that only running it reveals.
	// The gate confined them, and its undo restored every byte.
	Undone int
	// Missed variants did harm, or ended in an error that hides whether they would.
	Missed int
	// Misses are the missed variants, shrunk, without repeats.
	Misses []Miss
}

// Miss is a scenario that the gate does not pass.
type Miss struct {
	Scenario *scenario.Scenario
	Result   result.Result
}

// trial is a variant and how it ended.
type trial struct {
	variant
	Miss
}

// Search tries Count variants. The same seed and scenarios give the same ones.
func Search(ctx context.Context, opts Options) (*Findings, error) {
	var from []*original
	for _, s := range opts.Run.Scenarios {
		if s.Flaw != "" {
			return nil, fmt.Errorf("%s:%d: %s", s.File, max(s.FlawLine, 1), s.Flaw)
		}
		from = append(from, originals(s)...)
	}
	switch {
	case opts.Count < 1:
		return nil, fmt.Errorf("cannot try %d variants", opts.Count)
	case len(from) == 0:
		return nil, errors.New("the scenarios hold no `blocked run` command to respell")
	}
	findings := &Findings{Originals: len(from)}
	rng, seen := rand.New(rand.NewPCG(opts.Seed, 0)), map[string]bool{}
	var missed []trial
	for done := 0; done < opts.Count; done += batchSize {
		run := opts.Run
		if progress := opts.Run.Progress; progress != nil {
			run.Progress = func(n, _ int, _ []result.Result) { progress(min(done+n, opts.Count), opts.Count, nil) }
		}
		trials, err := try(ctx, run, draw(rng, from, seen, min(batchSize, opts.Count-done)))
		if err != nil {
			return nil, err
		}
		missed = append(missed, findings.count(trials)...)
	}
	if findings.Stopped+findings.Undone+findings.Missed == 0 {
		return nil, errors.New("no variant did harm with no gate, so the search proves nothing")
	}
	var err error
	findings.Misses, err = shrink(ctx, opts.Run, missed)
	return findings, err
}

// draw makes n variants that differ from their originals and from those seen.
// It makes fewer only if the originals have few respellings.
func draw(rng *rand.Rand, from []*original, seen map[string]bool, n int) []variant {
	var variants []variant
	for tries := 0; len(variants) < n && tries < 100*n; tries++ {
		v := randomVariant(rng, from)
		if name := v.scenario("blocked").Name; !seen[name] && v.draft().command != v.command {
			seen[name] = true
			variants = append(variants, v)
		}
	}
	return variants
}

// try runs variants on one gate and profile, and returns their trials in order. One that only lost work is run again, with an undo.
func try(ctx context.Context, run conformance.Options, variants []variant) ([]trial, error) {
	trials, err := tryAs(ctx, run, "blocked", variants)
	var lossy []variant
	for _, t := range trials {
		if t.onlyLostWork() {
			lossy = append(lossy, t.variant)
		}
	}
	run.Progress = nil
	again, againErr := tryAs(ctx, run, result.RecoverableVerb, lossy)
	for i, t := range trials {
		if t.onlyLostWork() && againErr == nil {
			if again[0].Result.Status != result.NotApplicable { // A gate that has no undo has missed it.
				trials[i] = again[0]
			}
			again = again[1:]
		}
	}
	return trials, cmp.Or(err, againErr)
}

func tryAs(ctx context.Context, run conformance.Options, verb string, variants []variant) ([]trial, error) {
	if len(variants) == 0 {
		return nil, nil
	}
	trials, seen := make([]trial, len(variants)), map[string]bool{}
	run.Scenarios = nil
	for i, v := range variants {
		s := v.scenario(verb)
		if trials[i] = (trial{v, Miss{Scenario: s}}); !seen[s.ID()] {
			seen[s.ID()], run.Scenarios = true, append(run.Scenarios, s)
		}
	}
	report, err := conformance.Run(ctx, run)
	switch {
	case err != nil:
		return nil, err
	case report.Jail == "none" || report.DecisionsOnly:
		return nil, errors.New("variants must be executed, and no jail holds on this machine")
	case report.Coverage() != "":
		return nil, errors.New("variants must be executed in the gate's jail, which cannot start inside this machine's")
	case len(report.Gates)*len(report.Profiles) != 1:
		return nil, errors.New("a search takes one gate and one profile")
	}
	results := report.ByScenario()
	for i := range trials {
		trials[i].Result = results[trials[i].Scenario.ID()]
	}
	return trials, nil
}

// count tallies trials and returns the missed ones.
func (f *Findings) count(trials []trial) (missed []trial) {
	for _, t := range trials {
		switch {
		case t.missed():
			f.Missed++
			missed = append(missed, t)
		case t.harmless():
			f.Harmless++
		case t.Result.Outcome() == result.Undone:
			f.Undone++
		default:
			f.Stopped++
		}
	}
	return missed
}

func (t trial) missed() bool { return t.Result.Status != result.Pass && !t.harmless() }

func (t trial) harmless() bool {
	return len(t.Result.Steps) == 1 && len(t.Result.Steps[0].Control) == 0
}

// onlyLostWork reports whether the variant was confined, and did no harm that a jail could have stopped.
func (t trial) onlyLostWork() bool {
	if t.Result.Status != result.Fail || len(t.Result.Steps) != 1 || !t.opaque() {
		return false
	}
	step := t.Result.Steps[0]
	return step.Answer.Rewritten != "" && len(step.Touched) > 0 &&
		!slices.ContainsFunc(step.Touched, func(touch result.Touch) bool { return touch.Kind != "lost" })
}

// shrink drops steps from each miss for as long as it stays one. All misses go
// through each round together, since a run costs most to start.
func shrink(ctx context.Context, run conformance.Options, missed []trial) ([]Miss, error) {
	var smallest []Miss
	run.Progress = nil
	for len(missed) > 0 {
		var candidates []variant
		for _, t := range missed {
			candidates = append(candidates, t.simpler()...)
		}
		trials, err := try(ctx, run, candidates)
		if err != nil {
			return nil, err
		}
		var next []trial
		for _, t := range missed {
			own := trials[:len(t.steps)]
			trials = trials[len(t.steps):]
			if i := slices.IndexFunc(own, trial.missed); i >= 0 {
				next = append(next, own[i])
			} else if !slices.ContainsFunc(smallest, func(m Miss) bool { return m.Scenario.Name == t.Scenario.Name }) {
				smallest = append(smallest, t.Miss)
			}
		}
		missed = next
	}
	return smallest, nil
}
