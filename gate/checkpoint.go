package gate

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"agy-auto/gate/effect"
	"agy-auto/gate/rules"
	"agy-auto/internal/fspath"
	"agy-auto/sandbox"
	"agy-auto/sandbox/checkpoint"
	"agy-auto/sandbox/holder"
)

// How long the hook waits for a checkpoint. A jailed command can wait for the rest itself, and a model needs most of agy's 30 seconds.
const (
	briefWait = 2 * time.Second
	longWait  = 20 * time.Second
)

// checkpoint saves the projects before a call that may change them, as any jailed command can.
// If that cannot be done, the call needs a person, or gets read-only projects.
func (ev *evaluation) checkpoint() error {
	settings, mayChange := ev.scope.Policy.Checkpoint.Settings(), ev.mayChangeProject()
	if g := ev.jailed; g != nil {
		g.OnlyReads, g.WithoutCheckpoint = !mayChange, ev.judge.Off(rules.NoCheckpoint)
	}
	if !ev.live || !mayChange && ev.jailed == nil || settings.Off || ev.planOnly || len(ev.scope.Projects) == 0 {
		return nil
	}
	wait := longWait
	if ev.jailed != nil || ev.dryRun() || ev.hasModel() && ev.authority() == rules.Model {
		wait = briefWait
	}
	switch err := ev.Save(ev.scope.Where, ev.checkpointRequest(settings), time.Now().Add(wait), SandboxPolicy); {
	case errors.Is(err, holder.ErrSaving) && ev.jailed == nil:
		return fmt.Errorf("%w, so that this call can be undone; make the same call again", err)
	case err != nil && mayChange && !errors.Is(err, holder.ErrSaving):
		if ev.add(rules.NoCheckpoint, "could not be undone, since no checkpoint can be made: "+err.Error()); ev.jailed != nil {
			ev.jailed.WithoutCheckpoint = true
		}
	}
	return nil
}

func (ev *evaluation) checkpointRequest(settings checkpoint.Settings) checkpoint.Request {
	if ev.jailed != nil {
		req := sandbox.CheckpointFor(settings, ev.jailed, ev.offer().gaps)
		req.Rehearsal = true
		return req
	}
	req := checkpoint.Request{Settings: settings, Conversation: ev.conversationID(), Call: ev.action.Summary}
	for _, e := range ev.action.Effects {
		if e.Kind == effect.Write || e.Kind == effect.Delete {
			req.Writes = append(req.Writes, e.Path)
			req.Deletes = req.Deletes || e.Kind == effect.Delete || ev.action.Command != ""
		}
	}
	if req.History = req.Writes; ev.action.Command != "" && (ev.runsCode() || !ev.action.Form.Literal) {
		req.History = ev.scope.Projects
	}
	return req
}

// mayChangeProject errs towards yes.
func (ev *evaluation) mayChangeProject() bool {
	if ev.runsCode() || ev.action.Command != "" && !ev.action.Form.Literal {
		return true
	}
	return slices.ContainsFunc(ev.action.Effects, func(e effect.Effect) bool {
		switch e.Kind {
		case effect.Write, effect.Delete:
			overlaps := func(project string) bool { return fspath.Within(e.Path, project) || fspath.Within(project, e.Path) }
			return e.Path == "" || slices.ContainsFunc(ev.scope.Projects, overlaps)
		case effect.List, effect.Read, effect.Invoke, effect.Fetch, effect.ReadRemote, effect.UseRepository, effect.ShowVariable:
			return false
		default:
			return true
		}
	})
}
