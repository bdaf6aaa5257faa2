package gate

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"agy-auto/gate/agy/hook"
	"agy-auto/gate/audit"
	"agy-auto/gate/policy"
	"agy-auto/internal/agy"
	"agy-auto/internal/fspath"
)

// record logs a verdict, and tells an agent that keeps running into one wall to stop.
func (t *trial) record(v Verdict) Verdict {
	settings, journal := policy.Default(), ""
	if t.scope != nil {
		settings, journal = t.scope.Policy, t.scope.AuditDir()
	}
	if !t.live || v.Allow && journal == "" {
		return v
	}
	entry := t.entry(v)
	// A denial stands whether or not it could be counted and logged.
	count, seen, _ := audit.NewTally(t.Home.StateDir(), t.call.Conversation, t.subject(v)).Add(t.identity())
	var err error
	if !seen && journal != "" {
		err = audit.Full(journal, settings.Audit.MaxMB).Append(entry)
	}
	if v.Allow {
		if err != nil {
			v = t.finish(Broken(fmt.Errorf("the audit log that the policy asks for cannot be written: %w", err)))
		}
		return v
	}
	if !seen {
		err = errors.Join(err, audit.Roll(audit.RollingFile(t.Home), settings.Audit.LogLines, entry))
	}
	if run := t.getenv(agy.EnvRun); !seen && run != "" && !v.DryRun {
		err = errors.Join(err, audit.Run(t.Home.StateDir(), run).Append(entry))
	}
	if err != nil {
		v = v.adding("This denial could not be logged.")
	}
	if count >= settings.Escalation.Threshold {
		next := "ask the user how to go on"
		if t.unattended() {
			next = "go on with the rest of the task"
		}
		v = v.adding(fmt.Sprintf("This has now been denied %d times: stop trying, and %s.", count, next))
	}
	return v
}

// adding puts a sentence at the end of the reason, before the rule's name.
func (v Verdict) adding(sentence string) Verdict {
	ending := " (rule " + v.Rule + ")"
	body, named := strings.CutSuffix(v.Reason, ending)
	if v.Reason = body + " " + sentence; named {
		v.Reason += ending
	}
	return v
}

// subject names what was denied by its effect, so that respelling a command does not start a new count.
func (t *trial) subject(v Verdict) string {
	switch {
	case v.Allow:
		return "allowed " + strconv.Itoa(t.call.Step/100) // bounded, and only for telling a call seen twice
	case len(t.findings) == 0:
		return v.Reason
	case t.findings[0].Effect.Path != "":
		return v.Rule + " " + t.findings[0].Effect.Path
	}
	return v.Rule + " " + t.findings[0].What
}

// identity is the same for both sightings of a call by a gate that is registered twice.
func (t *trial) identity() string {
	if t.call.Step == hook.NoStep {
		return ""
	}
	return fmt.Sprint(t.call.Step, " ", t.call.ID, " ", t.call.Tool, " ", t.summary())
}

func (t *trial) summary() string {
	if t.action != nil {
		return t.action.Summary
	}
	command, _ := t.call.Args.Fields["CommandLine"].(string)
	return command
}

func (t *trial) entry(v Verdict) audit.Entry {
	entry := audit.Entry{
		Time: time.Now().UTC(), Outcome: audit.Denied, Layer: v.Layer, Rule: v.Rule, Reason: v.Reason,
		Tool: t.call.Tool, Call: t.summary(), Conversation: t.call.Conversation,
	}
	if v.Allow {
		entry.Outcome = audit.Allowed
	} else if v.DryRun {
		entry.Outcome = audit.WouldDeny
	}
	if t.action != nil {
		entry.Dir = t.action.Dir
	}
	entry.Project = t.projectOf(entry.Dir)
	for _, e := range v.Effects[:min(len(v.Effects), audit.MaxEffects)] {
		entry.Effects = append(entry.Effects, e.String())
	}
	return entry
}

// projectOf picks among the workspaces the one that holds the deciding path, or else dir, or else the first.
func (t *trial) projectOf(dir string) string {
	if t.scope == nil || len(t.scope.Projects) == 0 {
		return ""
	}
	paths := []string{dir}
	if len(t.findings) > 0 {
		paths = []string{t.findings[0].Effect.Path, dir}
	}
	for _, path := range paths {
		for _, project := range t.scope.Projects {
			if fspath.Within(path, project) {
				return project
			}
		}
	}
	return t.scope.Projects[0]
}
