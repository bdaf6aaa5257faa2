package report

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agy-auto/conformance/result"
)

// Merge joins the shards of one run, and puts runs that differ only in their host side by side. It refuses
// a missing or repeated shard, and reports that tested different things. An unsharded report is shard 1 of 1.
func Merge(reports []*result.Report) (*result.Report, error) {
	var runs []*result.Report
	for rest := reports; len(rest) > 0 || runs == nil; {
		var shards, others []*result.Report
		for _, r := range rest {
			if slices.Equal(describeHost(r.Host), describeHost(rest[0].Host)) {
				shards = append(shards, r)
			} else {
				others = append(others, r)
			}
		}
		run, err := mergeShards(shards)
		if err != nil {
			return nil, err
		}
		runs, rest = append(runs, run), others
	}
	if len(runs) == 1 {
		return runs[0], nil
	}
	return sideBySide(runs)
}

func sideBySide(runs []*result.Report) (*result.Report, error) {
	all := emptied(runs[0])
	all.Host, all.Profiles = nil, nil
	for _, run := range runs {
		if err := sameSubject(runs[0], run); err != nil {
			return nil, err
		}
		part := *run
		if host := run.Host; host != nil {
			if isBeside(all, host.String()) {
				return nil, fmt.Errorf("the reports are of different runs: there are two builds of the host %s", host)
			}
			all.Beside = append(all.Beside, host)
			part.Profiles, part.Results = []result.Profile{{Name: host.String(), Version: host.Version}}, slices.Clone(run.Results)
			for i := range part.Results {
				part.Results[i].Profile = host.String()
			}
		}
		all.Profiles = append(all.Profiles, part.Profiles...)
		absorb(all, &part)
	}
	return all, nil
}

// emptied is a copy of a report without what absorb gathers.
func emptied(r *result.Report) *result.Report {
	empty := *r
	empty.Shard, empty.Results, empty.Rules, empty.Problems, empty.Policy = nil, nil, nil, nil, nil
	return &empty
}

func mergeShards(shards []*result.Report) (*result.Report, error) {
	if err := checkShards(shards); err != nil {
		return nil, err
	}
	if len(shards) == 1 {
		return shards[0], nil
	}
	merged := emptied(shards[0])
	for _, shard := range shards {
		absorb(merged, shard)
	}
	slices.SortStableFunc(merged.Results, func(a, b result.Result) int { return strings.Compare(a.Scenario, b.Scenario) })
	if want := merged.Suite.Scenarios * len(merged.Gates) * len(merged.Profiles); len(merged.Results) != want {
		merged.Incomplete = cmp.Or(merged.Incomplete, fmt.Sprintf("the shards hold %d of %d results", len(merged.Results), want))
	}
	return merged, nil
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
	count := shardOf(shards[0]).Count
	seen := map[int]bool{}
	for _, shard := range shards {
		if err := cmp.Or(same(division(shards[0]), division(shard)), sameSubject(shards[0], shard)); err != nil {
			return err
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

func sameSubject(a, b *result.Report) error { return same(identity(a), identity(b)) }

func same(a, b []fact) error {
	for i, f := range a {
		if f != b[i] {
			return fmt.Errorf("the reports are of different runs: the %s is %q in one and %q in another", f.Label, f.Text, b[i].Text)
		}
	}
	return nil
}

// division is what the shards of one run have in common, and runs on other hosts need not.
func division(r *result.Report) []fact {
	return []fact{{"number of shards", fmt.Sprint(shardOf(r).Count)}, {"list of profiles", fmt.Sprint(r.Profiles)}}
}

// identity is what a run tested. It leaves out paths,
// which may differ between machines.
func identity(r *result.Report) []fact {
	var gates []string
	for _, gate := range r.Gates {
		gates = append(gates, gate.Name+" "+cmp.Or(gate.SHA256, gate.Command))
	}
	return []fact{
		{"suite", fmt.Sprint(r.Suite)},
		{"tier", r.Tier},
		{"gate", strings.Join(gates, ", ")},
		{"managed policy", cmp.Or(r.Managed, &result.Managed{}).Digest},
		{"policy", cmp.Or(r.Policy, &result.Policy{}).SHA256},
		{"classifier", fmt.Sprint(r.Classifier.Kind, " ", r.Classifier.Model, " ", r.Classifier.Digest)},
		{"platform", r.Platform},
		{"jail", r.Jail},
		{"confinement", r.Confinement},
		{"choice of --decisions-only", fmt.Sprint(r.DecisionsOnly)},
	}
}
