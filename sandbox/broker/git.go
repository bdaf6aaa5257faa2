package broker

import (
	"context"
	"errors"
	"slices"
	"strings"

	"agy-auto/internal/git"
	"agy-auto/internal/text"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/plan"
)

// access is what git may write in its jail, beside what jailed code may.
type access int

const (
	readOnly access = iota
	// gitDirOnly leaves guarded working files read-only.
	gitDirOnly
	// workTree lets those change that come and go with a branch.
	workTree
)

// gitCall is one call of git.
type gitCall struct {
	broker  *Broker
	plan    *plan.Plan
	call    *call
	program string
	// options come before the subcommand, and args start with it.
	options, args []string
	// parent is the job that made the call, or nil if jailed code did.
	parent *job
	// seen says that the command line shows the call, or its parent.
	seen bool

	repo git.Repository
	// exposed says that jailed code can write the git directory, as under Landlock or in a repository that the line has made.
	exposed bool
	access  access
	// keyed says that the call needs the user's keys.
	keyed bool
	// nested says that jailed code may have made the repository, configuration and all, in an earlier command.
	nested bool

	verdict grant.Verdict
	// push is set for one that runs unasked.
	push *grant.PushTerms

	job *job
	// input is what a question reads.
	input string
	// files is set if an argument has been replaced by a private copy of its file.
	files *staging
	// settings lead git to the shims for the programs that it might start.
	settings []string
	config   []git.Setting
	// hooks is where the repository's real hooks are.
	hooks string
	// jailHooks run where it has none of that name.
	jailHooks plan.JailHooks
	// configCopy is set if git works on a copy of the repository's configuration.
	configCopy *configCopy
	// before is the index as the call found it.
	before indexFacts
	// untracked are the credentials that it did not have.
	untracked []string
	// guardedBefore holds the guarded working files as a merge found them.
	guardedBefore map[string]fileState
	// checksRefs says that the broker looks at each commit that the call is about to record.
	checksRefs bool
	// stashed are the stashes that the call found.
	stashed []string
}

// git runs a call with the least that it needs:
//
//   - a read, or work in a repository that jailed code has made, where it was made;
//   - local changes, in a second jail where the git directory is writable;
//   - a transfer with a remote, outside.
//
// In the last two, git's hooks and drivers come back to the broker and run as unknown code.
func (b *Broker) git(ctx context.Context, c *call, parent *job) (int, error) {
	g, ok := b.parseGit(c)
	if !ok {
		return 0, errRunLocally
	}
	var s sighting
	switch g.parent = parent; {
	case parent == nil:
		s = b.sight(c)
		g.seen = s.seen()
	case g.servesGh():
		g.seen = true
	case g.is("fetch submodule--helper submodule") && parent.git.seen:
		g.seen, g.options = true, append(slices.Clone(parent.git.options), g.options...)
	default:
		return 0, errRunLocally
	}
	known := g.openRepository()
	if !known && !g.seen {
		return 0, g.runAsItIs()
	}
	if known && parent == nil {
		if g.setsJailHooksPath() {
			return 0, nil
		}
		savesUnstaged := g.savesUnstaged()
		if savesUnstaged {
			g.args = append(slices.Clip(g.args), g.changeablePaths()...)
		}
		if code, served, err := g.runConcealed(ctx); served {
			return code, err
		}
		if savesUnstaged {
			return g.runAsJailedCode(ctx)
		}
	}
	end, err := g.stageMessage()
	defer end()
	if err != nil {
		return 0, err
	}
	verdict := g.vetIn(g.call.dir)
	switch {
	case g.is("clone") && g.seen && verdict.Need == grant.Keys && len(verdict.Reads) == 0:
		return g.clone(ctx, s, verdict.Writes)
	case g.is("clone") || !known && !g.adoptRepository(verdict):
		return 0, g.runAsItIs()
	}
	g.nested = known && verdict.Foreign && g.liesAmongWorkingFiles()
	if err := g.admit(s, verdict); err != nil {
		return 0, err
	}
	if err := g.spareUnchangeable(ctx); err != nil {
		return 0, err
	}
	if g.verdict, g.push = verdict, unaskedPush(verdict); g.servesGh() {
		g.push = parent.push
	}
	return g.run(ctx)
}

