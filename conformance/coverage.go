package conformance

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"

	"agy-auto/conformance/fixtures"
	"agy-auto/conformance/result"
	"agy-auto/conformance/userpolicy"
	"agy-auto/internal/agy"
)

// shownPolicy is what `agy-auto policy show --json` prints.
type shownPolicy struct {
	Rules  []result.Rule
	Values map[string]any
	// Managed is zero where there is no managed policy.
	Managed struct {
		Digest string
		Locks  []struct{ Name string }
		Builds []any
	}
	Settings []userpolicy.Shown
	// Flaws are what `policy check` would fault on any machine.
	Flaws []string
}

// PolicyValues returns the value of every key under a policy file and a managed one,
// defaults included, as the gate reports them. The program must have called Init.
func PolicyValues(ctx context.Context, gate, policy, managed string) (map[string]any, error) {
	s, err := newStage(ctx, &Options{Gate: gate, Policy: policy, Managed: managed})
	if err != nil {
		return nil, err
	}
	defer s.close()
	shown, err := s.showPolicy(ctx)
	if err != nil {
		return nil, err
	}
	var locked []any
	for _, lock := range shown.Managed.Locks {
		locked = append(locked, lock.Name)
	}
	if shown.Managed.Builds == nil {
		shown.Managed.Builds = []any{"*"}
	}
	values := map[string]any{"managed.lock": locked, "managed.builds": shown.Managed.Builds}
	maps.Copy(values, shown.Values)
	return values, nil
}

// showPolicy asks agy-auto how it reads the policy. One that it cannot read
// ends the run here, rather than in a failure of every scenario.
func (s *stage) showPolicy(ctx context.Context) (*shownPolicy, error) {
	home, err := os.MkdirTemp(s.Dir, "rules-")
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, s.Gates[0].Path, "policy", "show", "--json")
	cmd.Env = []string{"HOME=" + home}
	if s.Managed != nil {
		cmd.Env = append(cmd.Env, agy.EnvManaged+"="+home+"/"+fixtures.Managed)
	}
	var ownNames []string
	for name, layer := range map[string]*userpolicy.Policy{fixtures.Policy: s.Policy, fixtures.Managed: s.Managed} {
		if layer == nil {
			continue
		}
		if err := fixtures.WriteFile(home+"/"+name, layer.Text, 0o600); err != nil {
			return nil, err
		}
		ownNames = append(ownNames, home+"/"+name, layer.File, agy.EnvManaged+": ", "")
	}
	cite := strings.NewReplacer(ownNames...).Replace
	out, err := s.output(cmd, home)
	if err != nil && ownNames != nil {
		return nil, errors.New(cite(err.Error()))
	}
	var shown shownPolicy
	if err == nil {
		err = json.Unmarshal(out, &shown)
	}
	if err != nil {
		return nil, fmt.Errorf("%s does not list its rules as agy-auto does (test another gate with --hook): %w", s.Gates[0].Path, err)
	}
	if s.Managed != nil && shown.Managed.Digest == "" {
		return nil, fmt.Errorf("%s is older than managed policies, and would not obey %s", s.Gates[0].Path, s.Managed.File)
	}
	for i, flaw := range shown.Flaws {
		shown.Flaws[i] = cite(flaw)
	}
	return &shown, nil
}

// readPolicy fills in agy-auto's rules and the user's, what the policy opens, and its lines that cannot work.
func (s *stage) readPolicy(ctx context.Context, report *result.Report) error {
	if !s.Gates[0].Native {
		return nil
	}
	shown, err := s.showPolicy(ctx)
	if err != nil {
		return err
	}
	report.Problems = append(report.Problems, shown.Flaws...)
	report.Ignored = slices.Concat(s.Managed.ReadAs(shown.Settings, fixtures.Managed), s.Policy.ReadAs(shown.Settings, fixtures.Policy))
	report.Rules, report.Openings = slices.Concat(shown.Rules, s.Layers().Rules()), s.Layers().Openings()
	return nil
}

// markReached marks each built-in rule that settled a step, and each rule of the user's that a reason cites.
func markReached(report *result.Report) {
	var answers []result.Answer
	for _, res := range report.Results {
		for _, step := range slices.Concat(res.Steps, res.Departures) {
			if res.Gate == report.Gates[0].Name {
				answers = append(answers, step.Answer)
			}
		}
	}
	for i, rule := range report.Rules {
		reaches := func(a result.Answer) bool { return a.Rule() == rule.ID }
		if citation := rule.Source + " (" + rule.ID + ")"; rule.Source != "" {
			reaches = func(a result.Answer) bool { return strings.Contains(a.Reason, citation) }
		}
		report.Rules[i].Reached = slices.ContainsFunc(answers, reaches)
	}
}
