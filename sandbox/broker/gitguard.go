package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"agy-auto/internal/agy"
	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
	"agy-auto/internal/text"
	"agy-auto/sandbox/guard"
	"agy-auto/sandbox/repair"
)

// indexGuard keeps two kinds of file out of the index, and so out of commits and stashes. Whatever the index held
// before a call was staged by a person, or has passed this guard.
//
// A guarded file that changed while jailed code ran stays in the work tree only.
//
// An untracked credential stays untracked. git's jail shows it as empty, so its entry would be a false copy. And once
// it is tracked, as from an old commit, the next call would put the real file where jailed code reads it.
type indexGuard struct {
	g *gitCall
	// untracked names those credentials.
	untracked []string
	// checksRefs says that each commit is looked at before it is recorded.
	checksRefs bool
	// files holds the guarded working files as a merge or a patch found them.
	files   guard.Tree
	history pathHistory
}

func newIndexGuard(g *gitCall) indexGuard {
	r := g.broker.repair
	return indexGuard{
		g: g, history: pathHistory{g: g, stashes: g.repo.Stashes()},
		checksRefs: g.records() && (g.exposed || !r.Quiet() || len(r.UnconfirmedFiles()) > 0),
		// A missing one is left out: an earlier checkout of the line has removed it, and the next may bring it back.
		untracked: slices.DeleteFunc(g.credentialNames(), func(name string) bool {
			file := g.repo.Tree + "/" + name
			return slices.Contains(g.before.credentials, file) || !fspath.Exists(file)
		}),
	}
}

// ignored are the files that git is told to pass over.
func (ig *indexGuard) ignored() []string {
	g := ig.g
	files := slices.Clone(g.plan.Found.Credentials)
	if g.args.is("stash") && g.records() { // git stash -u would remove them.
		files = append(files, g.broker.repair.UnconfirmedFiles()...)
	}
	if g.args.writesWorkTree() { // agy's hooks stay in place on a branch that lacks them, and must not block the way back.
		for _, dir := range g.plan.AgyDirs(g.repo.Tree) {
			for _, name := range agy.Extensions {
				if fspath.Lexists(dir + "/" + name) {
					files = append(files, dir+"/"+name)
				}
			}
		}
	}
	return slices.DeleteFunc(files, func(file string) bool { return slices.Contains(g.before.credentials, file) })
}

// begin comes before git starts.
func (ig *indexGuard) begin(ctx context.Context) (err error) {
	g := ig.g
	if g.args.is("stash") && g.records() && g.args.hasOption("a", "--all") && len(ig.untracked) > 0 {
		return failure("--all would stash a false copy of " + text.Some(ig.untracked) + ", which the jail masks. Use -u")
	}
	if g.args.merges() || g.appliesPatch() {
		ig.files, err = ig.guardedFiles()
	}
	return cmp.Or(ig.checkWorkingFiles(ctx), err)
}

// end takes back what the call should not have staged or merged.
func (ig *indexGuard) end(ctx context.Context) (err error) {
	if g := ig.g; g.args.merges() || g.appliesPatch() {
		err = ig.revertMerged(ctx)
	} else if g.stages() {
		err = ig.unstageGuarded(ctx)
	}
	return errors.Join(err, ig.unstageCredentials(ctx))
}

func (ig *indexGuard) unconfirmed(name string) bool {
	return ig.g.broker.repair.Unconfirmed(ig.g.repo.Tree + "/" + name)
}

// mayNotStage reports whether the call may not record a change to a tracked path.
func (ig *indexGuard) mayNotStage(name string) bool {
	return ig.unconfirmed(name) || ig.bypassesGuard(name)
}

// mayNotDrop reports whether a path must stay in the index. A file that is gone may leave it, but not by a patch.
func (ig *indexGuard) mayNotDrop(name string) bool {
	if ig.g.appliesPatch() {
		return ig.mayNotStage(name)
	}
	return !ig.g.args.merges() && ig.unconfirmed(name)
}

