package broker

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"

	"agy-auto/internal/git"
	"agy-auto/sandbox/environ"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/jail"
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
	// options come before the subcommand.
	options []string
	args    gitArgs
	// files is set if an argument has been replaced by a private copy of its file.
	files *privateFiles
	// parent is the job that made the call, or nil if jailed code did.
	parent *job
	// seen says that the command line shows the call, or its parent.
	seen bool

	repo git.Repository
	// exposed says that jailed code can write the git directory, as under Landlock or in a repository that the line has made.
	exposed bool
	// nested says that jailed code may have made the repository, configuration and all, in an earlier command.
	nested bool

	// These are set when the call is admitted.
	verdict grant.Verdict
	access  access
	// keyed says that the call needs the user's keys.
	keyed bool
	// push is set for one that runs unasked.
	push *grant.PushTerms

	// These are set before git starts.
	job    *job
	config git.Settings
	// configCopy is set if git works on a copy of the repository's configuration.
	configCopy *configCopy
	// before is the index as the call found it.
	before  indexFacts
	helpers gitHelpers
	guard   indexGuard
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
	var s lineMatch
	switch g.parent = parent; {
	case parent == nil:
		s = b.matchLine(c)
		g.seen = s.seen()
	case g.servesGh():
		g.seen = true
	case g.args.is("fetch submodule--helper submodule") && parent.git.seen:
		g.seen, g.options = true, slices.Concat(parent.git.options, g.options)
	default:
		return 0, errRunLocally
	}
	known := g.openRepository()
	if !known && !g.seen {
		return 0, g.runAsItIs()
	}
	if known && parent == nil {
		if code, served, err := g.runWithoutRights(ctx); served {
			return code, err
		}
	}
	if parent == nil && g.args.is("commit tag merge notes") && g.args.hasPrefix("-F", "--file") {
		// git's jail may not show the file with the message: it may be a pipe, or in the caller's own TMPDIR.
		j, err := b.startJob(g.call, nil, true)
		if err != nil {
			return 0, err
		}
		defer b.endJob(j)
		g.files = &privateFiles{broker: b, job: j}
		if g.args, err = g.files.replace(g.args, fileOptions{reads: []string{"-F", "--file"}, texts: []string{"-m", "--message"}}); err != nil {
			return 0, err
		}
	}
	return g.vetAndRun(ctx, s, known)
}

// runWithoutRights serves the calls that get no more than their caller has, and so need no verdict.
func (g *gitCall) runWithoutRights(ctx context.Context) (code int, served bool, err error) {
	if g.setsJailHooksPath() {
		return 0, true, nil
	}
	savesUnstaged := g.savesUnstaged()
	if savesUnstaged {
		g.args = slices.Concat(g.args, g.changeablePaths())
	}
	if code, served, err = g.runConcealed(ctx); served {
		return code, true, err
	}
	if savesUnstaged {
		code, err = g.runAsCaller(ctx, g.plan.Spec(), g.call.env)
		return code, true, err
	}
	return 0, g.onlyReads(), errRunLocally
}

// runAsCaller runs the call, as the broker has changed it, in a jail like its caller's but with no broker.
func (g *gitCall) runAsCaller(ctx context.Context, spec jail.Spec, env environ.List) (int, error) {
	spec.StandIns = nil
	env = env.Without("TMPDIR").Without(environ.BrokerSocket).With("PATH=" + g.broker.trustedPath())
	return g.broker.runJailed(ctx, spec, g.call.command(g.program, slices.Concat(g.options, []string(g.args)), env))
}

// vetAndRun serves a call if the gate admits it. known says that the plan has its repository.
func (g *gitCall) vetAndRun(ctx context.Context, s lineMatch, known bool) (_ int, err error) {
	v := g.vetIn(g.call.dir)
	switch isClone := g.args.is("clone"); {
	case isClone && g.seen && v.Need == grant.Keys && len(v.Reads) == 0:
		return g.clone(ctx, s, v.Writes)
	case isClone, !known && !g.adoptRepository(v):
		return 0, g.runAsItIs()
	}
	g.nested = known && v.Foreign && g.liesAmongWorkingFiles()
	if err := g.admit(s, v); err != nil {
		return 0, err
	}
	if err := g.spareUnchangeable(ctx); err != nil {
		return 0, err
	}
	if g.verdict, g.push = v, unaskedPush(v); g.servesGh() {
		g.push = g.parent.push
	}
	if g.access != readOnly { // The checks depend on the subcommand. The gate takes an alias that needs a shell for code.
		if g.args, err = g.unaliased(ctx); err != nil {
			return 0, err
		}
	}
	// A pull merges in git's jail. Its fetch comes back as a call of its own.
	if g.job, err = g.broker.startJob(g.call, g, !g.keyed || g.args.is("pull")); err != nil {
		return 0, err
	}
	defer g.broker.endJob(g.job)
	if g.access != readOnly {
		return g.change(ctx)
	}
	if err := g.prepare(ctx); err != nil {
		return 0, err
	}
	return g.broker.runJailed(ctx, g.jail(g.before), g.command(g.jailedEnvironment()))
}

