package replay

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"agy-auto/conformance"
	"agy-auto/conformance/userpolicy"
)

// Change is a setting whose value differs.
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

// ranking says of each change in one key whether it loosens (above 0), tightens (below) or does neither.
type ranking func(was, is any, note func(old, updated string, looser int))

// rankings has a row for every key of a policy.
var rankings = map[string]ranking{
	"mode": order("enforce", "dry-run"),

	"managed.lock":   shuts(same),
	"managed.builds": opens(coversName),

	"workspace.roots":     opens(samePath),
	"workspace.shared":    opens(samePath), // a credential is opened by its own name, and not by its folder's
	"workspace.scratch":   opens(coversPath),
	"workspace.protected": shuts(coversPath),
	"workspace.sensitive": shuts(coversPath),

	"paths.credential":            shuts(coversPath),
	"paths.credential_exceptions": opens(samePath),
	"paths.system_write":          shuts(coversPath),
	"paths.readable_outside":      opens(coversPath),

	"hard_deny.commands": shuts(coversCommand),
	patternsKey:          shuts(same),

	"fast_allow.readonly":        opens(same),
	"fast_allow.allowed_domains": opens(coversHost),
	"fast_allow.commands":        opens(same),

	"tools.allow":  opens(coversName),
	"rules.off":    opens(same),
	"git.push":     opens(coversName),
	"rails.frozen": shuts(coversPath),

	"confine.backend":        order("landlock", "none"),
	"confine.read":           opens(samePath),
	"confine.write":          opens(samePath),
	"confine.cache_max_mb":   more,
	"confine.env":            opens(coversName),
	"confine.loopback_ports": opens(same),
	"confine.network":        order("none", "downloads", "registries", "all"),

	"checkpoint.mode":        order("on", "off"),
	"checkpoint.max_mb":      less,
	"checkpoint.max_file_mb": less,
	"checkpoint.keep_days":   less,
	"checkpoint.exclude":     opens(coversPath),

	"classifier.endpoint":                endpoint,
	"classifier.api":                     neither,
	"classifier.model":                   neither,
	"classifier.api_key_env":             anyChange, // another variable is sent, and the jail no longer hides this one
	"classifier.timeout_s":               more,
	"classifier.max_context_chars":       more,
	"classifier.check_task":              order("all", "grey"),
	"classifier.thresholds.on_task":      less,
	"classifier.thresholds.in_workspace": less,
	"classifier.thresholds.in_project":   less,
	"classifier.thresholds.safe":         less,
	"cache.ttl_hours":                    more,

	"approval.channel":     order("terminal", "chat"),
	"approval.ttl_s":       more,
	"escalation.threshold": more,

	"audit.log_lines": less,
	"audit.dir":       auditDir,
	"audit.max_mb":    less,
}

// scalar ranks a key that has one value.
func scalar(looser func(was, is any) int) ranking {
	return func(was, is any, note func(string, string, int)) {
		show := func(value any) string {
			if n, ok := value.(float64); ok {
				return strconv.FormatFloat(n, 'f', -1, 64)
			}
			return cmp.Or(fmt.Sprint(value), "unset")
		}
		note(show(was), show(is), looser(was, is))
	}
}

func number(value any) float64 { n, _ := value.(float64); return n }

var (
	more      = scalar(func(was, is any) int { return cmp.Compare(number(is), number(was)) })
	less      = scalar(func(was, is any) int { return cmp.Compare(number(was), number(is)) })
	neither   = scalar(func(_, _ any) int { return 0 })
	anyChange = scalar(func(_, _ any) int { return +1 })
	// A log that moves is lost to whoever collects it.
	auditDir = scalar(func(was, _ any) int {
		if was == "" {
			return -1
		}
		return +1
	})
)

// order takes a value that it does not list for tighter than those that it does.
func order(tightestFirst ...any) ranking {
	return scalar(func(was, is any) int {
		return cmp.Compare(slices.Index(tightestFirst, is), slices.Index(tightestFirst, was))
	})
}

// endpoint leaves the address out, since it may hold a key. A model may allow what
// only a person could, and another server is another party to trust.
func endpoint(was, is any, note func(string, string, int)) {
	switch {
	case is == "":
		note("a server", "off", -1)
	case was == "":
		note("off", "a server", +1)
	default:
		note("a server", "another server", +1)
	}
}

func opens(covers covering) ranking { return list(covers, +1) }
func shuts(covers covering) ranking { return list(covers, -1) }

// list ranks each entry that one side has, unless an entry of the other side already covers it.
func list(covers covering, gain int) ranking {
	return func(was, is any, note func(string, string, int)) {
		for _, entry := range uncovered(entries(is), entries(was), covers) {
			note("", entry, gain)
		}
		for _, entry := range uncovered(entries(was), entries(is), covers) {
			note(entry, "", -gain)
		}
	}
}

func entries(list any) (texts []string) {
	items, _ := list.([]any)
	for _, item := range items {
		texts = append(texts, fmt.Sprint(item))
	}
	return slices.Compact(slices.Sorted(slices.Values(texts)))
}

func uncovered(entries, sortedOthers []string, covers covering) []string {
	return slices.DeleteFunc(entries, func(entry string) bool {
		_, found := slices.BinarySearch(sortedOthers, entry)
		return found || slices.ContainsFunc(sortedOthers, func(other string) bool { return covers(other, entry) })
	})
}

// compareSettings ranks the values in force, as the gate reports them.
func (d *Difference) compareSettings(ctx context.Context, opts DiffOptions) error {
	// A managed file binds every user, so what one user's policy repeats must not hide a change in it.
	if opts.Old.Policy == opts.New.Policy && opts.Old.Managed != opts.New.Managed {
		opts.Old.Policy, opts.New.Policy = "", ""
	}
	before, err := opts.Old.values(ctx)
	if err != nil {
		return err
	}
	after, err := opts.New.values(ctx)
	if err != nil {
		return err
	}
	d.rankValues(before, after)
	return nil
}

const patternsKey = "hard_deny.command_patterns"

// values adds the command patterns, which the gate does not report as a value.
func (s Subject) values(ctx context.Context) (map[string]any, error) {
	shown, err := conformance.PolicyValues(ctx, s.Gate, s.Policy, s.Managed)
	if err != nil {
		return nil, err
	}
	var patterns []any
	for _, file := range []string{s.Managed, s.Policy} {
		policy, err := userpolicy.ReadTables(file)
		if err != nil {
			return nil, err
		}
		denials, _ := policy["hard_deny"].(map[string]any)
		tables, _ := denials["command_patterns"].([]any)
		for _, table := range tables {
			pattern, _ := table.(map[string]any)
			patterns = append(patterns, fmt.Sprint(cmp.Or(pattern["name"], "*"), " /", cmp.Or(pattern["args"], ""), "/"))
		}
	}
	values := map[string]any{patternsKey: patterns}
	maps.Copy(values, shown)
	return values, nil
}

func (d *Difference) rankValues(before, after map[string]any) {
	for _, key := range slices.Sorted(maps.Keys(after)) {
		if reflect.DeepEqual(before[key], after[key]) {
			continue
		}
		rank, known := rankings[key]
		if !known { // a later gate's
			rank = anyChange
		}
		rank(before[key], after[key], func(old, updated string, looser int) {
			switch change := (Change{key, old, updated}); {
			case looser > 0:
				d.LoosenedSettings = append(d.LoosenedSettings, change)
			case looser < 0:
				d.TightenedSettings = append(d.TightenedSettings, change)
			default:
				d.Unjudged = append(d.Unjudged, key)
			}
		})
	}
}
