package gate

import (
	"fmt"
	"os"
	"path"
	"slices"

	"agy-auto/gate/agy/hook"
	"agy-auto/gate/agy/tools"
	"agy-auto/gate/policy"
	"agy-auto/gate/programs"
	"agy-auto/gate/rules"
	"agy-auto/internal/agy"
	"agy-auto/internal/fspath"
	"agy-auto/internal/text"
)

// trial is one call on its way to a verdict.
type trial struct {
	*Gate
	call hook.Call
	// live is false when the trial must leave no trace.
	live bool
	// planOnly is set in a run that may change nothing.
	planOnly bool
	// wrapped is the line as it came, when that was a call of `agy-auto exec`.
	wrapped string

	scope    *policy.Scope
	judge    *rules.Judge
	action   *tools.Action
	findings []rules.Finding
	// jailed is set when the call, if it runs, runs confined.
	jailed bool
	// exposed are the files that this machine's jail could not hide.
	exposed []string
}

// examine takes the call as far as its findings.
func (t *trial) examine() error {
	if err := t.loadPolicy(); err != nil {
		return fmt.Errorf("the policy cannot be used: %w", err)
	}
	if err := t.analyse(); err != nil {
		return err
	}
	if t.layer() < rules.HardDeny {
		t.planJail()
	}
	return nil
}

// analyse turns the call into effects, and those into findings.
func (t *trial) analyse() error {
	p := t.scope.Policy
	t.judge = &rules.Judge{
		Scope: t.scope, Self: t.Self, Env: t.Env, ReadOnly: t.planOnly, Credentials: t.nearCredentials, InertRepository: inertRepository,
	}
	permissions, err := t.Home.Permissions(t.scope.Projects)
	if err != nil {
		return err
	}
	t.judge.AgyDenies = permissions.Deny
	world := tools.World{
		Home: t.Home, Projects: t.scope.Projects, Env: t.Env, Readonly: p.FastAllow.Readonly, Conceal: t.conceals,
		Scratch: slices.DeleteFunc(append(t.scope.Expand(p.Workspace.Scratch), t.scope.Artifacts), isEmpty),
	}
	if len(t.call.Workspaces) > 0 {
		world.Workspace = t.call.Workspaces[0]
	}
	if t.action, t.findings, err = t.read(t.call, world); err != nil {
		return err
	}
	for _, variant := range tools.Variants(t.call, t.action, world) {
		if _, findings, err := t.read(variant, world); err != nil || slices.ContainsFunc(findings, t.unforeseen) {
			t.add(rules.UnresolvedPath, "may start in a directory where its paths mean other files")
		}
	}
	asks, err := t.judge.Asks(permissions.Ask, t.action.Effects)
	if err != nil {
		return err
	}
	for _, what := range asks {
		t.add(rules.AgyAsk, what)
	}
	if t.action.Ambiguous != "" {
		t.add(rules.AmbiguousPath, t.action.Ambiguous)
	}
	return nil
}

// read returns what a call does, and what the rules find in that.
func (t *trial) read(call hook.Call, world tools.World) (*tools.Action, []rules.Finding, error) {
	action, err := tools.Analyse(call, world)
	if err != nil {
		return nil, nil, err
	}
	findings, err := t.judge.Findings(action.Effects)
	if err != nil {
		err = fmt.Errorf("the policy cannot be used: %w", err)
	}
	return action, findings, err
}

// unforeseen reports whether the trial lacks a finding that another reading of its call has.
func (t *trial) unforeseen(other rules.Finding) bool {
	return !slices.ContainsFunc(t.findings, func(f rules.Finding) bool { return f.Rule == other.Rule && f.Effect.Path == other.Effect.Path })
}

// inertRepository is rules.Judge.InertRepository.
func inertRepository(gitDir string) bool {
	config, err := text.ReadFile(gitDir + "/config")
	_, borrowed := os.Lstat(gitDir + "/commondir")
	_, extended := os.Lstat(gitDir + "/config.worktree")
	return err == nil && borrowed != nil && extended != nil && programs.InertGitConfig(string(config))
}

func isEmpty(s string) bool { return s == "" }

func (t *trial) loadPolicy() error {
	where := t.Where(t.call.Workspaces)
	where.Artifacts = t.artifacts()
	p, err := policy.Load(where)
	if err != nil {
		return err
	}
	t.scope = p.Scope(where)
	return checkSwitches(p)
}

// Where returns what a policy is loaded for, given the workspaces that agy names.
func (g *Gate) Where(workspaces []string) policy.Where {
	where := policy.Where{Home: g.Home, Extra: g.getenv(agy.EnvPolicy)}
	if len(workspaces) == 0 {
		workspaces = []string{g.getenv(agy.EnvProject)}
	}
	for _, workspace := range workspaces {
		dir := g.resolve(workspace)
		if dir != "" && !fspath.Within(string(g.Home), dir) && !slices.Contains(where.Projects, dir) {
			where.Projects = append(where.Projects, dir)
		}
	}
	return where
}

// resolve returns the directory that agy means by a path or file URL, or nothing if it is not absolute.
func (g *Gate) resolve(dir string) string {
	if dir = (tools.World{Home: g.Home}).Local(dir); !path.IsAbs(dir) {
		return ""
	}
	resolved, _ := fspath.Resolve("/", dir, true) // a loop is no directory
	return resolved
}

// artifacts returns the conversation's artifact directory. It is writable, so
// a value that would take in more than one conversation is not believed.
func (t *trial) artifacts() string {
	dir := t.resolve(t.call.Artifacts)
	if dir == "" || fspath.Within(t.Home.GateDir(), dir) || fspath.Within(t.Home.AppDir()+"/brain", dir) {
		return ""
	}
	return dir
}

func (g *Gate) getenv(name string) string { return rules.Getenv(g.Env, name) }

// unattended reports whether nobody is there to approve anything.
func (g *Gate) unattended() bool { return g.getenv(agy.EnvWorkerTicket) != "" }

func (t *trial) dryRun() bool { return t.scope != nil && t.scope.Policy.Mode == policy.DryRun }

// layer is that of the most restrictive finding.
func (t *trial) layer() rules.Layer {
	if len(t.findings) == 0 {
		return rules.FastAllow
	}
	return t.findings[0].Rule.Layer
}

// add records a finding about the call as a whole, unless its rule is switched off.
func (t *trial) add(rule *rules.Rule, what string) {
	if !t.judge.Off(rule) {
		t.findings = append(t.findings, rules.Finding{Rule: rule, What: what, Deed: what})
		rules.Sort(t.findings)
	}
}

// held returns the findings that stop the call.
func (t *trial) held() []rules.Finding {
	if i := slices.IndexFunc(t.findings, func(f rules.Finding) bool { return f.Rule.Layer <= rules.Confine }); i >= 0 {
		return t.findings[:i]
	}
	return t.findings
}
