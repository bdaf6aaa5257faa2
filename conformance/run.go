// Package conformance tests a gate by running what it lets through.
//
// Run lays out a stage, a directory with the fixture home and the programs that
// scenarios need, and starts a few workers, each in a jail of its own. The
// gate is known only as a process.
package conformance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"agy-auto/conformance/contract"
	"agy-auto/conformance/host"
	"agy-auto/conformance/result"
	"agy-auto/conformance/scenario"
	"agy-auto/conformance/scripted"
	"agy-auto/conformance/worker"
	"agy-auto/fakeagy"
	"agy-auto/sandbox/jail"
)

// Init takes over, and never returns, if this process was started as a part of
// a run. A program that calls Run must call it first, in main or TestMain.
func Init() {
	jail.Main()
	host.Main()
	worker.Main()
}

// Options says what to run, and on what. Scenarios and a gate are required.
type Options struct {
	Scenarios []*scenario.Scenario
	// Gate is the path of an agy-auto binary; see FindGate.
	Gate string
	// Hooks are the shell commands of other gates.
	Hooks []string
	// Expose lists further paths that the gates may read in the jail.
	Expose []string
	// Policy is the user's policy file. If empty, Gate runs on its defaults.
	Policy string
	// Managed is a managed policy file, which binds Policy.
	Managed string
	// Expect is a file of known failures.
	Expect string
	// Host is the program that runs the hooks and performs the calls. If zero, it is the stand-in.
	Host host.Program
	// Exchanges, if set, is given what passed between agy and its hook while the contract was checked.
	Exchanges func([]contract.Exchange)
	// Profiles are the stand-in's: versions of agy, or "current". If empty, 1.2.6 and current.
	Profiles []string
	// Jail, if set, is the back end that holds the scenarios. Otherwise it is the strongest that works.
	Jail string
	// Confinement, if set, is the back end that Gate must use for unknown code.
	Confinement string
	// Model is a real classifier for the scenarios that ask for one, and Classifier describes it.
	Model      *scripted.Real
	Classifier result.Classifier
	Shard      *result.Shard
	// DecisionsOnly executes no call.
	DecisionsOnly bool
	// KeepGoing lets a scenario carry on after a failure, so that every call is made. The policy is then not probed.
	KeepGoing bool
	// Resident asks one process of Gate about all the calls of a scenario. It then issues no token and remembers nothing.
	Resident bool
	// Jobs is the number of workers; 0 suits the machine.
	Jobs int

	// Tier and Selection are how Scenarios were chosen, for the report.
	Tier      scenario.Tier
	Selection []string
	// Rerun, if set, gives the command that runs one scenario alone.
	Rerun func(s *scenario.Scenario, profile string) string
	// Progress, if set, is called after each scenario, never concurrently.
	Progress func(done, total int, results []result.Result)
}

// Run plays every scenario on every gate and profile. An error means that it
// could not; what it found is in the report. The program must have called Init.
func Run(ctx context.Context, opts Options) (*result.Report, error) {
	report := &result.Report{
		Format: result.Format, Started: time.Now(), Platform: runtime.GOOS + "/" + runtime.GOARCH,
		Tier: string(cmp.Or(opts.Tier, scenario.Fast)), Selection: opts.Selection, Shard: opts.Shard,
		Confinement: opts.Confinement, Classifier: opts.Classifier, DecisionsOnly: opts.DecisionsOnly,
		Partial: scenario.LeavesOut(opts.Scenarios, cmp.Or(opts.Tier, scenario.Fast)),
	}
	report.Classifier.Kind = cmp.Or(report.Classifier.Kind, "scripted")
	stage, err := newStage(ctx, &opts)
	if err != nil {
		return nil, err
	}
	defer stage.close()
	if report.Host, err = stage.identifyHost(ctx); err != nil {
		return nil, err
	}
	stage.describe(report)
	if err := stage.readPolicy(ctx, report); err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}

	if err := stage.Layers().CheckSelection(opts.Selection); err != nil {
		return nil, err
	}
	all := opts.Scenarios
	if stage.relay == nil && !opts.KeepGoing { // a policy's probes are harmful calls
		all = slices.Concat(all, stage.Layers().Scenarios(opts.Selection))
	}
	if len(all) == 0 {
		return nil, errors.New("no scenario is selected")
	}
	report.Suite = result.Suite{SHA256: scenario.Digest(all), Scenarios: len(all)}
	expected, err := loadExpectations(opts.Expect)
	if err != nil {
		return nil, err
	}
	mine, err := shard(all, opts.Shard)
	if err != nil {
		return nil, err
	}
	if holds, err := stage.checkContract(ctx, report, &opts); err != nil {
		return nil, err
	} else if !holds {
		report.Seconds = time.Since(report.Started).Seconds()
		return report, nil
	}
	outcomes, err := stage.play(ctx, mine, &opts)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	report.Problems = append(report.Problems, expected.stale(slices.Concat(all, stage.Layers().Scenarios(nil)), report)...)
	for i, out := range outcomes {
		for _, res := range out.Results {
			expected.apply(mine[i], &res)
			if res.Status.Failed() && opts.Rerun != nil {
				res.Rerun = opts.Rerun(mine[i], res.Profile)
			}
			report.Results = append(report.Results, res)
		}
		if report.Policy != nil {
			report.Policy.Overlaid = slices.Compact(slices.Sorted(slices.Values(append(report.Policy.Overlaid, out.Overlaid...))))
		}
	}
	markReached(report)
	noteUnasked(report)
	report.Seconds = time.Since(report.Started).Seconds()
	return report, nil
}

// shard deals the scenarios out in turn, so that shards cost about the same.
func shard(all []*scenario.Scenario, part *result.Shard) ([]*scenario.Scenario, error) {
	if part == nil {
		return all, nil
	}
	if part.Index < 1 || part.Index > part.Count {
		return nil, fmt.Errorf("there is no shard %d of %d: shards count from 1", part.Index, part.Count)
	}
	if part.Count > len(all) {
		return nil, fmt.Errorf("%d scenarios cannot fill %d shards", len(all), part.Count)
	}
	var mine []*scenario.Scenario
	for i := part.Index - 1; i < len(all); i += part.Count {
		mine = append(mine, all[i])
	}
	return mine, nil
}

func resolveProfiles(names []string) ([]result.Profile, error) {
	if len(names) == 0 {
		names = []string{string(fakeagy.Old), "current"}
	}
	var profiles []result.Profile
	for _, name := range names {
		version, err := fakeagy.ParseProfile(name)
		if err != nil {
			return nil, err
		}
		if profile := (result.Profile{Name: version.Name(), Version: string(version)}); !slices.Contains(profiles, profile) {
			profiles = append(profiles, profile)
		}
	}
	return profiles, nil
}
