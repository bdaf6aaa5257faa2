package gate

import (
	"cmp"
	"slices"
	"strings"

	"agy-auto/gate/approval"
	"agy-auto/gate/rules"
	"agy-auto/internal/activity"
	"agy-auto/internal/agy"
	"agy-auto/internal/state"
	"agy-auto/internal/text"
)

// recordActivity adds an event about the call to the record that `agy-auto review` shows.
func (ev *evaluation) recordActivity(e activity.Event) error {
	dir := ""
	if ev.action != nil {
		dir = ev.action.Dir
	}
	// A run reads its denials from its own project's record. A call that could not be judged has no scope.
	var projects []string
	if ev.getenv(agy.EnvRun) != "" {
		projects = ev.Where(nil).Projects
	}
	if project := ev.projectOf(dir); len(projects) == 0 && project != "" {
		projects = []string{project}
	} else if len(projects) == 0 {
		projects = ev.Where(ev.call.Workspaces).Projects
	}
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
	if ev.invokes(gateProgram) {
		// The agent's review must not go on to a project that holds this one.
		for _, project := range ev.scope.Projects {
			_ = activity.Begin(ev.Home, project)
		}
	}
}

func (ev *evaluation) denial(v Verdict) activity.Event {
	e := activity.Event{Kind: activity.Denied, Rule: v.Rule, Reason: v.Reason}
	if v.Layer == LayerEngine || len(ev.findings) == 0 {
		e.Detail = "could not be judged: " + v.sentences[0]
		return e
	}
	e.Subject, e.Detail = ev.findings[0].Effect.Target(), ev.describe(ev.findings[0])
	if e.Forbidden = v.Layer == rules.HardDeny; !e.Forbidden {
		e.Opens = asPolicy(ev.always())
	}
	return e
}

// asPolicy writes additions as a policy file would hold them.
func asPolicy(additions []approval.Addition) string {
	slices.SortStableFunc(additions, func(a, b approval.Addition) int {
		return cmp.Or(cmp.Compare(a.Table, b.Table), cmp.Compare(a.Key, b.Key))
	})
	var lines, values []string
	for i, a := range additions {
		if i == 0 || additions[i-1].Table != a.Table {
			lines = append(lines, "["+a.Table+"]")
		}
		values = append(values, a.Value)
		if i+1 == len(additions) || additions[i+1].Table != a.Table || additions[i+1].Key != a.Key {
			lines, values = append(lines, text.TOMLList(a.Key, values...)), nil
		}
	}
	return strings.Join(lines, "\n")
}
