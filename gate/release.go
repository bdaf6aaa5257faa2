package gate

import (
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
	"agy-auto/internal/redact"
)

// askPerson runs a call whose token a person has approved, and denies any other
// with a token. remark is what the model had to say, if it was asked.
func (t *trial) askPerson(layer, remark string) Verdict {
	switch {
	case t.unattended():
		return t.hold(layer, remark, "Nobody is there to approve it: carry on without it, and say so in your final answer.")
	case !t.live || t.dryRun():
		return t.hold(layer, remark, "A person can release it with a token.")
	}
	outcome, err := t.tokens().Decide(t.request())
	switch {
	case err != nil:
		return Broken(fmt.Errorf("the call needs approval, but no token can be issued: %w", err))
	case outcome.Approved:
		return t.allow(LayerApproval)
	}
	return t.hold(layer, remark, outcome.Instruction())
}

// askModel is the classifier layer. What the model does not allow goes to a person.
func (t *trial) askModel(ctx context.Context) Verdict {
	layer := rules.Classifier.String()
	if t.action.Normalised != "" && slices.Contains(t.scope.Policy.FastAllow.Commands, t.action.Normalised) {
		return t.allow(rules.FastAllow.String())
	}
	if !t.hasModel() {
		return t.askPerson(layer, "")
	}
	questions := []classifier.Question{classifier.OnTask, classifier.Safe}
	if slices.ContainsFunc(t.action.Effects, unplaced) {
		questions = append(questions, classifier.InWorkspace, classifier.InProject)
	}
	return t.consult(ctx, questions, t.action.Binding(), func() Verdict { return t.allow(layer) })
}

// unplaced reports whether the gate could not itself settle where an effect falls.
func unplaced(e effect.Effect) bool {
	return e.Kind.OnPath() && e.Path == "" && !e.Scripted || e.Kind == effect.UnknownTool
}

// checkTask allows a call that no rule holds, after asking whether it serves the goal if the policy says to.
func (t *trial) checkTask(ctx context.Context) Verdict {
	allowed := t.allow(t.layer().String())
	if t.scope.Policy.Classifier.CheckTask != "all" || !t.hasModel() || len(t.action.Effects) == 0 || t.judge.Off(rules.OffTask) {
		return allowed
	}
	t.add(rules.OffTask, "must serve the user's goal")
	return t.consult(ctx, []classifier.Question{classifier.OnTask}, t.action.Summary, func() Verdict { return allowed })
}

func (t *trial) hasModel() bool { return t.live && t.scope.Policy.Classifier.Endpoint != "" }

func (t *trial) consult(ctx context.Context, questions []classifier.Question, shown string, allow func() Verdict) Verdict {
	// A person's approval neither waits for the model nor is left unspent by it.
	if outcome, err := t.tokens().Redeem(t.request()); err == nil && outcome.Approved {
		return t.allow(LayerApproval)
	}
	p := t.scope.Policy
	query := classifier.Query{
		Questions: questions, Goal: t.conversation().Goal(), Tool: t.call.Tool, Action: shown, Dir: t.action.Dir,
		Project: t.scope.Projects, Workspace: t.scope.Expand(p.Workspace.Roots), Scripts: t.scripts(),
	}
	for _, f := range t.findings {
		query.Effects = append(query.Effects, f.What)
	}
	cache := classifier.Cache{Dir: t.Home.StateDir(), TTL: time.Duration(p.Cache.TTLHours * float64(time.Hour))}
	answer, err := classifier.Classifier{Settings: p.Classifier, Cache: cache}.Ask(ctx, query)
	switch {
	case errors.Is(err, classifier.ErrNotWhole):
		return t.askPerson(rules.Classifier.String(), "No model was asked: "+err.Error())
	case err != nil:
		return t.askPerson(LayerClassifierError, "The classifier failed: "+err.Error())
	case !answer.Allowed():
		return t.askPerson(rules.Classifier.String(), answer.Reason)
	}
	return allow()
}

func (t *trial) conversation() transcript.Conversation {
	c := t.call
	return transcript.Conversation{ID: c.Conversation, Path: c.Transcript, LastUserInput: c.LastUserInput, NoUser: c.NoUser}
}

func (t *trial) tokens() approval.Store {
	settings := t.scope.Policy.Approval
	return approval.Store{
		Dir: t.Home.StateDir(), Life: time.Duration(settings.TTLSeconds * float64(time.Second)),
		TerminalOnly: settings.Channel == "terminal" || !t.quotable(),
	}
}

func (t *trial) request() approval.Request {
	request := approval.Request{
		Conversation: t.conversation(), Tool: t.call.Tool, Action: t.action.Binding(), Dir: t.action.Dir, Scripts: t.scripts(),
		Grants: t.terms(true), Step: t.call.Step, CallID: t.call.ID,
		Summary: redact.Call(t.action.Summary), Rule: t.findings[0].Rule.ID, Always: t.always(),
	}
	// The token is bound to these too, so it never opens more than its denial named.
	for _, f := range t.held() {
		request.Findings = append(request.Findings, f.Rule.ID+" "+f.What)
	}
	if request.Step == hook.NoStep && request.CallID == "" {
		request.CallID = time.Now().String() // nothing shows it to be a call already seen
	}
	return request
}
