// Package gate is the engine: a call goes in, a verdict comes out.
package gate

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"agy-auto/gate/agy/hook"
	"agy-auto/gate/agy/tools"
	"agy-auto/gate/effect"
	"agy-auto/gate/policy"
	"agy-auto/gate/rules"
	"agy-auto/internal/agy"
	"agy-auto/sandbox/checkpoint"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/holder"
	"agy-auto/sandbox/jail"
)

// Gate judges the calls of one user's agy.
type Gate struct {
	Home agy.Home
	// Self is the gate's own executable, which confined commands are rewritten to call.
	Self string
	// Env is agy's environment, which its hooks and its commands share.
	Env []string
	// Version is agy's, if the hook was told.
	Version agy.Version
	// AutoApproves is set if the hook answers auto_approve to a call that may run, and not allow.
	AutoApproves bool
	// Jail returns what this machine's jail lacks, or why none holds.
	Jail func(*policy.Scope) (jail.Gaps, error)
	// Exposure returns why a jail that can make no exceptions would not hide the credentials in reach, or nil if there are none.
	Exposure func(*policy.Scope) error
	// Save makes a checkpoint of the projects, and waits for it at most until the deadline.
	Save func(policy.Where, checkpoint.Request, time.Time, grant.Loader) error
	// Withhold, if set, names further files that must not be looked into.
	Withhold func(file string) bool
}

// New returns the gate of this process.
func New(version agy.Version) (*Gate, error) {
	home, err := agy.FindHome()
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	return &Gate{
		Home: home, Self: self, Env: os.Environ(), Version: version, AutoApproves: true,
		Jail: usableJail, Exposure: exposure, Save: holder.Save,
	}, err
}

func (g *Gate) withholds(file string) bool { return g.Withhold != nil && g.Withhold(file) }

// conceals is tools.World.Conceal.
func (ev *evaluation) conceals(e effect.Effect) bool {
	if e.Kind == effect.UseRepository && slices.ContainsFunc(ev.scope.Projects, ev.withholds) {
		return true
	}
	return e.Kind == effect.Read && ev.withholds(e.Path) || ev.judge.Conceals(e)
}

// Judge decides a call and records the verdict. Whatever goes wrong, it denies.
func (g *Gate) Judge(ctx context.Context, call hook.Call) Verdict {
	ev := g.newEvaluation(call)
	ev.live = call.Conversation != agy.ProbeConversation
	return ev.record(ev.resumeJail(ev.decide(ctx)))
}

// Explain decides a call as Judge would, but asks no model, issues no token and writes no log.
func (g *Gate) Explain(ctx context.Context, call hook.Call) Verdict {
	return g.newEvaluation(call).decide(ctx)
}

// decide works out the decision, and asks whoever must agree.
func (ev *evaluation) decide(ctx context.Context) (v Verdict) {
	defer func() {
		if cause := recover(); cause != nil {
			v = Broken(fmt.Errorf("internal error: %v", cause))
		}
	}()
	if err := ev.examine(); err != nil {
		return ev.finish(Broken(err))
	}
	switch ev.authority() {
	case rules.Forbidden:
		v = ev.denial().refuse()
	case rules.Person:
		v = ev.askPerson(rules.Scope, "")
	case rules.Model:
		v = ev.askModel(ctx)
	case rules.Nobody:
		v = ev.checkTask(ctx)
	}
	return ev.finish(v)
}

// finish adds what every verdict of the evaluation shares.
func (ev *evaluation) finish(v Verdict) Verdict {
	if ev.wrapped != "" && v.Allow {
		// A gate registered twice sees its own rewrite. Anything else that
		// calls exec is the agent choosing its own jail.
		if v.Rewrite != ev.wrapped {
			ev.add(rules.GateControl, "calls `agy-auto exec`, which only the gate may do")
			v = ev.denial().refuse()
		}
		v.Rewrite = ""
	}
	if v.Layer != LayerEngine {
		v.Decision = ev.decision()
	}
	if ev.action != nil {
		v.Effects = ev.action.Effects
	}
	v.DryRun = ev.dryRun()
	return v
}

// Refuse records and returns the verdict on a payload that could not be read.
func (g *Gate) Refuse(cause error) Verdict {
	ev := &evaluation{Gate: g, call: hook.Call{Step: hook.NoStep}, live: true}
	_ = ev.loadPolicy() // only for the size of the log
	return ev.record(Broken(cause))
}

func (g *Gate) newEvaluation(call hook.Call) *evaluation {
	mode := strings.TrimSpace(g.getenv(agy.EnvWorkerMode))
	ev := &evaluation{Gate: g, call: call, planOnly: strings.EqualFold(mode, agy.WorkerReadOnly)}
	line := tools.Line(call)
	if command, ok := grant.Unwrap(g.Self, grant.Lengthen(g.Self, g.Home, line)); ok {
		ev.wrapped, ev.call = line, tools.WithLine(call, command)
	}
	return ev
}
