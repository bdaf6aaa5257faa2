// Package suggest finds in audit logs what stops a team most often, and the narrowest policy lines that would open it.
//
// An agent had a hand in every word of a log. So a line is made anew from a vetted path, host or command,
// and is proposed only once the gate has shown what it does. No logged call is ever executed.
package suggest

import (
	"cmp"
	"context"
	"slices"

	"agy-auto/conformance/replay"
	"agy-auto/internal/auditlog"
	"agy-auto/internal/fspath"
)

// Options says which logs to read, and which gate and policies to ask.
type Options struct {
	// AsManaged proposes lines for the managed policy itself.
	AsManaged bool
	Logs      replay.Files
	Subject   replay.Subject
	// Top is how many of the commonest lines are put to the gate.
	Top int
}

// Report is what the logs show. Its lists have the commonest first.
type Report struct {
	Format int `json:"format"`
	// Entries counts all that was read, and Total the entries that tell of a stop.
	Entries int   `json:"entries"`
	Total   Usage `json:"total"`

	Causes      []*Group `json:"causes"`
	Suggestions []*Group `json:"suggestions"`
	// Staying are the stops for which no line is proposed, and Open those that the policy already lets through.
	Staying []*Group `json:"staying"`
	Open    []*Group `json:"open"`
	// Unchecked counts the lines beyond Options.Top. Forgotten counts rare stops that are only in Causes.
	Unchecked int              `json:"unchecked"`
	Forgotten int              `json:"forgotten"`
	Omitted   replay.Omissions `json:"omitted,omitempty"`
}

// Group is the stops of one cause and subject.
type Group struct {
	Cause   string `json:"cause"`
	Subject string `json:"subject,omitempty"`
	Usage
	// Example is one of the calls.
	Example string `json:"example,omitempty"`

	// Line would open the stops. Stays says why it is not proposed.
	Line  Line   `json:"line,omitzero"`
	Stays string `json:"stays,omitempty"`
	// Scenario fails without the line and passes with it. File is its name.
	Scenario string `json:"scenario,omitempty"`
	File     string `json:"file,omitempty"`

	// call is a logged one that the line alone should let run.
	call  *replay.Call
	steps []step
}

// Run reads the logs and checks each line against the gate. The program must have called conformance.Init.
func Run(ctx context.Context, opts Options) (*Report, error) {
	t := newTally(opts.Logs.Origin)
	if err := opts.Logs.Entries(func(_ int, e *auditlog.Entry) { t.add(e) }); err != nil {
		return nil, err
	}
	r := &Report{
		Format: replay.Format, Entries: t.entries, Total: t.total, Causes: commonestFirst(t.causes),
		Suggestions: []*Group{}, Staying: []*Group{}, Open: []*Group{}, Forgotten: t.forgotten, Omitted: opts.Logs.Omitted,
	}
	groups := commonestFirst(t.groups)
	keepHardDenials(groups)
	var tried []*Group
	for _, g := range groups {
		switch {
		case g.Stays != "":
			r.Staying = append(r.Staying, g)
		case len(tried) < opts.Top:
			tried = append(tried, g)
		default:
			r.Unchecked++
		}
	}
	if err := check(ctx, opts.Subject, opts.AsManaged, tried); err != nil {
		return nil, err
	}
	for _, g := range tried {
		switch g.Stays {
		case "":
			r.Suggestions = append(r.Suggestions, g)
		case alreadyOpen:
			r.Open = append(r.Open, g)
		default:
			r.Staying = append(r.Staying, g)
		}
	}
	r.Suggestions = withoutCovered(r.Suggestions)
	for _, g := range r.Suggestions {
		g.Scenario, g.File = g.scenario(), g.Line.fileName()
	}
	for _, g := range slices.Concat(r.Staying, r.Open) {
		g.Line = Line{}
	}
	slices.SortStableFunc(r.Staying, byFrequency)
	slices.SortStableFunc(r.Suggestions, byFrequency)
	return r, nil
}

// withoutCovered counts a line's stops with those of another that opens all that it does.
func withoutCovered(groups []*Group) (kept []*Group) {
	for _, g := range groups {
		if !slices.ContainsFunc(groups, func(wider *Group) bool { return wider.covers(g) }) {
			kept = append(kept, g)
		}
	}
	for _, g := range groups {
		if i := slices.IndexFunc(kept, func(wider *Group) bool { return wider.covers(g) }); i >= 0 {
			kept[i].merge(g.Usage)
		}
	}
	return append([]*Group{}, kept...)
}

// covers reports whether g's line opens all that another's does.
func (g *Group) covers(other *Group) bool {
	wide, narrow := g.Line, other.Line
	return g != other && narrow.opensPath() && (wide.Key == narrow.Key || wide.Key == scratch) &&
		fspath.Within(narrow.Value, wide.Value)
}

func byFrequency(a, b *Group) int {
	return cmp.Or(cmp.Compare(b.Stops, a.Stops), cmp.Compare(b.Users, a.Users), cmp.Compare(a.Cause, b.Cause),
		cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Line.Key, b.Line.Key), cmp.Compare(a.Stays, b.Stays))
}

func commonestFirst[Key comparable](groups map[Key]*Group) []*Group {
	sorted := make([]*Group, 0, len(groups))
	for _, g := range groups {
		sorted = append(sorted, g)
	}
	slices.SortFunc(sorted, byFrequency)
	return sorted
}