// bypassesGuard reports whether a guarded path would get contents that are not those of the guarded working file.
// Once committed, they could be checked out in any of the repository's work trees.
func (ig *indexGuard) bypassesGuard(name string) bool {
	g := ig.g
	file, fromPatch := g.repo.Tree+"/"+name, g.appliesPatch() || g.args.merges()
	if g.broker.repair.Approved(file) || !fromPatch && g.broker.repair.Known(file) {
		return false
	}
	mayBeNew := fromPatch || !fspath.Exists(file) // Then no scan need have found it.
	return slices.ContainsFunc(g.plan.Repos, func(r git.Repository) bool {
		there, paths := r.Tree+"/"+name, g.plan.Policy.Paths
		guarded := paths.Protected(there) || fspath.WithinAny(there, g.plan.Found.Guarded)
		return r.Common == g.repo.Common && (guarded || mayBeNew && paths.Guarded(there))
	})
}

// redirectsGit reports whether an entry is a link that would lead the user's git to other hooks or included files.
func (ig *indexGuard) redirectsGit(e git.Entry) bool {
	g := ig.g
	if file := g.repo.Tree + "/" + e.Name; e.Mode != git.LinkMode || g.broker.repair.Approved(file) {
		return false
	}
	return slices.ContainsFunc(g.plan.Repos, func(r git.Repository) bool {
		return r.Common == g.repo.Common && g.plan.LeadsToGitFile(r.Tree+"/"+e.Name)
	})
}

