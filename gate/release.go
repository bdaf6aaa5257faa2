package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"agy-auto/gate/agy/hook"
	"agy-auto/gate/agy/transcript"
	"agy-auto/gate/approval"
	"agy-auto/gate/classifier"
	"agy-auto/gate/effect"
	"agy-auto/gate/rules"
	"agy-auto/internal/agy"
	"agy-auto/internal/redact"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/holder"
)

// allow lets the call run, in its jail if it has one.
func (ev *evaluation) allow(layer rules.Layer) Verdict {
	v := Verdict{Allow: true, Layer: layer}
	if len(ev.findings) > 0 && (layer != rules.FastAllow || ev.findings.needJail()) {
		v.Rule = ev.findings[0].Rule.ID
	}
	if layer == LayerApproval {
		if err := holder.EndContenders(ev.Home, ev.findings.held().changedPaths()); err != nil {
			return Broken(fmt.Errorf("what runs in the jail could share in the approved change, and cannot be ended: %w", err))
		}
		if ev.jailed != nil {
			ev.jailed.Changes = ev.findings.held().changedPaths()
		}
	}
	switch {
	case ev.jailed != nil:
		if err := ev.saveToolSettings(); err != nil {
			return Broken(fmt.Errorf("the package tools' settings cannot be saved for the jail: %w", err))
		}
		var store func() error
		if v.Rewrite, store = grant.Shorten(ev.Self, ev.Home, grant.Rewrite(ev.Self, *ev.jailed, ev.action.Command)); ev.live {
			if err := store(); err != nil {
				return Broken(fmt.Errorf("the command is too long for a shell's argument, and cannot be stored: %w", err))
			}
		}
		return v.saying("runs in the jail")
	case ev.exemption != NotACommand:
		if slices.Contains([]*Exemption{GateCommand, MachineProcesses, NotGrantable}, ev.exemption) {
			v.Rewrite = ev.jailReach().withSafePath(ev.action.Command)
		}
		return v.saying("runs with no jail [" + ev.exemption.ID + "]: " + ev.exemption.About)
	}
	return v
}

// askPerson runs a call whose token a person has approved, and denies any other
// with a token. remark is what the model had to say, if it was asked.
func (ev *evaluation) askPerson(layer rules.Layer, remark string) Verdict {
	switch {
	case ev.unattended():
		return ev.denial().hold(layer, remark, "Nobody is there to approve it: carry on without it, and say so in your final answer.")
	case !ev.live || ev.dryRun():
		return ev.denial().hold(layer, remark, "A person can release it with a token.")
	}
	outcome, err := ev.tokens().Decide(ev.request())
	switch {
	case err != nil:
		return Broken(fmt.Errorf("the call needs approval, but no token can be issued: %w", err))
	case outcome.Approved:
		return ev.allow(LayerApproval)
	}
	if holder.Contended(ev.Home, ev.findings.held().changedPaths()) {
		const ends = "Tell the user that approving this ends what earlier commands left running, which could otherwise write there too. "
		return ev.denial().hold(layer, remark, ends+outcome.Instruction())
	}
	return ev.denial().hold(layer, remark, outcome.Instruction())
}

// askModel is the classifier layer. What the model does not allow goes to a person.
func (ev *evaluation) askModel(ctx context.Context) Verdict {
	const layer = rules.Classifier
	if !ev.hasModel() {
		return ev.askPerson(layer, "")
	}
	questions := []classifier.Question{classifier.OnTask, classifier.Safe}
	if ev.action.Any(unplaced) {
		questions = append(questions, classifier.InWorkspace, classifier.InProject)
	}
	return ev.consult(ctx, questions, ev.action.Binding(), func() Verdict { return ev.allow(layer) })
}

// unplaced reports whether the gate could not itself settle where an effect falls.
func unplaced(e effect.Effect) bool {
	return e.Kind.OnPath() && e.Path == "" && !e.Scripted || e.Kind == effect.UnknownTool
}

