package gate

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"agy-auto/gate/agy/tools"
	"agy-auto/gate/effect"
	"agy-auto/gate/policy"
	"agy-auto/gate/rules"
	"agy-auto/internal/fspath"
	"agy-auto/sandbox"
	"agy-auto/sandbox/checkpoint"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/holder"
)

// How long the hook waits for a checkpoint. A jailed command can wait for the rest itself, and a model needs most of agy's 30 seconds.
const (
	briefWait = 2 * time.Second
	longWait  = 20 * time.Second
)

// checkpoint saves the projects before a call that may change them. If that cannot be done, the call needs a person.
// A jailed command may change whatever the analysis says, unless its jail is read-only.
func (ev *evaluation) checkpoint() error {
	mayChange := mayChangeProject(ev.action, ev.scope.Projects)
	if g := ev.jailed; g != nil {
		g.WithoutCheckpoint = ev.judge.Off(rules.NoCheckpoint)
		if !mayChange && !ev.planOnly && fitsReadOnlyJail(ev.action, ev.lasting(), g.Write) {
			g.Access = grant.OnlyReads
		}
		mayChange = !g.ReadOnly()
	}
	if !ev.makesCheckpoints() {
		return nil
	}
	if !mayChange {
		if ev.jailed != nil && awaitsOutcome(ev.scope.Where) {
			ev.trySave("") // The line then tells the agent of any work of the user's that its last file tool has removed.
		}
		return nil
	}
	wait := longWait
	if ev.jailed != nil || ev.dryRun() || ev.hasModel() && ev.authority() == rules.Model {
		wait = briefWait
	}
	switch err := ev.Save(ev.scope.Where, ev.checkpointRequest(), time.Now().Add(wait), SandboxPolicy); {
	case errors.Is(err, holder.ErrSaving) && ev.jailed == nil:
		return fmt.Errorf("%w, so that this call can be undone; make the same call again", err)
	case err != nil && !errors.Is(err, holder.ErrSaving):
		if ev.add(rules.NoCheckpoint, "could not be undone, since no checkpoint can be made: "+err.Error()); ev.jailed != nil {
			ev.jailed.WithoutCheckpoint = true
		}
	}
	return nil
}

func (ev *evaluation) makesCheckpoints() bool {
	return ev.live && !ev.planOnly && len(ev.scope.Projects) > 0 && !ev.scope.Policy.Checkpoint.Settings().Off
}

// firstCheckpoint is rules.Judge.FirstCheckpoint.
func (ev *evaluation) firstCheckpoint() {
	if ev.makesCheckpoints() {
		ev.trySave(ev.conversationID())
	}
}

// trySave makes a checkpoint that no call depends on. With no conversation, it is that of the last call that was saved.
func (ev *evaluation) trySave(conversation string) {
	req := checkpoint.Request{Settings: ev.scope.Policy.Checkpoint.Settings(), Conversation: conversation}
	_ = ev.Save(ev.scope.Where, req, time.Now().Add(briefWait), SandboxPolicy)
}

func awaitsOutcome(where policy.Where) bool {
	return slices.ContainsFunc(where.Projects, func(project string) bool { return checkpoint.AwaitsOutcome(where.Home, project) })
}

func (ev *evaluation) checkpointRequest() checkpoint.Request {
	settings := ev.scope.Policy.Checkpoint.Settings()
	if ev.jailed != nil {
		req := sandbox.CheckpointFor(settings, ev.jailed, ev.offer().gaps)
		req.Rehearsal = true
		return req
	}
	req := checkpoint.Request{Settings: settings, Conversation: ev.conversationID(), Call: ev.action.Summary}
	for _, e := range ev.action.Effects {
		if changesFile(e) {
			req.Writes = append(req.Writes, e.Path)
			req.Deletes = req.Deletes || e.Kind == effect.Delete || ev.action.Command != ""
		}
	}
	if req.History = req.Writes; ev.action.Command != "" && (ev.action.RunsCode() || ev.action.Computed()) {
		req.History = ev.scope.Projects
	}
	return req
}

func changesFile(e effect.Effect) bool { return e.Kind == effect.Write || e.Kind == effect.Delete }

// mayChangeProject errs towards yes.
func mayChangeProject(call *tools.Action, projects []string) bool {
	return call.Computed() || call.Any(func(e effect.Effect) bool {
		switch e.Kind {
		case effect.Write, effect.Delete:
			return e.Path == "" || overlapsAny(e.Path, projects)
		case effect.List, effect.Read, effect.Invoke, effect.Fetch, effect.ReadRemote, effect.UseRepository, effect.ShowVariable:
			return false
		default:
			return true
		}
	})
}

// fitsReadOnlyJail reports whether a line that leaves the projects alone would run the same if only the jail's /tmp were writable.
// What is opened for writing is the machine's, even there.
func fitsReadOnlyJail(line *tools.Action, jail *lastingJail, opened []string) bool {
	if line.Invokes(jail.scope.Policy.FastAllow.Readonly...) {
		return false // The user's own programs may keep a cache beside what they read.
	}
	return !line.Any(func(e effect.Effect) bool {
		if e.Kind == effect.Invoke {
			return asksIfWritable(e.Argv)
		}
		return e.Kind.Changes() && !policy.Device(e.Path) && (grant.Brokered(e.Program) || !jail.covers(e.Path) || fspath.WithinAny(e.Path, opened))
	})
}

func asksIfWritable(argv []string) bool {
	return slices.Contains(argv, "-writable") || slices.Contains([]string{"test", "["}, argv[0]) && slices.Contains(argv, "-w")
}