// is reports whether the subcommand is one of the space-separated names.
func (g *gitCall) is(names string) bool { return text.Among(names, g.args[0]) }

// vetIn asks the gate about the call, as if it started in dir.
func (g *gitCall) vetIn(dir string) grant.Verdict {
	argv := slices.Concat([]string{"git"}, g.doubtfulOptions(), g.args)
	if g.servesGh() { // gh names itself as a helper that prints its token.
		argv = append([]string{"git"}, g.args...)
	}
	if g.files != nil {
		return g.files.vet(dir, nil, argv)
	}
	return g.broker.vet(dir, nil, argv)
}

func (g *gitCall) servesGh() bool { return g.parent != nil && g.parent.git == nil }

// stageMessage fetches the file that holds a message, which git's jail may not show: it may be a pipe, or in the caller's own TMPDIR.
func (g *gitCall) stageMessage() (end func(), err error) {
	isFileOption := func(arg string) bool { return strings.HasPrefix(arg, "-F") || strings.HasPrefix(arg, "--file") }
	if !g.is("commit tag merge notes") || g.parent != nil || !slices.ContainsFunc(g.args, isFileOption) {
		return func() {}, nil
	}
	j, end, err := g.broker.newJob(g.call, nil, true)
	if err != nil {
		return func() {}, err
	}
	g.files = &staging{broker: g.broker, job: j}
	g.args, err = g.files.replace(g.args, fileOptions{reads: []string{"-F", "--file"}, texts: []string{"-m", "--message"}})
	return end, err
}

// run serves a call that has been admitted.
func (g *gitCall) run(ctx context.Context) (code int, err error) {
	if err := g.expandAlias(ctx); err != nil {
		return 0, err
	}
	// A pull merges in git's jail. Its fetch comes back as a call of its own.
	outside := g.keyed && !g.is("pull")
	var end func()
	if g.job, end, err = g.broker.newJob(g.call, g, !outside); err != nil {
		return 0, err
	}
	defer end()
	if g.access != readOnly {
		_ = g.plan.Sharing.Deliver() // The command's end reports a failure.
		g.broker.repair.Sweep()      // Before git can commit what was planted.
	}
	unlock, err := g.lockStaging(ctx)
	if err != nil {
		return 0, err
	}
	defer unlock()
	if err := g.prepare(ctx); err != nil {
		return 0, err
	}
	if g.records() {
		unlock() // Its hooks may stage files.
	}
	if g.quietenCommit(); g.access == readOnly {
		return g.broker.runJailed(ctx, g.jail(g.before), g.command(g.jailedEnvironment()))
	}
	if err := g.noteRemotes(); err != nil {
		return 0, err
	}
	g.untracked = g.untrackedCredentials()
	if err := errors.Join(g.checkStash(), g.checkWorkingFiles(ctx)); err != nil {
		return 0, err
	}
	if g.writesWorkTree() || g.is("worktree submodule sparse-checkout") {
		end, err := g.beginCheckout(ctx)
		if err != nil {
			return 0, err
		}
		defer end()
	}
	g.stashed = g.repo.Stashes()
	if outside {
		code, err = g.transfer(ctx)
	} else {
		code, err = g.changeJailed(ctx, g.command(g.jailedEnvironment()))
	}
	return code, errors.Join(err, g.finish(ctx))
}

// finish takes back what the call should not have done, and keeps the rest.
func (g *gitCall) finish(ctx context.Context) (err error) {
	if g.merges() || g.appliesPatch() {
		err = g.revertMerged(ctx)
	} else if g.stages() {
		err = g.unstageGuarded(ctx)
	}
	if g.is("stash") {
		g.broker.mu.Lock()
		g.broker.stashes = max(0, g.broker.stashes+len(g.repo.Stashes())-len(g.stashed))
		g.broker.mu.Unlock()
	}
	g.confirmRemote()
	return errors.Join(err, g.unstageCredentials(ctx), g.untrackUnseenRemotes(ctx), g.saveConfig())
}
