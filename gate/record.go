package gate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"agy-auto/gate/agy/hook"
	"agy-auto/gate/agy/tools"
	"agy-auto/gate/audit"
	"agy-auto/gate/policy"
	"agy-auto/gate/rules"
	"agy-auto/internal/auditlog"
	"agy-auto/internal/fspath"
	"agy-auto/internal/managed"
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
		err = appendAudit(ev.scope, ev.inFull(entry, v))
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
		err = errors.Join(err, ev.recordActivity(ev.deniedEvent(v)))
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

func (ev *evaluation) entry(v Verdict) auditlog.Entry {
	entry := auditlog.Entry{
		Time: time.Now().UTC(), Outcome: auditlog.Denied, Layer: string(v.Layer), Rule: v.Rule, Reason: v.Reason,
		Tool: ev.call.Tool, Call: ev.summary(), Conversation: ev.call.Conversation, Decision: v.Decision.Record(),
	}
	if v.Allow {
		entry.Outcome = auditlog.Allowed
	} else if v.DryRun {
		entry.Outcome = auditlog.WouldDeny
	}
	if ev.action != nil {
		entry.Dir = ev.action.Dir
	}
	entry.Project = ev.projectOf(entry.Dir)
	for _, e := range v.Effects[:min(len(v.Effects), auditlog.MaxItems)] {
		entry.Effects = append(entry.Effects, e.String())
	}
	return entry
}

// inFull adds what only the audit log keeps.
func (ev *evaluation) inFull(entry auditlog.Entry, v Verdict) auditlog.Entry {
	entry.Call, entry.Args = tools.Logged(ev.call, ev.action)
	if entry.Call != ev.summary() && len(ev.findings) > 0 {
		entry.Reason = "It " + ev.denial().describe(ev.findings[0]) + "." // The agent's own quotes the call, contents and all.
	}
	entry.Answers = ev.answers
	entry.OtherProjects = slices.DeleteFunc(slices.Clone(ev.scope.Projects), func(p string) bool { return p == entry.Project })
	if v.Layer == LayerEngine || v.Allow && v.Layer != LayerApproval {
		return entry
	}
	held, openable := ev.findings.held(), v.Layer != rules.HardDeny && ev.denial().quotable()
	for _, f := range held[:min(len(held), auditlog.MaxItems)] {
		if v.Layer == rules.HardDeny && f.Authority() != rules.Forbidden {
			break
		}
		stop := auditlog.Stop{Cause: f.Rule.ID, Subject: f.Effect.Target()}
		if openable {
			if addition, narrow := ev.denial().ruleFor(f); narrow {
				stop.Opens = auditlog.Opening{Key: addition.Table + "." + addition.Key, Value: addition.Value}
			}
		}
		if !slices.Contains(entry.Stops, stop) {
			entry.Stops = append(entry.Stops, stop)
		}
	}
	return entry
}

// appendAudit adds an entry to the log in [audit] dir, with who wrote it.
func appendAudit(scope *policy.Scope, entry auditlog.Entry) error {
	entry.Source = auditlog.Here(scope.Home, scope.Policy.Digest())
	err := auditlog.In(scope.AuditDir(), scope.Policy.Audit.MaxMB).Append(entry)
	if scope.Policy.AccountHome != "" && managed.RefusedByJail(err) {
		// The suite's jail may be unable to hide the machine's policy, and keeps its made-up calls out of the team's log.
		return auditlog.In(scope.Home.GateDir()+"/audit", scope.Policy.Audit.MaxMB).Append(entry)
	}
	return err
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
