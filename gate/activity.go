package gate

import (
	"slices"

	"agy-auto/gate/rules"
	"agy-auto/internal/activity"
	"agy-auto/internal/agy"
	"agy-auto/internal/state"
)

// recordActivity adds an event about the call to the record that `agy-auto review` shows.
func (ev *evaluation) recordActivity(e activity.Event) error {
	dir := ""
	if ev.action != nil {
		dir = ev.action.Dir
	}
	// `agy-auto run` reads denials from its own project's record. A call that could not be judged has only agy's workspaces.
	var projects []string
	if ev.getenv(agy.EnvRun) != "" {
		projects = ev.Where(nil).Projects
	}
	projects = slices.DeleteFunc(slices.Concat(projects, []string{ev.projectOf(dir)}, ev.Where(ev.call.Workspaces).Projects), isEmpty)
	if len(projects) == 0 {
		return nil
	}
	e.Conversation, e.Call, e.CallKey = ev.conversationID(), ev.summary(), state.Key(dir, ev.summary())
	return activity.Record(ev.Home, projects[0], e)
}

// noteAllowed records the little that the review needs of a call that runs. The call does not depend on it.
func (ev *evaluation) noteAllowed(v Verdict) {
	if v.Layer == LayerApproval {
		_ = ev.recordActivity(activity.Event{Kind: activity.Approved})
	}
	if ev.action.Invokes(gateProgram) {
		// Without a record of its own, the agent's `agy-auto review` would show that of an enclosing project.
		for _, project := range ev.scope.Projects {
			_ = activity.Begin(ev.Home, project)
		}
	}
}

func (ev *evaluation) deniedEvent(v Verdict) activity.Event {
	e := activity.Event{Kind: activity.Denied, Rule: v.Rule, Reason: v.Reason}
	if v.Layer == LayerEngine || len(ev.findings) == 0 {
		e.Detail = "could not be judged: " + v.sentences[0]
		return e
	}
	e.Subject, e.Detail = ev.findings[0].Effect.Target(), ev.denial().describe(ev.findings[0])
	if e.Forbidden = v.Layer == rules.HardDeny; !e.Forbidden {
		e.Opens = asPolicy(ev.denial().always())
	}
	return e
}