// checkTask allows a call that no rule holds, after asking whether it serves the goal if the policy says to.
func (ev *evaluation) checkTask(ctx context.Context) Verdict {
	if ev.listed() {
		return ev.allow(rules.FastAllow)
	}
	layer := rules.FastAllow
	if ev.findings.needJail() {
		layer = rules.Confine
	}
	allowed := ev.allow(layer)
	if ev.scope.Policy.Classifier.CheckTask != "all" || !ev.hasModel() || len(ev.action.Effects) == 0 || ev.judge.Off(rules.OffTask) {
		return allowed
	}
	ev.add(rules.OffTask, "must serve the user's goal")
	return ev.consult(ctx, []classifier.Question{classifier.OnTask}, ev.action.Summary, func() Verdict { return allowed })
}

func (ev *evaluation) hasModel() bool { return ev.live && ev.scope.Policy.Classifier.Endpoint != "" }

func (ev *evaluation) consult(ctx context.Context, questions []classifier.Question, shown string, allow func() Verdict) Verdict {
	// A token that a person has approved is redeemed first, so that it neither waits for the model nor stays valid after the call.
	if outcome, err := ev.tokens().Redeem(ev.request()); err == nil && outcome.Approved {
		return ev.allow(LayerApproval)
	}
	p := ev.scope.Policy
	query := classifier.Query{
		Questions: questions, Goal: ev.conversation().Goal(), Tool: ev.call.Tool, Action: shown, Dir: ev.action.Dir,
		Project: ev.scope.Projects, Workspace: ev.scope.Globs.Expand(p.Workspace.Roots), Scripts: scripts(ev.action, ev.lasting()),
	}
	for _, f := range ev.findings {
		if f.Status != rules.Contained {
			query.Effects = append(query.Effects, f.Message)
		}
	}
	cache := classifier.Cache{Dir: ev.Home.StateDir(), TTL: time.Duration(p.Cache.TTLHours * float64(time.Hour))}
	answer, err := classifier.Classifier{Settings: p.Classifier, Cache: cache}.Ask(ctx, query)
	ev.answers = answer.Answers
	switch {
	case errors.Is(err, classifier.ErrNotWhole):
		return ev.askPerson(rules.Classifier, "No model was asked: "+err.Error())
	case err != nil:
		return ev.askPerson(LayerClassifierError, "The classifier failed: "+err.Error())
	case !answer.Allowed():
		return ev.askPerson(rules.Classifier, answer.Reason)
	}
	return allow()
}

func (ev *evaluation) conversation() transcript.Conversation {
	c := ev.call
	return transcript.Conversation{ID: c.Conversation, Path: c.Transcript, LastUserInput: c.LastUserInput, NoUser: c.NoUser}
}

// conversationID is the conversation under which the call is kept for undo and review. A subagent's work counts as its parent's.
func (ev *evaluation) conversationID() string {
	if ev.caller != nil && ev.caller.Conversation != "" {
		return ev.caller.Conversation
	}
	return cmp.Or(ev.getenv(agy.EnvRun), ev.conversation().Root())
}

func (ev *evaluation) tokens() approval.Store {
	settings := ev.scope.Policy.Approval
	return approval.Store{
		Dir: ev.Home.StateDir(), Life: time.Duration(settings.TTLSeconds * float64(time.Second)),
		TerminalOnly: settings.Channel == "terminal" || !ev.denial().quotable(),
	}
}

func (ev *evaluation) request() approval.Request {
	request := approval.Request{
		Conversation: ev.conversation(), Tool: ev.call.Tool, Action: ev.action.Binding(), Dir: ev.action.Dir, Scripts: scripts(ev.action, ev.lasting()),
		Terms: ev.denial().terms(true), Step: ev.call.Step, CallID: ev.call.ID,
		Summary: redact.Call(ev.action.Summary), Rule: ev.findings[0].Rule.ID, Always: ev.denial().always(),
	}
	// The token is bound to the decision, so it never opens more than its denial named.
	for _, f := range ev.findings.held() {
		e := f.Effect
		request.Findings = append(request.Findings, approval.Finding{
			Rule: f.Rule.ID, Kind: e.Kind, Extent: e.Extent, Target: cmp.Or(f.Outside, e.Target()),
		})
	}
	if request.Grant = ev.jailed; ev.exemption != nil {
		request.Exemption = ev.exemption.ID
	}
	if request.Step == hook.NoStep && request.CallID == "" {
		request.CallID = time.Now().String() // nothing shows it to be a call already seen
	}
	return request
}
