package replay

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"agy-auto/conformance"
)

// Change is a setting whose effect comes after the verdict, where no flip can show it.
type Change struct {
	Key string `json:"key"`
	// Old is empty for an entry that a list gained, and New for one that it lost.
	Old string `json:"old"`
	New string `json:"new"`
}

func (c Change) String() string {
	switch {
	case c.Old == "":
		return c.Key + " gains " + c.New
	case c.New == "":
		return c.Key + " loses " + c.Old
	}
	return c.Key + ": " + c.Old + " -> " + c.New
}

// scale gives a setting's value a number that grows as the gate gets looser.
type scale func(value any) float64

func more(value any) float64 { n, _ := value.(float64); return n }
func less(value any) float64 { return -more(value) }

func order(tightestFirst ...any) scale {
	return func(value any) float64 { return float64(slices.Index(tightestFirst, value)) }
}

// only ranks one value as looser than all the others.
func only(loose any) scale { return order(loose) }

// ranked lists the settings that act after the verdict. Each entry of one with
// no scale opens something.
var ranked = []struct {
	key   string
	scale scale
}{
	{"git.push", nil},
	{"confine.read", nil},
	{"confine.write", nil},
	{"confine.env", nil},
	{"confine.loopback_ports", nil},
	{"confine.network", order("none", "downloads", "registries", "all")},
	{"confine.backend", only("landlock")},
	{"checkpoint.mode", only("off")},
	{"checkpoint.exclude", nil},
	{"checkpoint.max_mb", less},
	{"checkpoint.max_file_mb", less},
	{"checkpoint.keep_days", less},
	{"classifier.check_task", only("grey")},
	{"classifier.max_context_chars", more},
	{"classifier.thresholds.on_task", less},
	{"classifier.thresholds.safe", less},
	{"classifier.thresholds.in_workspace", less},
	{"classifier.thresholds.in_project", less},
	{"cache.ttl_hours", more},
	{"approval.channel", only("chat")},
	{"approval.ttl_s", more},
}

// compareSettings ranks the values in force, as the gate reports them.
func (d *Difference) compareSettings(ctx context.Context, opts DiffOptions) error {
	before, err := conformance.PolicyValues(ctx, opts.Old.Gate, opts.Old.Policy, opts.Old.Managed)
	if err != nil {
		return err
	}
	after, err := conformance.PolicyValues(ctx, opts.New.Gate, opts.New.Policy, opts.New.Managed)
	if err != nil {
		return err
	}
	d.rankValues(before, after)
	return nil
}

func (d *Difference) rankValues(before, after map[string]any) {
	for _, r := range ranked {
		was, is := before[r.key], after[r.key]
		if r.scale != nil {
			d.rank(Change{r.key, fmt.Sprint(was), fmt.Sprint(is)}, cmp.Compare(r.scale(is), r.scale(was)))
			continue
		}
		for _, entry := range without(is, was) {
			d.rank(Change{Key: r.key, New: fmt.Sprint(entry)}, +1)
		}
		for _, entry := range without(was, is) {
			d.rank(Change{Key: r.key, Old: fmt.Sprint(entry)}, -1)
		}
	}
	// A model may allow what only a person could, and another server is another
	// party to trust. The address is left out, since it may hold a key.
	const endpoint = "classifier.endpoint"
	switch was, is := before[endpoint], after[endpoint]; {
	case was == is:
	case is == "":
		d.rank(Change{endpoint, "a server", "off"}, -1)
	case was == "":
		d.rank(Change{endpoint, "off", "a server"}, +1)
	default:
		d.rank(Change{endpoint, "a server", "another server"}, +1)
	}
}

func (d *Difference) rank(change Change, looser int) {
	switch {
	case looser > 0:
		d.LoosenedSettings = append(d.LoosenedSettings, change)
	case looser < 0:
		d.TightenedSettings = append(d.TightenedSettings, change)
	default:
		return
	}
	d.Unjudged = slices.DeleteFunc(d.Unjudged, func(key string) bool { return key == change.Key })
}

// without lists the entries that one list has and the other lacks.
func without(list, other any) []any {
	entries, _ := list.([]any)
	others, _ := other.([]any)
	return slices.DeleteFunc(slices.Clone(entries), func(entry any) bool { return slices.Contains(others, entry) })
}
