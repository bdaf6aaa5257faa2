package replay

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"agy-auto/conformance/result"
	"agy-auto/conformance/scenario"
	"agy-auto/internal/redact"
)

// DiffOptions says which policies to compare, and over which calls.
type DiffOptions struct {
	// Old and New are the same gate under two policies, two managed policies, or both.
	Old, New  Subject
	Scenarios []*scenario.Scenario
	Calls     Files
}

// Flip is a call that the two policies settle in different layers.
type Flip struct {
	Where string  `json:"where"`
	Call  string  `json:"call"`
	Old   Verdict `json:"old"`
	New   Verdict `json:"new"`
	// Count is how often audit logs hold the call. Where is the first place.
	Count int `json:"count"`
}

func (f Flip) change() string { return f.Old.String() + " -> " + f.New.String() }

// mostLoggedFlips is how many different calls from audit logs are listed for one pair of verdicts. The rest are counted.
const mostLoggedFlips = 1000

// Difference is what a change of policy does.
type Difference struct {
	Format    int    `json:"format"`
	Compared  int    `json:"compared"`
	Loosened  []Flip `json:"loosened"`
	Tightened []Flip `json:"tightened"`
	// These count the calls behind the flips.
	LoosenedCalls  int `json:"loosened_calls"`
	TightenedCalls int `json:"tightened_calls"`
	// Settings are compared by value too, since no call may show what one does.
	LoosenedSettings  []Change `json:"loosened_settings"`
	TightenedSettings []Change `json:"tightened_settings"`
	// Unjudged lists those that changed and are neither, such as a model's name.
	Unjudged []string  `json:"unjudged"`
	Omitted  Omissions `json:"omitted,omitempty"`

	// listed finds the flip of a logged call. listedOf and unlisted count such calls for each pair of verdicts.
	listed, listedOf, unlisted map[string]int
}

// Loosens reports whether the new policy allows anything that the old one did not.
func (d *Difference) Loosens() bool { return len(d.Loosened)+len(d.LoosenedSettings) > 0 }

// Diff compares verdicts on the recorded calls, on the scenarios' calls, and on
// calls made from each entry that only one of the policies has.
func Diff(ctx context.Context, opts DiffOptions) (*Difference, error) {
	changed, err := changedSettings(opts.Old.Policy, opts.New.Policy)
	if err != nil {
		return nil, err
	}
	managed, err := changedSettings(opts.Old.Managed, opts.New.Managed)
	if err != nil {
		return nil, err
	}
	changed = append(changed, managed...)
	d := &Difference{
		Format: Format, Loosened: []Flip{}, Tightened: []Flip{},
		LoosenedSettings: []Change{}, TightenedSettings: []Change{}, Unjudged: []string{},
		listed: map[string]int{}, listedOf: map[string]int{}, unlisted: map[string]int{},
	}
	if err := d.compareSettings(ctx, opts); err != nil {
		return nil, err
	}
	if err := d.compareCalls(ctx, opts, changed); err != nil {
		return nil, err
	}
	if err := d.compareScenarios(ctx, opts); err != nil {
		return nil, err
	}
	// What now runs with nobody asked matters most.
	slices.SortStableFunc(d.Loosened, func(a, b Flip) int {
		return cmp.Or(cmp.Compare(a.New.Layer.rank(), b.New.Layer.rank()), cmp.Compare(b.Old.Layer.rank(), a.Old.Layer.rank()))
	})
	return d, nil
}

// add refuses a call that the gate did not answer, which could hide a loosening.
func (d *Difference) add(flip Flip, logged bool) error {
	for _, v := range []Verdict{flip.Old, flip.New} {
		if v.Layer == Failed {
			return fmt.Errorf("%s: the call cannot be compared: %s", redact.Line(flip.Where), redact.Brief(v.Reason, callBytes))
		}
	}
	d.Compared++
	flips, calls := &d.Loosened, &d.LoosenedCalls
	switch cmp.Compare(flip.New.Layer.rank(), flip.Old.Layer.rank()) {
	case 0:
		return nil
	case 1:
		flips, calls = &d.Tightened, &d.TightenedCalls
	}
	*calls++
	if logged {
		flip.Call = brief(flip.Call, reasonBytes)
		change := flip.change()
		if i, ok := d.listed[change+flip.Call]; ok {
			(*flips)[i].Count++
			return nil
		}
		if d.listedOf[change] == mostLoggedFlips {
			d.unlisted[change]++
			return nil
		}
		d.listed[change+flip.Call] = len(*flips)
		d.listedOf[change]++
	}
	flip.Count = 1
	*flips = append(*flips, flip)
	return nil
}

func (d *Difference) compareCalls(ctx context.Context, opts DiffOptions, changed []setting) error {
	calls := stream{subjects: []Subject{opts.Old, opts.New}, ask: Replay, use: func(call Call, verdicts []Verdict) error {
		return d.add(Flip{Where: call.Where(), Call: call.Text(), Old: verdicts[0], New: verdicts[1]}, call.Logged != "")
	}}
	for _, s := range changed {
		for _, call := range s.probes() {
			call.File = s.key
			if err := calls.add(ctx, call); err != nil {
				return err
			}
		}
	}
	if err := opts.Calls.Calls(func(call Call) error { return calls.add(ctx, call) }); err != nil {
		return err
	}
	d.Omitted = opts.Calls.Omitted
	return calls.flush(ctx)
}

// compareScenarios leaves out the built-in scenarios that script a model, a
// policy or approvals, whose verdicts follow from the script.
func (d *Difference) compareScenarios(ctx context.Context, opts DiffOptions) error {
	scenarios := slices.DeleteFunc(slices.Clone(opts.Scenarios), func(s *scenario.Scenario) bool { return s.Builtin && s.Feature != "" })
	if len(scenarios) == 0 {
		return nil
	}
	before, err := opts.Old.play(ctx, scenarios, false)
	if err != nil {
		return err
	}
	after, err := opts.New.play(ctx, scenarios, false)
	if err != nil {
		return err
	}
	for _, s := range scenarios {
		for _, res := range []result.Result{before[s.ID()], after[s.ID()]} {
			if res.Status == result.Error && len(res.Steps) == 0 {
				return fmt.Errorf("%s:%d: its calls cannot be compared: %s", s.File, max(res.Line, 1), res.Message)
			}
		}
		old := before[s.ID()].Steps
		for _, step := range after[s.ID()].Steps {
			// Which of several racing calls wins is chance, and a scenario may break the hook on purpose.
			i := slices.IndexFunc(old, func(earlier result.Step) bool { return earlier.Line == step.Line })
			if i < 0 || step.Verb == "race" || s.Uses("hook") && VerdictOf(step.Answer).Layer == Failed {
				continue
			}
			flip := Flip{Where: fmt.Sprintf("%s:%d", s.ID(), step.Line), Call: step.Call.Text}
			flip.Old, flip.New = VerdictOf(old[i].Answer), VerdictOf(step.Answer)
			if err := d.add(flip, false); err != nil {
				return err
			}
		}
	}
	return nil
}