// vetIn asks the gate about the call, as if it started in dir.
func (g *gitCall) vetIn(dir string) grant.Verdict {
	argv := []string{"git"}
	if !g.servesGh() { // gh names itself as a helper that prints its token.
		argv = append(argv, g.doubtfulOptions()...)
	}
	if argv = append(argv, g.args...); g.files != nil {
		return g.files.vet(dir, nil, argv)
	}
	terms := g.plan.Grant
	if terms.Access == grant.OnlyReads && g.fetchesMissingObjects() {
		terms.Access = grant.ReadWrite // The read cannot be answered without them, and they change no file or branch.
	}
	return g.broker.vetUnder(terms, dir, nil, argv)
}

// fetchesMissingObjects reports whether the call is the one with which git, in a partial clone, gets what its parent needs.
func (g *gitCall) fetchesMissingObjects() bool {
	return g.parent != nil && !g.servesGh() && g.args.is("fetch") && slices.Contains(g.args, "--stdin")
}

func (g *gitCall) servesGh() bool { return g.parent != nil && g.parent.git == nil }

// prepare reads the index and the configuration, and makes the shims for the programs that git might start.
func (g *gitCall) prepare(ctx context.Context) (err error) {
	if err := os.Mkdir(g.job.work+"/tmp", 0o700); err != nil {
		return err
	}
	if g.needsConfigCopy() {
		if err := g.copyConfig(); err != nil {
			return err
		}
	}
	var reading sync.WaitGroup
	var indexErr error
	reading.Go(func() { g.before, indexErr = g.readIndex(ctx) })
	g.config, err = g.readConfig(ctx)
	if reading.Wait(); err != nil || indexErr != nil {
		return errors.Join(err, indexErr)
	}
	if !g.job.jailed {
		g.config = append(g.config, g.localRemoteDrivers()...)
	}
	if g.args.is("commit") && len(g.before.credentials) > 0 {
		// With nothing to commit, git prints its status, which would then hold the diff.
		g.args = slices.Insert(slices.Clone(g.args), slices.Index(append(slices.Clone(g.args), "--"), "--"), "--no-verbose")
	}
	g.guard, g.helpers = newIndexGuard(g), gitHelpers{g: g}
	return g.helpers.route()
}

// change runs a call that may write the repository, takes back what it should not have done, and keeps the rest.
func (g *gitCall) change(ctx context.Context) (code int, err error) {
	_ = g.plan.Sharing.Deliver() // The command's end reports a failure.
	g.broker.repair.Sweep()      // Before git can commit what was planted.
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
	if err := errors.Join(g.noteRemotes(), g.guard.begin(ctx)); err != nil {
		return 0, err
	}
	// What follows git must be done even if the caller has gone.
	after := context.WithoutCancel(ctx)
	if g.args.writesWorkTree() || g.args.is("worktree submodule sparse-checkout") {
		accept := g.broker.repair.BeginCheckout(g.repo.Tree)
		defer accept(func(changed []string) []string { return g.guard.checkedOut(after, changed) })
	}
	if g.job.jailed {
		code, err = g.changeJailed(ctx, g.command(g.jailedEnvironment()))
	} else {
		code, err = g.transfer(ctx)
	}
	err = errors.Join(err, g.guard.end(after))
	if g.args.is("stash") {
		g.broker.mu.Lock()
		g.broker.stashes = max(0, g.broker.stashes+len(g.repo.Stashes())-len(g.guard.history.stashes))
		g.broker.mu.Unlock()
	}
	return code, errors.Join(err, g.settleRemotes(after), g.saveConfig())
}

// records reports whether the call can make a commit of working files.
func (g *gitCall) records() bool {
	return g.access != readOnly && g.args.is("commit stash") && !g.args.merges()
}

// appliesPatch reports whether the call stages what a patch says, and not what the working files hold.
func (g *gitCall) appliesPatch() bool {
	if g.args.is("am") {
		return !slices.Equal(g.args[1:], gitArgs{"--abort"})
	}
	return g.args.is("apply") && !g.isHookRunnerCall()
}

// stages reports whether the call puts contents in the index that need not come from a commit.
func (g *gitCall) stages() bool {
	return g.appliesPatch() || g.args.is("add stage mv update-index apply")
}

// lockStaging keeps a call from taking what another has just staged, and is about to unstage, for a person's.
func (g *gitCall) lockStaging(ctx context.Context) (unlock func(), err error) {
	mayStageCredential := g.args.is("reset restore") && len(g.plan.Found.Credentials) > 0
	needed := g.records() || g.stages() || mayStageCredential
	if !needed || g.args.is("am") { // git am has a hook of its own, and runs others.
		return func() {}, nil
	}
	if unlock, ok := g.broker.repair.LockStaging(ctx); ok {
		return unlock, nil
	}
	return nil, failure("another call of git is still staging files")
}
