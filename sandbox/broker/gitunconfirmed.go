package broker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
	"agy-auto/internal/text"
	"agy-auto/sandbox/repair"
)

// A guarded file that changed while jailed code ran stays in the work tree, but reaches no commit, stash or remote.
// Whatever the index held before a call was staged by a person, or has passed checkStaged.

// records reports whether the call can make a commit of working files.
func (g *gitCall) records() bool { return g.access != readOnly && g.is("commit stash") && !g.merges() }

// lockStaging keeps a call from taking what another has just staged, and is about to unstage, for a person's.
func (g *gitCall) lockStaging(ctx context.Context) (unlock func(), err error) {
	stages := g.stages() || g.is("reset restore") && len(g.plan.Found.Credentials) > 0
	if g.access == readOnly || !g.records() && !stages || g.is("am") { // git am has a hook of its own, and runs others.
		return func() {}, nil
	}
	const patience, wait = 30 * time.Second, 5 * time.Millisecond
	staging := &g.broker.repair.Staging
	for start := time.Now(); !staging.TryLock(); time.Sleep(wait) {
		if ctx.Err() != nil || time.Since(start) > patience {
			return nil, failure{errors.New("another call of git is still staging files")}
		}
	}
	return sync.OnceFunc(staging.Unlock), nil
}

// onlyPassesOver reports whether a call such as git add -A has met unconfirmed files that it did not ask for.
// They may be the user's, and must not hold up the agent's own work.
func (g *gitCall) onlyPassesOver(names map[string]bool) bool {
	for name := range names {
		if !g.broker.repair.Unconfirmed(g.repo.Tree + "/" + name) {
			return false
		}
	}
	return g.is("add stage") && !slices.ContainsFunc(g.operands(), func(operand string) bool {
		file, _ := fspath.Resolve(g.call.dir, operand, false)
		return g.plan.Policy.Paths.Guarded(file)
	})
}

// keptFromStash are the files that git stash -u leaves where they are.
func (g *gitCall) keptFromStash() []string {
	if !g.is("stash") || !g.records() {
		return nil
	}
	return g.broker.repair.UnconfirmedFiles()
}

func (g *gitCall) mayRecordUnconfirmed() bool {
	return g.exposed || !g.broker.repair.Quiet() || len(g.broker.repair.UnconfirmedFiles()) > 0
}

// checkRefUpdates stops git from recording a commit that takes a guarded working file past the index, as commit -a does.
func (g *gitCall) checkRefUpdates(ctx context.Context, hook *call) (err error) {
	if hook.input, err = io.ReadAll(io.LimitReader(hook.streams[0], text.MaxFile)); err != nil {
		return err
	}
	var commits []string
	for line := range strings.Lines(string(hook.input)) {
		// Each is "OLD NEW REF".
		if update := strings.Fields(line); len(update) == 3 && strings.Trim(update[1], "0") != "" && update[0] != update[1] {
			switch {
			case update[2] == "refs/stash": // Its further parents hold the index and the untracked files.
				commits = append(commits, update[1], update[1]+"^2", update[1]+"^3")
			case g.is("commit") && (update[2] == "HEAD" || strings.HasPrefix(update[2], "refs/heads/")):
				commits = append(commits, update[1])
			}
		}
	}
	if len(commits) == 0 {
		return nil
	}
	log, err := g.askDirectly(ctx, slices.Concat([]string{
		"log", "--no-walk", "--ignore-missing", "--root", "--diff-merges=first-parent", "--raw", "--no-abbrev", "--no-renames",
		"--no-relative", "--no-show-signature", "--format=", "-z",
	}, commits, []string{"--"})...)
	g.broker.repair.Sweep()
	var names []string
	for fields := strings.Split(log, "\x00"); len(fields) >= 2; fields = fields[2:] {
		// Each change is ":MODE MODE OLD NEW STATUS", then its path.
		change, name := strings.Fields(fields[0]), fields[1]
		switch {
		case len(change) != 5:
		case change[4] == "D" && g.mayNotDrop(name) && strings.Contains(g.before.entries, "\t"+name+"\x00"),
			change[4] != "D" && g.mayNotStage(name) && !strings.Contains(g.before.entries, change[3]+" 0\t"+name+"\x00"):
			names = append(names, name)
		}
	}
	if len(names) > 0 {
		return guardedError(slices.Compact(slices.Sorted(slices.Values(names))))
	}
	return err
}

// checkUnconfirmedTransfer keeps the user's keys from a remote that jailed code may have added. Where that code can
// also commit by itself, it keeps unconfirmed files from being pushed.
func (g *gitCall) checkUnconfirmedTransfer(ctx context.Context) error {
	var named, tracked []string
	operands := g.operands()
	for _, s := range g.config {
		if name, _ := s.Key.Subsection(); s.Key.Matches("remote.*.url") && slices.Contains(operands, name) {
			named = append(named, name)
		} else if s.Key.Matches("branch.*.remote branch.*.pushremote remote.pushdefault") {
			tracked = append(tracked, s.Value)
		}
	}
	all := !g.is("fetch pull push ls-remote") || slices.ContainsFunc(g.args, func(arg string) bool { return strings.HasPrefix(arg, "--al") })
	for _, s := range g.config {
		name, _ := s.Key.Subsection()
		byDefault := len(named) == 0 && (name == "origin" || len(tracked) == 0 || slices.Contains(tracked, name))
		used := all || byDefault || slices.Contains(named, name)
		if s.Key.Matches("remote.*.url") && used && g.broker.repair.UnconfirmedRemote(g.remoteSubject(s)) {
			return refusal("the remote " + name + " was added while jailed code ran. Name another, or have a person approve " +
				"`git remote set-url " + name + " URL`")
		}
	}
	if !g.is("push") || !g.exposed {
		return nil
	}
	log, err := g.ask(ctx, "log", "--ignore-missing", "--branches", "--tags", "HEAD", "--not", "--remotes", "--root", "-m",
		"--name-only", "--no-renames", "--no-show-signature", "--format=", "-z", "--")
	names := slices.DeleteFunc(strings.Split(log, "\x00"), func(name string) bool {
		return name == "" || !g.broker.repair.Unconfirmed(g.repo.Tree+"/"+name)
	})
	if len(names) > 0 {
		return failure{fmt.Errorf("%s changed while jailed code ran, and is in a commit that no remote has: leave this push to the user",
			text.Some(slices.Compact(slices.Sorted(slices.Values(names)))))}
	}
	return err
}

func (g *gitCall) remoteSubject(s git.Setting) string {
	return repair.Remote(g.repo.Common+"/config", s.Value)
}

// confirmRemote follows an admitted call that gives a remote's address.
func (g *gitCall) confirmRemote() {
	if operands := g.operands(); g.is("remote") && len(operands) == 3 && slices.Contains([]string{"add", "set-url"}, operands[0]) {
		g.broker.repair.Confirm(g.remoteSubject(git.Setting{Value: operands[2]}))
	}
}
