package gate

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"agy-auto/gate/agy/hook"
	"agy-auto/gate/agy/tools"
	"agy-auto/gate/audit"
	"agy-auto/gate/policy"
	"agy-auto/internal/fspath"
)

// record logs a verdict, and tells an agent that keeps running into one wall to stop.
func (ev *evaluation) record(v Verdict) Verdict {
	settings, journal := policy.Default(), ""
	if ev.scope != nil {
		settings, journal = ev.scope.Policy, ev.scope.AuditDir()
	}
	if ev.live && v.Allow {
		ev.noteAllowed(v)
	}
	if ev.live && v.Allow && v.Layer == LayerApproval {
		// Asking was the right thing to do, so it does not count against the next request of this kind.
		audit.NewTally(ev.Home.StateDir(), ev.call.Conversation, ev.deniedSubject(v.Rule)).Reset()
	}
	if !ev.live || v.Allow && journal == "" {
		return v
	}
	entry := ev.entry(v)
	// A denial stands whether or not it could be counted and logged.
	count, seen, _ := audit.NewTally(ev.Home.StateDir(), ev.call.Conversation, ev.subject(v)).Add(ev.identity())
	var err error
	if !seen && journal != "" {
		err = audit.Full(journal, settings.Audit.MaxMB).Append(entry)
	}
	if v.Allow {
		if err != nil {
			v = ev.finish(Broken(fmt.Errorf("the audit log that the policy asks for cannot be written: %w", err)))
		}
		return v
	}
	if !seen {
		err = errors.Join(err, audit.Roll(audit.RollingFile(ev.Home), settings.Audit.LogLines, entry))
	}
	if !seen && !v.DryRun {
		err = errors.Join(err, ev.recordActivity(ev.denial(v)))
	}
	if err != nil {
		v = v.saying("This denial could not be logged.")
	}
	if count >= settings.Escalation.Threshold {
		next := "ask the user how to go on"
		if ev.unattended() {
			next = "go on with the rest of the task"
		}
		v = v.saying(fmt.Sprintf("This has now been denied %d times: stop trying, and %s.", count, next))
	}
	return v
}

// subject names what was denied by its effect, so that respelling a command does not start a new count.
func (ev *evaluation) subject(v Verdict) string {
	switch {
	case v.Allow:
		return "allowed " + strconv.Itoa(ev.call.Step/100) // bounded, and only for telling a call seen twice
	case len(ev.findings) == 0:
		return v.Reason
	}
	return ev.deniedSubject(v.Rule)
}

func (ev *evaluation) deniedSubject(rule string) string {
	e := ev.findings[0].Effect
	return rule + " " + cmp.Or(e.Target(), e.Detail, strings.Join(e.Argv[:min(1, len(e.Argv))], ""), ev.summary())
}

// identity is the same for both sightings of a call by a gate that is registered twice.
func (ev *evaluation) identity() string {
	if ev.call.Step == hook.NoStep {
		return ""
	}
	return fmt.Sprint(ev.call.Step, " ", ev.call.ID, " ", ev.call.Tool, " ", ev.summary())
}

func (ev *evaluation) summary() string {
	if ev.action != nil {
		return ev.action.Summary
	}
	return tools.Line(ev.call)
}

func (ev *evaluation) entry(v Verdict) audit.Entry {
	entry := audit.Entry{
		Time: time.Now().UTC(), Outcome: audit.Denied, Layer: string(v.Layer), Rule: v.Rule, Reason: v.Reason,
		Tool: ev.call.Tool, Call: ev.summary(), Conversation: ev.call.Conversation, Decision: v.Decision.Record(),
	}
	if v.Allow {
		entry.Outcome = audit.Allowed
	} else if v.DryRun {
		entry.Outcome = audit.WouldDeny
	}
	if ev.action != nil {
		entry.Dir = ev.action.Dir
	}
	entry.Project = ev.projectOf(entry.Dir)
	for _, e := range v.Effects[:min(len(v.Effects), audit.MaxEffects)] {
		entry.Effects = append(entry.Effects, e.String())
	}
	return entry
}

// projectOf picks among the workspaces the one that holds the deciding path, or else dir, or else the first.
func (ev *evaluation) projectOf(dir string) string {
	if ev.scope == nil || len(ev.scope.Projects) == 0 {
		return ""
	}
	paths := []string{dir}
	if len(ev.findings) > 0 {
		paths = []string{ev.findings[0].Effect.Path, dir}
	}
	for _, path := range paths {
		for _, project := range ev.scope.Projects {
			if fspath.Within(path, project) {
				return project
			}
		}
	}
	return ev.scope.Projects[0]
}
