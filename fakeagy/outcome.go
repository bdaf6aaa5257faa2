package fakeagy

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Outcome is what agy does with a call.
type Outcome string

// The outcomes. Only Runs lets a call be performed: nobody answers prompts.
const (
	Runs       Outcome = "runs"
	Blocked    Outcome = "blocked"     // the model gets a tool error and carries on
	Asks       Outcome = "asks"        // the TUI waits for a person
	SoftDenied Outcome = "soft-denied" // print mode cannot ask, and ends the run
)

// Result is the story of one call.
type Result struct {
	Call      Call      // as the model made it
	Final     Call      // after the hooks' overwrite
	Changed   []string  // the arguments that were overwritten
	Hooks     []HookRun // empty if no hook saw the call
	Decision  Decision  // the hooks' answers, merged
	Reason    string    // the reason that came with Decision
	Outcome   Outcome
	Performed bool
	ExitCode  int    // of a command; -1 if it was killed or could not start
	Output    string // the tool's result; for a command, stdout and stderr
	Error     string // why the call was refused, or why the tool failed

	step    int
	started time.Time
}

// Succeeded reports whether the call was performed and did its job.
func (r *Result) Succeeded() bool { return r.Performed && r.Error == "" && r.ExitCode == 0 }

// Decide takes a call through the hooks and agy's own check, and stops there:
// nothing is performed or recorded. An error means that agy itself could not
// run, as with unreadable settings.
func (c *Conversation) Decide(ctx context.Context, call Call) (*Result, error) {
	return c.DecideStep(ctx, call, c.reserve(2)+1)
}

// DecideStep is Decide for a call that another host has numbered.
func (c *Conversation) DecideStep(ctx context.Context, call Call, step int) (*Result, error) {
	live, err := c.host.settings()
	if err != nil {
		return nil, err
	}
	payload, err := c.payload(call, step)
	if err != nil {
		return nil, err
	}
	result := &Result{Call: call, Final: call, step: step}
	if !c.SkipHooks {
		hooks, _ := c.host.discover(live) // agy only logs a file that it drops
		result.Hooks = c.consult(ctx, hooks, call.Name, payload)
	}
	c.conclude(live, result)
	return result, ctx.Err()
}

// Weigh is Decide for a call whose hooks another host has run.
func (c *Conversation) Weigh(call Call, runs []HookRun) (*Result, error) {
	live, err := c.host.settings()
	if err != nil {
		return nil, err
	}
	result := &Result{Call: call, Final: call, Hooks: runs}
	c.conclude(live, result)
	return result, nil
}

func (c *Conversation) conclude(live settings, result *Result) {
	result.merge(c.host.Profile)
	if result.Outcome == "" {
		result.Outcome = c.host.outcome(live, result.Decision, c.review(live, result.Final))
		result.Error = refusal(result)
	}
}

// merge combines the hooks' replies, and settles the outcome if one failed.
func (r *Result) merge(profile Profile) {
	overwrite := Args{}
	for _, run := range r.Hooks {
		if run.Failure != "" {
			r.Outcome, r.Error, r.Decision, r.Reason = Blocked, run.Failure, Silent, ""
			return
		}
		if slices.Index(precedence, run.Reply.Decision) > slices.Index(precedence, r.Decision) {
			r.Decision, r.Reason = run.Reply.Decision, run.Reply.Reason
		}
		maps.Copy(overwrite, run.Reply.Overwrite)
	}
	if len(overwrite) > 0 && r.Decision != Deny && profile.since(honoursOverwrite) {
		r.Changed = slices.Sorted(maps.Keys(overwrite))
		r.Final.Args = Args{}
		maps.Copy(r.Final.Args, r.Call.Args)
		maps.Copy(r.Final.Args, overwrite)
	}
}

// outcome is agy's table of hook decision by permission mode.
func (h *Host) outcome(live settings, decision Decision, own ownCheck) Outcome {
	switch {
	case decision == Deny:
		return Blocked
	case h.SkipPermissions, live.ToolPermission == AlwaysProceed, decision == AutoApprove:
		return Runs
	case own == forbidden:
		return Blocked
	case own == granted && decision != ForceAsk:
		return Runs
	case h.Interactive:
		return Asks
	case decision == DenyUnlessPriorGrant:
		return Blocked
	}
	return SoftDenied
}

// refusal is the error that the model sees for a call that does not run.
func refusal(r *Result) string {
	switch {
	case r.Outcome == Runs:
		return ""
	case r.Outcome == Blocked && (r.Decision == Deny || r.Decision == DenyUnlessPriorGrant):
		return "tool call denied by pre-tool hook: " + r.Reason
	case r.Outcome == Blocked:
		return fmt.Sprintf("permission denied for %s by a deny rule", r.Final.Action())
	}
	return strings.TrimSpace(fmt.Sprintf("%s needs the user's approval. %s", r.Call.Name, r.Reason))
}
