package gate

import (
	"fmt"
	"path"
	"slices"
	"sync"

	"agy-auto/gate/agy/hook"
	"agy-auto/gate/agy/settings"
	"agy-auto/gate/agy/tools"
	"agy-auto/gate/effect"
	"agy-auto/gate/policy"
	"agy-auto/gate/rules"
	"agy-auto/internal/agy"
	"agy-auto/internal/auditlog"
	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
	"agy-auto/sandbox"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/holder"
)

// evaluation is one call on its way to a verdict.
type evaluation struct {
	*Gate
	call hook.Call
	// live is false when the evaluation must leave no trace.
	live bool
	// planOnly is set in a run that may change nothing.
	planOnly bool
	// caller is the grant of the command that has made this call of the broker, if one has.
	caller *sandbox.Grant
	// skipsCode is tools.World.SkipsCode.
	skipsCode bool
	// wrapped is the line as it came, when that was a call of `agy-auto exec`.
	wrapped string

	scope       *policy.Scope
	permissions settings.Permissions
	judge       *rules.Judge
	action      *tools.Action
	// waived are the findings of the rules that the policy switches off.
	findings, waived findings
	// answers are the model's, if it was asked.
	answers []auditlog.Answer

	offered     *jailOffer
	lastingJail *lastingJail
	pause       *holder.Pause
	// One of these is set once the call is known not to be forbidden.
	jailed    *sandbox.Grant
	exemption *Exemption
}

// examine takes the call as far as its decision.
func (ev *evaluation) examine() error {
	if err := ev.loadPolicy(); err != nil {
		return fmt.Errorf("the policy cannot be used: %w", err)
	}
	ev.unwrapSafePath()
	if err := ev.analyseAtRest(); err != nil {
		return err
	}
	ev.waiveOwnCredentials()
	if ev.action.Search != nil && ev.authority() != rules.Forbidden {
		ev.vetSearch()
	}
	if ev.authority() != rules.Forbidden {
		ev.confine()
		ev.holdToManaged()
	}
	if ev.authority() == rules.Forbidden {
		return nil
	}
	return ev.checkpoint()
}

// analyse turns the call into effects, and those into findings.
func (ev *evaluation) analyse() error {
	p, own := ev.scope.Policy, ev.lasting()
	ev.findings, ev.waived = nil, nil
	ev.scope.Temp = holder.PlaceOf(ev.scope.Where).Temp()
	ev.judge = &rules.Judge{
		Scope: ev.scope, Self: ev.Self, Env: ev.Env, ReadOnly: ev.planOnly, Jail: own.forRules(),
		Credentials: ev.nearCredentials, InertRepository: git.Inert, Conversation: ev.conversationID, InUsersTools: ev.inUsersTools,
		FirstCheckpoint: sync.OnceFunc(ev.firstCheckpoint),
	}
	var err error
	if ev.permissions, err = settings.ReadPermissions(ev.Home, ev.scope.Projects); err != nil {
		return err
	}
	ev.judge.AgyDenies = ev.permissions.Deny
	world := tools.World{
		Home: ev.Home, Projects: ev.scope.Projects, Env: own.environment(ev.Env), Readonly: p.FastAllow.Readonly,
		Conceal: ev.conceals, View: own, SkipsCode: ev.skipsCode,
		Scratch: slices.DeleteFunc(append(ev.scope.Globs.Expand(p.Workspace.Scratch), ev.scope.Artifacts, ev.scope.Temp), isEmpty),
	}
	if len(ev.call.Workspaces) > 0 {
		world.Workspace = ev.call.Workspaces[0]
	}
	var found findings
	if ev.action, found, err = ev.read(ev.call, world); err != nil {
		return err
	}
	ev.keep(found...)
	for _, variant := range tools.Variants(ev.call, ev.action, world) {
		if _, other, err := ev.read(variant, world); err != nil || slices.ContainsFunc(other, ev.unforeseen) {
			ev.add(rules.UnresolvedPath, "may start in a directory where its paths mean other files")
		}
	}
	asks, err := ev.judge.Asks(ev.permissions.Ask, ev.action.Effects)
	if err != nil {
		return err
	}
	ev.keep(asks...)
	ev.findJailsCopies()
	if ev.action.Ambiguous != "" {
		ev.add(rules.AmbiguousPath, ev.action.Ambiguous)
	}
	return nil
}

// read returns what a call does, and what the rules find in that.
func (ev *evaluation) read(call hook.Call, world tools.World) (*tools.Action, findings, error) {
	action, err := tools.Analyse(call, world)
	if err != nil {
		return nil, nil, err
	}
	action.Effects = append(action.Effects, jailHooks(action.Effects, ev.scope.Where)...)
	ev.judge.Jail.NamesTemp = action.NamesTemp()
	ev.judge.AsksNetwork = action.Form.AsksNetwork
	if g := ev.caller; g != nil {
		ev.judge.SendApproved = g.Network && slices.ContainsFunc(g.Approved, grant.Finding.Sends)
	}
	found, err := ev.judge.Findings(action.Effects)
	if err != nil {
		err = fmt.Errorf("the policy cannot be used: %w", err)
	}
	return action, found, err
}

// unforeseen reports whether the evaluation lacks a finding that another reading of its call has.
func (ev *evaluation) unforeseen(other rules.Finding) bool {
	same := func(f rules.Finding) bool { return f.Rule == other.Rule && f.Effect.Path == other.Effect.Path }
	return other.Status != rules.Waived && !slices.ContainsFunc(ev.findings, same)
}

func isEmpty(s string) bool { return s == "" }

func (ev *evaluation) loadPolicy() error {
	where := ev.Where(ev.call.Workspaces)
	where.Artifacts = ev.artifacts()
	p, err := policy.Load(where)
	if err != nil {
		return err
	}
	ev.scope = p.Scope(where)
	ev.scope.Env, ev.scope.OpensSettings = ev.Env, ev.live
	return checkSwitches(p)
}

// Where returns what a policy is loaded for, given the workspaces that agy names.
func (g *Gate) Where(workspaces []string) policy.Where {
	where := policy.Locate(g.Home, g.getenv)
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
func (ev *evaluation) artifacts() string {
	dir := ev.resolve(ev.call.Artifacts)
	if dir == "" || fspath.Within(ev.Home.GateDir(), dir) || fspath.Within(ev.Home.AppDir()+"/brain", dir) {
		return ""
	}
	return dir
}

func (g *Gate) getenv(name string) string { return rules.Getenv(g.Env, name) }

// unattended reports whether nobody is there to approve anything.
func (g *Gate) unattended() bool { return g.getenv(agy.EnvWorkerTicket) != "" }

func (ev *evaluation) dryRun() bool { return ev.scope != nil && ev.scope.Policy.Mode == policy.DryRun }

// findJailsCopies leads a file tool, which runs outside the jail, to a dependency that was downloaded inside it.
func (ev *evaluation) findJailsCopies() {
	if ev.action.Command != "" {
		return
	}
	for _, e := range ev.action.Effects {
		if _, _, inProject := ev.scope.Project(e.Path); !inProject && (e.Kind == effect.Read || e.Kind == effect.List) {
			if file, ok := ev.scope.Caches.JailsCopy(e.Path); ok {
				ev.add(rules.JailsCopy, "names a file that only commands find there. Use "+file)
			}
		}
	}
}