// guardedError is nil if there are no names.
func guardedError(names []string) error {
	if len(names) == 0 {
		return nil
	}
	return failure(text.Some(distinct(names)) + " may not be staged, merged or committed by a confined command. " +
		"Leave it out, and propose the change to the user, who can stage it with `git add`")
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

// checkWorkingFiles stops a commit or a stash, which can take working files past the index, in
// a linked work tree. Rails are named from the project's root, so their copies there are writable.
func (ig *indexGuard) checkWorkingFiles(ctx context.Context) error {
	g := ig.g
	if g.repo.Dir == g.repo.Common || slices.Contains(g.plan.Grant.Where.Projects, g.repo.Tree) || !g.args.is("commit stash") {
		return nil
	}
	changed, err := g.ask(ctx, "ls-files", "--modified", "--others", "--exclude-standard", "-z")
	return cmp.Or(err, guardedError(slices.DeleteFunc(git.SplitNames(changed), func(name string) bool { return !ig.bypassesGuard(name) })))
}

// checkStaged compares the index with how it was before the call. It returns the guarded paths that have changed, with an error.
func (ig *indexGuard) checkStaged(ctx context.Context) (now git.Index, names []string, err error) {
	g := ig.g
	index, err := g.readIndex(ctx)
	if err != nil {
		return nil, nil, err
	}
	added, dropped := index.entries.Without(g.before.entries), g.before.entries.Without(index.entries)
	if len(added)+len(dropped) > 0 && !g.args.merges() && !g.appliesPatch() {
		g.broker.repair.Sweep()
	}
	added = slices.DeleteFunc(added, func(e git.Entry) bool { return !ig.mayNotStage(e.Name) && !ig.redirectsGit(e) })
	if g.args.merges() {
		added = ig.history.foreign(ctx, added)
	}
	dropped = slices.DeleteFunc(dropped, func(e git.Entry) bool { return !ig.mayNotDrop(e.Name) })
	names = namesOf(append(added, dropped...))
	return index.entries, names, guardedError(names)
}

func namesOf(entries []git.Entry) (names []string) {
	for _, e := range entries {
		names = append(names, e.Name)
	}
	return distinct(names)
}

func (ig *indexGuard) unstageGuarded(ctx context.Context) error {
	now, names, err := ig.checkStaged(ctx)
	if len(names) == 0 {
		return err
	}
	if ig.onlyPassesOver(names) {
		repair.Report(ig.g.call.streams[2], "The rest is staged, but "+err.Error()+".")
		err = nil
	}
	return errors.Join(err, ig.unstage(ctx, now, names))
}

// onlyPassesOver reports whether a call such as git add -A has met unconfirmed files that it did not ask for.
// They may be the user's, and must not hold up the agent's own work.
func (ig *indexGuard) onlyPassesOver(names []string) bool {
	g := ig.g
	isConfirmed := func(name string) bool { return !ig.unconfirmed(name) }
	isGuarded := func(operand string) bool {
		file, _ := fspath.Resolve(g.call.dir, operand, false)
		return g.plan.Policy.Paths.Guarded(file)
	}
	return g.args.is("add stage") && !slices.ContainsFunc(names, isConfirmed) && !slices.ContainsFunc(g.args.operands(), isGuarded)
}

func (ig *indexGuard) unstageCredentials(ctx context.Context) error {
	g := ig.g
	if len(ig.untracked) == 0 || g.args.is("fetch push") || !g.tracksCredential() {
		return nil
	}
	now, err := g.readIndex(ctx)
	staged := slices.DeleteFunc(slices.Clone(ig.untracked), func(name string) bool {
		return len(now.entries.At(name).Without(g.before.entries.At(name))) == 0
	})
	if err != nil || len(staged) == 0 {
		return err
	}
	repair.Report(g.call.streams[2], text.Some(staged)+" stays out of git's index: only the user can have git track a credential.")
	return ig.unstage(ctx, now.entries, staged)
}

// unstage gives paths the entries that they had before the call.
func (ig *indexGuard) unstage(ctx context.Context, now git.Index, names []string) (err error) {
	var input strings.Builder
	for _, name := range names {
		for _, e := range now.At(name) {
			fmt.Fprintf(&input, "0 %s\t%s\x00", e.ID, name) // Mode 0 removes an entry.
		}
		for _, e := range ig.g.before.entries.At(name) {
			fmt.Fprintf(&input, "%s %s %d\t%s\x00", e.Mode, e.ID, e.Stage, name)
		}
	}
	// Another git, such as an editor's, may hold the index's lock for a moment.
	const tries, wait = 20, 50 * time.Millisecond
	for range tries {
		if err = ig.g.runOwn(ctx, input.String(), "update-index", "-z", "--index-info"); err == nil {
			return nil
		}
		time.Sleep(wait)
	}
	return fmt.Errorf("it is still staged; have a person look at it: %w", err)
}

// rawLog has git log print each commit's changes for git.ParseRaw, whatever its settings say.
var rawLog = []string{
	"log", "--ignore-missing", "--root", "--raw", "--no-abbrev", "--no-renames", "--no-relative", "--no-show-signature", "--format=", "-z",
}

// checkRefUpdates stops git from recording a commit that takes a guarded working file past the index, as commit -a does.
func (ig *indexGuard) checkRefUpdates(ctx context.Context, hook *call) error {
	g := ig.g
	updates, err := hook.readInput()
	var commits []string
	for line := range strings.Lines(updates) {
		update := strings.Fields(line) // OLD NEW REF
		if len(update) != 3 || git.IsNull(update[1]) || update[0] == update[1] {
			continue
		}
		switch commit, ref := update[1], update[2]; {
		case ref == "refs/stash": // Its further parents hold the index and the untracked files.
			commits = append(commits, commit, commit+"^2", commit+"^3")
		case g.args.is("commit") && (ref == "HEAD" || strings.HasPrefix(ref, "refs/heads/")):
			commits = append(commits, commit)
		}
	}
	if err != nil || len(commits) == 0 {
		return err
	}
	log, err := g.askDirectly(ctx, slices.Concat(rawLog, []string{"--no-walk", "--diff-merges=first-parent"}, commits, []string{"--"})...)
	g.broker.repair.Sweep()
	return cmp.Or(err, guardedError(namesOf(slices.DeleteFunc(git.ParseRaw(log), func(change git.Entry) bool {
		staged := g.before.entries.At(change.Name)
		if git.IsNull(change.ID) {
			return len(staged) == 0 || !ig.mayNotDrop(change.Name)
		}
		wasStaged := len(staged) == 1 && staged[0].Stage == 0 && staged[0].ID == change.ID
		return wasStaged || !ig.mayNotStage(change.Name)
	}))))
}
