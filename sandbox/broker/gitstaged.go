package broker

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
	"agy-auto/internal/text"
	"agy-auto/sandbox/repair"
)

// patchHook is fired by git am when it has staged a patch, and can stop the commit.
const patchHook = "pre-applypatch"

// appliesPatch reports whether the call stages what a patch says, and not what the working files hold.
func (g *gitCall) appliesPatch() bool {
	return g.args[0] == "am" && !slices.Equal(g.args[1:], []string{"--abort"}) || g.args[0] == "apply" && !g.isHookRunnerCall()
}

// stages reports whether the call puts contents in the index that need not come from a commit.
func (g *gitCall) stages() bool {
	return g.appliesPatch() || slices.Contains([]string{"add", "stage", "mv", "update-index", "apply"}, g.args[0])
}

// mayNotStage reports whether the call may not record a change to a tracked path.
func (g *gitCall) mayNotStage(name string) bool {
	return g.broker.repair.Unconfirmed(g.repo.Tree+"/"+name) || g.bypassesGuard(name)
}

// bypassesGuard reports whether a guarded path would get contents that are not those of the guarded working file.
// Once committed, they could be checked out in any of the repository's work trees.
func (g *gitCall) bypassesGuard(name string) bool {
	file, patch := g.repo.Tree+"/"+name, g.appliesPatch() || g.merges()
	if g.broker.repair.Approved(file) || !patch && g.broker.repair.Known(file) {
		return false
	}
	patch = patch || !fspath.Exists(file) // It has come and gone.
	return slices.ContainsFunc(g.plan.Repos, func(r git.Repository) bool {
		there := r.Tree + "/" + name
		paths := g.plan.Policy.Paths
		guarded := paths.Protected(there) || fspath.WithinAny(there, g.plan.Found.Guarded) || patch && paths.Guarded(there)
		return guarded && r.Common == g.repo.Common
	})
}

func guardedError(names []string) error {
	return failure{fmt.Errorf("%s may not be staged, merged or committed by a confined command. Leave it out, and propose the "+
		"change to the user, who can stage it with `git add`", text.Some(names))}
}

// checkStaged compares the index with how it was before the call. If guarded paths have changed,
// it returns an error, and the input with which git update-index puts them back.
func (g *gitCall) checkStaged(ctx context.Context) (undo string, err error) {
	now, err := g.readIndex(ctx)
	if err != nil || now.entries == g.before.entries {
		return "", err
	}
	if !g.merges() && !g.appliesPatch() {
		g.broker.repair.Sweep()
	}
	// An entry that is in both indexes is flipped twice.
	differing := map[string]bool{}
	for entry := range strings.SplitSeq(g.before.entries+now.entries, "\x00") {
		differing[entry] = !differing[entry]
	}
	var staged []version
	for entry := range strings.SplitSeq(now.entries, "\x00") {
		if head, name, ok := strings.Cut(entry, "\t"); ok && differing[entry] && g.mayNotStage(name) {
			staged = append(staged, version{name, strings.Fields(head)[1]})
		}
	}
	if g.merges() {
		staged = g.foreignVersions(ctx, staged)
	}
	var input strings.Builder
	names := map[string]bool{}
	for _, v := range staged {
		names[v.name] = true
		input.WriteString("0 " + v.blob + "\t" + v.name + "\x00") // Mode 0 removes an entry.
	}
	for entry := range strings.SplitSeq(g.before.entries, "\x00") {
		if _, name, ok := strings.Cut(entry, "\t"); ok && differing[entry] && (names[name] || g.mayNotDrop(name)) {
			names[name] = true
			input.WriteString(entry + "\x00")
		}
	}
	if len(names) == 0 {
		return "", nil
	}
	err = guardedError(slices.Sorted(maps.Keys(names)))
	if g.onlyPassesOver(names) {
		repair.Report(g.call.streams[2], "The rest is staged, but "+err.Error()+".")
		err = nil
	}
	return input.String(), err
}

// mayNotDrop reports whether a path must stay in the index. A file that is gone may leave it, but not by a patch.
func (g *gitCall) mayNotDrop(name string) bool {
	return g.appliesPatch() && g.mayNotStage(name) || !g.merges() && g.broker.repair.Unconfirmed(g.repo.Tree+"/"+name)
}

// unstageGuarded takes back what the call should not have staged, even if its caller has gone.
func (g *gitCall) unstageGuarded(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	undo, err := g.checkStaged(ctx)
	if undo == "" {
		return err
	}
	return errors.Join(err, g.updateIndex(ctx, undo))
}

// updateIndex gives git update-index the entries that take back what the call has staged.
func (g *gitCall) updateIndex(ctx context.Context, undo string) error {
	// Another git, such as an editor's, may hold the index's lock for a moment.
	const tries, wait = 20, 50 * time.Millisecond
	var failure error
	for range tries {
		if failure = g.runOwn(ctx, undo, "update-index", "-z", "--index-info"); failure == nil {
			return nil
		}
		time.Sleep(wait)
	}
	return fmt.Errorf("it is still staged; have a person look at it: %w", failure)
}

// runOwn runs a git command of the broker's own on the call's repository.
func (g *gitCall) runOwn(ctx context.Context, input string, args ...string) error {
	own := *g
	own.options, own.args, own.access = []string{"--literal-pathspecs"}, args, workTree
	cmd := own.command(own.jobEnvironment(g.broker.env), "core.hooksPath="+os.DevNull)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = g.repo.Tree, strings.NewReader(input), nil, nil
	code, err := own.changeJailed(ctx, cmd)
	if err == nil && code != 0 {
		err = fmt.Errorf("git %s exited with %d", args[0], code)
	}
	return err
}

// checkWorkingFiles stops a commit or a stash, which can take working files past the index, in
// a linked work tree. Rails are named from the project's root, so their copies there are writable.
func (g *gitCall) checkWorkingFiles(ctx context.Context) error {
	if g.repo.Dir == g.repo.Common || slices.Contains(g.plan.Grant.Where.Projects, g.repo.Tree) || !g.is("commit stash") {
		return nil
	}
	changed, err := g.ask(ctx, "ls-files", "--modified", "--others", "--exclude-standard", "-z")
	names := slices.DeleteFunc(strings.Split(changed, "\x00"), func(name string) bool { return name == "" || !g.bypassesGuard(name) })
	if len(names) > 0 {
		return guardedError(names)
	}
	return err
}
