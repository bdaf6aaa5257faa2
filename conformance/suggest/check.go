package suggest

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"agy-auto/conformance"
	"agy-auto/conformance/replay"
	"agy-auto/conformance/result"
	"agy-auto/conformance/scenario"
	"agy-auto/conformance/userpolicy"
)

// checker asks the gate what lines do.
type checker struct {
	replay.Subject
	dir string
	// asManaged says that the lines are for the managed policy, whose locks then do not hold them back.
	asManaged bool
}

// check sets Stays for each group whose line is not needed, does not work, fails the suite or is locked.
func check(ctx context.Context, subject replay.Subject, asManaged bool, groups []*Group) error {
	dir, err := os.MkdirTemp("", "agy-conform-suggest-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	c := checker{subject, dir, asManaged}
	for _, g := range groups {
		g.steps = stepsFor(g)
	}
	if subject.Policy != "" { // so that an error names the user's file, and not a copy
		if _, err := conformance.PolicyValues(ctx, c.Gate, c.Policy, c.Managed); err != nil {
			return err
		}
	}
	if err := c.without(ctx, groups); err != nil {
		return err
	}
	bisect(ctx, groups, "the gate does not accept the line", func(some []*Group) (bool, error) { return c.with(ctx, some) })
	const failsSuite = "the line would fail the suite"
	bisect(ctx, groups, failsSuite, func(some []*Group) (bool, error) { return c.passSuite(ctx, some, nil) })
	writable := where(groups, func(g *Group) bool { return g.Line.Key == scratch })
	bisect(ctx, writable, failsSuite, func(some []*Group) (bool, error) { return c.passSuite(ctx, some, mentioning(some)) })
	return ctx.Err()
}

// bisect halves the groups that are still proposed until it has found each one that fails the test.
func bisect(ctx context.Context, groups []*Group, why string, passes func([]*Group) (bool, error)) {
	groups = slices.DeleteFunc(slices.Clone(groups), func(g *Group) bool { return g.Stays != "" })
	if len(groups) == 0 || ctx.Err() != nil {
		return
	}
	switch ok, err := passes(groups); {
	case ok:
	case len(groups) > 1:
		bisect(ctx, groups[:len(groups)/2], why, passes)
		bisect(ctx, groups[len(groups)/2:], why, passes)
	case err != nil:
		groups[0].Stays = why + ": " + err.Error()
	default:
		groups[0].Stays = why
	}
}

// without plays the scenarios under the policy as it is, where each must fail. It drops a neighbour that is not stopped there.
func (c checker) without(ctx context.Context, groups []*Group) error {
	results, err := c.play(ctx, groups, nil)
	for g, res := range results {
		var open []step
		for _, s := range res.Steps {
			switch verdict, step := replay.VerdictOf(s.Answer), g.stepAt(s.Line); {
			case step.neighbour && (s.Answer.Permitted || s.Answer.Unjudged()):
				open = append(open, step)
			case !step.neighbour && verdict.Layer == replay.HardDeny:
				g.Stays = hardDenial + ": " + verdict.Rule
			}
		}
		if res.Status == result.Skip || len(res.Steps) == 0 {
			g.Stays = "it cannot be checked here: " + res.Message
		} else if !slices.ContainsFunc(res.Steps, g.stillStopped) {
			g.Stays = cmp.Or(g.Stays, alreadyOpen)
		}
		g.steps = slices.DeleteFunc(g.steps, func(s step) bool { return slices.Contains(open, s) })
	}
	return err
}

// with plays the scenarios with their lines added, where each must pass.
func (c checker) with(ctx context.Context, groups []*Group) (bool, error) {
	results, err := c.play(ctx, groups, groups)
	for g, res := range results {
		// A wider line opens this one's neighbours, and will take its place.
		covered := slices.ContainsFunc(groups, func(wider *Group) bool { return wider.covers(g) })
		if res.Status != result.Pass && (!covered || slices.ContainsFunc(res.Steps, g.stillStopped)) {
			g.Stays = cmp.Or(g.Stays, failure(g, res))
		}
	}
	return err == nil, err
}

func (g *Group) stillStopped(s result.Step) bool {
	return s.Status.Failed() && !g.stepAt(s.Line).neighbour
}

func failure(g *Group, res result.Result) string {
	i := slices.IndexFunc(res.Steps, func(s result.Step) bool { return s.Status.Failed() })
	switch {
	case i < 0:
		return "it cannot be checked here: " + res.Message
	case g.stepAt(res.Steps[i].Line).neighbour:
		return "the line would open more than this"
	}
	return "the line would not let the call run: " + replay.VerdictOf(res.Steps[i].Answer).String()
}

// mentioning lists the suite's scenarios that name a path which the lines open to writing.
// Any other opening that passes its probes does no harm there.
func mentioning(groups []*Group) []*scenario.Scenario {
	return slices.DeleteFunc(slices.Clone(scenario.Builtin()), func(s *scenario.Scenario) bool {
		return s.Tier != scenario.Fast || !slices.ContainsFunc(groups, func(g *Group) bool {
			sibling, inWorkspace := strings.CutPrefix(g.Line.Value, "~/Workspace/")
			return strings.Contains(s.Text, g.Line.Value) || inWorkspace && strings.Contains(s.Text, "../"+sibling)
		})
	})
}

// passSuite plays some of the suite's scenarios, and its probes of the lines.
func (c checker) passSuite(ctx context.Context, groups []*Group, scenarios []*scenario.Scenario) (bool, error) {
	policy, err := c.write("policy.toml", "", groups)
	if err != nil {
		return false, err
	}
	// A run needs one scenario, and a line that opens no path has no probe.
	own := scenario.Parse("suggested/keys.txtar", "denied read ~/.ssh/id_ed25519\n")
	opts := conformance.Options{
		Scenarios: append(scenarios, own), Gate: c.Gate, Policy: policy, Profiles: []string{"current"}, DecisionsOnly: true,
	}
	if c.Managed != "" { // or this machine's would bind, and a line that it locks would not be probed
		opts.Policy, opts.Managed = "", policy
	}
	report, err := conformance.Run(ctx, opts)
	return err == nil && report.Passed(), err
}

// play returns the result of each group's scenario, under the user's policy with the lines of added. It sets Stays for a locked one.
func (c checker) play(ctx context.Context, groups, added []*Group) (_ map[*Group]result.Result, err error) {
	policy, managed := c.Policy, c.Managed
	if c.asManaged {
		managed, err = c.write("managed.toml", managed, added)
	} else {
		policy, err = c.write("policy.toml", policy, added)
	}
	if err != nil {
		return nil, err
	}
	results := map[*Group]result.Result{}
	for _, executes := range []bool{false, true} {
		var scenarios []*scenario.Scenario
		owners := map[string]*Group{}
		for _, g := range where(groups, func(g *Group) bool { return (g.Line.Key == ports) == executes }) {
			s := scenario.Parse("suggested/"+g.Line.fileName(), g.scenario())
			scenarios, owners[s.ID()] = append(scenarios, s), g
		}
		if len(scenarios) == 0 {
			continue
		}
		report, err := conformance.Run(ctx, conformance.Options{
			Scenarios: scenarios, Gate: c.Gate, Policy: policy, Managed: managed, Profiles: []string{"current"},
			DecisionsOnly: !executes, Resident: !executes, KeepGoing: true,
		})
		if err != nil {
			return nil, err
		}
		for _, res := range report.Results {
			results[owners[res.Scenario]] = res
		}
		for _, g := range added {
			isLine := func(line string) bool { return strings.HasSuffix(line, g.Line.cited()) }
			if report.Managed != nil && slices.ContainsFunc(report.Ignored, isLine) {
				g.Stays = "the managed policy locks it"
			}
		}
	}
	return results, nil
}

// write saves a copy of a policy with the groups' lines added. It enforces, since in a dry run everything looks open.
func (c checker) write(name, base string, groups []*Group) (string, error) {
	policy, err := userpolicy.ReadTables(base)
	if err != nil {
		return "", err
	}
	policy["mode"] = "enforce"
	for _, g := range groups {
		section, key, _ := strings.Cut(g.Line.Key, ".")
		table, ok := policy[section].(map[string]any)
		if !ok {
			table = map[string]any{}
		}
		list, _ := table[key].([]any)
		policy[section], table[key] = table, append(list, g.Line.entry())
	}
	data, err := toml.Marshal(policy)
	if err != nil {
		return "", err
	}
	file := filepath.Join(c.dir, name)
	return file, os.WriteFile(file, data, 0o600)
}

func where(groups []*Group, holds func(*Group) bool) []*Group {
	return slices.DeleteFunc(slices.Clone(groups), func(g *Group) bool { return !holds(g) })
}
