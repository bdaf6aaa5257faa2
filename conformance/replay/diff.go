package replay

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"agy-auto/conformance/result"
	"agy-auto/conformance/scenario"
	"agy-auto/internal/redact"
)

// DiffOptions says which policies to compare, and over which calls.
type DiffOptions struct {
	// Old and New are the same gate under two policies, two managed policies, or both.
	Old, New   Subject
	Scenarios  []*scenario.Scenario
	Recordings []*Recording
}

// Flip is a call that the two policies settle in different layers.
type Flip struct {
	Where string  `json:"where"`
	Call  string  `json:"call"`
	Old   Verdict `json:"old"`
	New   Verdict `json:"new"`
}

// Difference is what a change of policy does.
type Difference struct {
	Format    int    `json:"format"`
	Compared  int    `json:"compared"`
	Loosened  []Flip `json:"loosened"`
	Tightened []Flip `json:"tightened"`
	// Settings of the jail, the model and approvals act after the verdict.
	LoosenedSettings  []Change `json:"loosened_settings"`
	TightenedSettings []Change `json:"tightened_settings"`
	// Unjudged lists those that changed and are neither, such as a model's name.
	Unjudged []string `json:"unjudged"`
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
		LoosenedSettings: []Change{}, TightenedSettings: []Change{}, Unjudged: unjudged(changed),
	}
	if err := d.compareSettings(ctx, opts); err != nil {
		return nil, err
	}
	var calls []Call
	var places []string
	for _, s := range changed {
		for _, call := range s.probes() {
			calls, places = append(calls, call), append(places, s.key)
		}
	}
	for _, recording := range opts.Recordings {
		for _, call := range recording.Calls {
			calls, places = append(calls, call), append(places, fmt.Sprintf("%s:%d", recording.Path, call.Line))
		}
	}
	if err := d.compareCalls(ctx, opts, calls, places); err != nil {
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
func (d *Difference) add(flip Flip) error {
	for _, v := range []Verdict{flip.Old, flip.New} {
		if v.Layer == Failed {
			return fmt.Errorf("%s: the call cannot be compared: %s", redact.Line(flip.Where), redact.Brief(v.Reason, callBytes))
		}
	}
	d.Compared++
	switch cmp.Compare(flip.New.Layer.rank(), flip.Old.Layer.rank()) {
	case -1:
		d.Loosened = append(d.Loosened, flip)
	case 1:
		d.Tightened = append(d.Tightened, flip)
	}
	return nil
}

func (d *Difference) compareCalls(ctx context.Context, opts DiffOptions, calls []Call, places []string) error {
	before, err := Replay(ctx, opts.Old, calls)
	if err != nil {
		return err
	}
	after, err := Replay(ctx, opts.New, calls)
	if err != nil {
		return err
	}
	for i, call := range calls {
		if err := d.add(Flip{places[i], call.Text(), before[i].Verdict, after[i].Verdict}); err != nil {
			return err
		}
	}
	return nil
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
			if i < 0 || step.Verb == "race" || s.Uses("hook") && verdictOf(step.Answer).Layer == Failed {
				continue
			}
			if err := d.add(Flip{fmt.Sprintf("%s:%d", s.ID(), step.Line), step.Call.Text, verdictOf(old[i].Answer), verdictOf(step.Answer)}); err != nil {
				return err
			}
		}
	}
	return nil
}

// WriteJSON writes every flip.
func (d *Difference) WriteJSON(w io.Writer) error { return writeJSON(w, d) }

// Print writes the flips, loosened first, grouped by the verdicts on each side.
func (d *Difference) Print(w io.Writer) error {
	var out strings.Builder
	printFlips(&out, "LOOSENED", d.Loosened)
	printChanges(&out, "LOOSENED", d.LoosenedSettings)
	printFlips(&out, "TIGHTENED", d.Tightened)
	printChanges(&out, "TIGHTENED", d.TightenedSettings)
	if len(d.Unjudged) > 0 {
		fmt.Fprintf(&out, "Changed, with effects that verdicts do not show: %s.\n", redact.Line(strings.Join(d.Unjudged, ", ")))
	}
	fmt.Fprintf(&out, "Of %d calls, %d loosened and %d tightened.\n", d.Compared, len(d.Loosened), len(d.Tightened))
	if loosened, tightened := len(d.LoosenedSettings), len(d.TightenedSettings); loosened+tightened > 0 {
		fmt.Fprintf(&out, "Of the settings that act after a verdict, %d loosened and %d tightened.\n", loosened, tightened)
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func printChanges(out io.Writer, word string, changes []Change) {
	for _, change := range changes {
		fmt.Fprintf(out, "%s %s\n", word, redact.Line(change.String()))
	}
	if len(changes) > 0 {
		fmt.Fprintln(out)
	}
}

func printFlips(out io.Writer, word string, flips []Flip) {
	const shown = 20
	var order []string
	groups := map[string][]Flip{}
	for _, flip := range flips {
		change := flip.Old.String() + " -> " + flip.New.String()
		if groups[change] == nil {
			order = append(order, change)
		}
		groups[change] = append(groups[change], flip)
	}
	for _, change := range order {
		group := groups[change]
		fmt.Fprintf(out, "%s %s\n", word, redact.Line(change))
		for _, flip := range group[:min(len(group), shown)] {
			fmt.Fprintf(out, "  at %s: %s\n", redact.Line(flip.Where), redact.Brief(flip.Call, callBytes))
		}
		if len(group) > shown {
			fmt.Fprintf(out, "  and %d more, which --json lists\n", len(group)-shown)
		}
		fmt.Fprintln(out)
	}
}
