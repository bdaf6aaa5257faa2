// Package gate is the engine: a call goes in, a verdict comes out.
package gate

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"agy-auto/gate/confine"
	"agy-auto/gate/effect"
	"agy-auto/gate/hook"
	"agy-auto/gate/policy"
	"agy-auto/gate/rules"
	"agy-auto/internal/agy"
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
	// Jail returns why no jail holds here, or nil if one does.
	Jail func(*policy.Scope) error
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
	return &Gate{Home: home, Self: self, Env: os.Environ(), Version: version, Jail: jailHolds}, err
}

func (g *Gate) withholds(file string) bool { return g.Withhold != nil && g.Withhold(file) }

// conceals is tools.World.Conceal.
func (t *trial) conceals(e effect.Effect) bool {
	if e.Kind == effect.UseRepository && slices.ContainsFunc(t.scope.Projects, t.withholds) {
		return true
	}
	return e.Kind == effect.Read && t.withholds(e.Path) || t.judge.Conceals(e)
}

// Verdict is what the gate makes of a call.
type Verdict struct {
	Allow bool
	// Layer names what decided: a rules.Layer, or one of the constants below.
	Layer string
	// Rule is the id of the rule that decided, if one did.
	Rule string
	// Reason is one line for the agent. A call that runs as typed has none.
	Reason string
	// Rewrite, if set, must run in the command's place.
	Rewrite string
	// DryRun marks a verdict that the policy's mode says to log and not enforce.
	DryRun bool

	Effects  []effect.Effect
	Findings []rules.Finding
}

// The layers of a verdict that are not rules.Layers.
const (
	LayerApproval        = "approval"
	LayerClassifierError = "classifier-error"
	LayerEngine          = "engine"
)

// Judge decides a call and records the verdict. Whatever goes wrong, it denies.
func (g *Gate) Judge(ctx context.Context, call hook.Call) Verdict {
	t := g.newTrial(call)
	t.live = call.Conversation != agy.ProbeConversation
	return t.record(t.decide(ctx))
}

// Explain decides a call as Judge would, but asks no model, issues no token and writes no log.
func (g *Gate) Explain(ctx context.Context, call hook.Call) Verdict {
	return g.newTrial(call).decide(ctx)
}

// decide is the layers, top to bottom. The most restrictive finding picks one.
func (t *trial) decide(ctx context.Context) (v Verdict) {
	defer func() {
		if cause := recover(); cause != nil {
			v = Broken(fmt.Errorf("internal error: %v", cause))
		}
	}()
	if err := t.examine(); err != nil {
		return t.finish(Broken(err))
	}
	switch t.layer() {
	case rules.HardDeny:
		v = t.refuse()
	case rules.Scope:
		v = t.askPerson(rules.Scope.String(), "")
	case rules.Classifier:
		v = t.askModel(ctx)
	case rules.Confine, rules.FastAllow:
		v = t.checkTask(ctx)
	}
	return t.finish(v)
}

// finish adds what every verdict of the trial shares.
func (t *trial) finish(v Verdict) Verdict {
	if t.wrapped != "" && v.Allow {
		// A gate registered twice sees its own rewrite. Anything else that
		// calls exec is the agent choosing its own jail.
		if v.Rewrite != t.wrapped {
			t.add(rules.GateControl, "calls `agy-auto exec`, which only the gate may do")
			v = t.refuse()
		}
		v.Rewrite = ""
	}
	if t.action != nil {
		v.Effects, v.Findings = t.action.Effects, t.findings
	}
	v.DryRun = t.dryRun()
	return v
}

// Refuse records and returns the verdict on a payload that could not be read.
func (g *Gate) Refuse(cause error) Verdict {
	t := &trial{Gate: g, call: hook.Call{Step: hook.NoStep}, live: true}
	_ = t.loadPolicy() // only for the size of the log
	return t.record(Broken(cause))
}

func (g *Gate) newTrial(call hook.Call) *trial {
	mode := strings.TrimSpace(g.getenv(agy.EnvWorkerMode))
	t := &trial{Gate: g, call: call, planOnly: strings.EqualFold(mode, agy.WorkerReadOnly)}
	line, _ := call.Args.Fields["CommandLine"].(string)
	if command, ok := confine.Unwrap(g.Self, line); ok && call.Tool == "run_command" {
		t.wrapped, t.call.Args = line, call.Args.With("CommandLine", command)
	}
	return t
}
