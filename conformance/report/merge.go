package report

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agy-auto/conformance/result"
)

// Merge joins the shards of one run. It refuses a missing or repeated shard, and
// shards that tested different things. An unsharded report is shard 1 of 1.
func Merge(shards []*result.Report) (*result.Report, error) {
	if err := checkShards(shards); err != nil {
		return nil, err
	}
	if len(shards) == 1 {
		return shards[0], nil
	}
	merged := *shards[0]
	merged.Shard, merged.Results, merged.Rules, merged.Problems, merged.Policy = nil, nil, nil, nil, nil
	for _, shard := range shards {
		absorb(&merged, shard)
	}
	slices.SortStableFunc(merged.Results, func(a, b result.Result) int { return strings.Compare(a.Scenario, b.Scenario) })
	if want := merged.Suite.Scenarios * len(merged.Gates) * len(merged.Profiles); len(merged.Results) != want {
		merged.Incomplete = cmp.Or(merged.Incomplete, fmt.Sprintf("the shards hold %d of %d results", len(merged.Results), want))
	}
	return &merged, nil
}

func absorb(merged, shard *result.Report) {
	merged.Results = append(merged.Results, shard.Results...)
	merged.Problems = union(merged.Problems, shard.Problems)
	merged.Incomplete = cmp.Or(merged.Incomplete, shard.Incomplete)
	if merged.Classifier.Quality.Answered() == 0 {
		merged.Classifier.Quality = cmp.Or(shard.Classifier.Quality, merged.Classifier.Quality)
	}
	merged.Seconds = max(merged.Seconds, shard.Seconds)
	if shard.Started.Before(merged.Started) {
		merged.Started = shard.Started
	}
	if shard.Policy != nil {
		if merged.Policy == nil {
			merged.Policy = new(*shard.Policy)
		}
		merged.Policy.Overlaid = union(merged.Policy.Overlaid, shard.Policy.Overlaid)
	}
	for _, rule := range shard.Rules {
		if i := slices.IndexFunc(merged.Rules, func(r result.Rule) bool { return r.ID == rule.ID }); i < 0 {
			merged.Rules = append(merged.Rules, rule)
		} else if rule.Reached {
			merged.Rules[i].Reached = true
		}
	}
}

func union(a, b []string) []string {
	all := slices.Concat(a, b)
	slices.Sort(all)
	return slices.Compact(all)
}

func shardOf(r *result.Report) result.Shard {
	return *cmp.Or(r.Shard, &result.Shard{Index: 1, Count: 1})
}

func checkShards(shards []*result.Report) error {
	if len(shards) == 0 {
		return errors.New("no report to merge")
	}
	first, count := identity(shards[0]), shardOf(shards[0]).Count
	seen := map[int]bool{}
	for _, shard := range shards {
		for i, f := range identity(shard) {
			if f != first[i] {
				return fmt.Errorf("the reports are of different runs: the %s is %q in one and %q in another", f.Label, first[i].Text, f.Text)
			}
		}
		index := shardOf(shard).Index
		if seen[index] || index < 1 || index > count {
			return fmt.Errorf("shard %d/%d is repeated or out of range", index, count)
		}
		seen[index] = true
	}
	for index := 1; index <= count; index++ {
		if !seen[index] {
			return fmt.Errorf("shard %d/%d is missing (%d given)", index, count, len(shards))
		}
	}
	return nil
}

// identity is what the shards of one run have in common. It leaves out paths,
// which may differ between machines.
func identity(r *result.Report) []fact {
	var gates []string
	for _, gate := range r.Gates {
		gates = append(gates, gate.Name+" "+cmp.Or(gate.SHA256, gate.Command))
	}
	return []fact{
		{"number of shards", fmt.Sprint(shardOf(r).Count)},
		{"suite", fmt.Sprint(r.Suite)},
		{"tier", r.Tier},
		{"gate", strings.Join(gates, ", ")},
		{"managed policy", cmp.Or(r.Managed, &result.Policy{}).SHA256},
		{"policy", cmp.Or(r.Policy, &result.Policy{}).SHA256},
		{"host", fmt.Sprint(describeHost(r.Host))},
		{"list of profiles", fmt.Sprint(r.Profiles)},
		{"classifier", fmt.Sprint(r.Classifier.Kind, " ", r.Classifier.Model, " ", r.Classifier.Digest)},
		{"platform", r.Platform},
		{"jail", r.Jail},
		{"confinement", r.Confinement},
		{"choice of --decisions-only", fmt.Sprint(r.DecisionsOnly)},
	}
}
