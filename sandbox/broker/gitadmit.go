package broker

import (
	"slices"
	"strings"

	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/jail"
)

// admit sets what the call may write and whether it gets the keys, or says why it is not served.
func (g *gitCall) admit(s lineMatch, v grant.Verdict) error {
	if g.args.is("init") && g.repo.Tree == g.call.dir && slices.Equal(v.Writes, []string{g.repo.Tree}) {
		v.Need = grant.GitDir
	}
	if g.servesGh() && g.args.is("config") && len(v.Writes) > 0 && g.setsTracking() {
		v = grant.Verdict{Need: grant.GitDir}
	}
	if g.args.is("lfs") && g.broker.pushesWith(g) {
		g.access, g.keyed = gitDirOnly, true
		return nil
	}
	err := g.check(s, v)
	switch getsNothing := err != nil || v.Need == grant.Nothing; {
	case getsNothing && !g.plan.Grant.ReadOnly() && g.isHookRunnerCall():
		g.access = gitDirOnly
	case err != nil && g.discardsUnasked(v):
		return failure("this would discard work of the user's. Run it as a command of its own, so that they can approve it")
	case v.Need == grant.Nothing && (err != nil || !g.readsMoreThanTheJailShows()):
		return errRunLocally
	case err != nil && g.exposed && v.Need < grant.Keys:
		return errRunLocally // It can write the git directory there, so the agent needs no notice.
	case err != nil:
		return err
	case v.Need == grant.Nothing: // It reads, in git's own jail.
	case v.Vague, v.Unlisted && g.args.is("rm mv restore"), g.args.is("add commit tag branch config remote notes"):
		g.access = gitDirOnly
	default:
		g.access = workTree
	}
	g.keyed = v.Need == grant.Keys
	return nil
}

// discardsUnasked reports whether a call would lose the user's work even if it ran in the jail,
// as `git clean` does from a Makefile or any other code.
func (g *gitCall) discardsUnasked(v grant.Verdict) bool {
	worksInJail := g.args.is("clean") || g.exposed
	return worksInJail && !g.nested && slices.ContainsFunc(v.Findings, grant.Finding.Discards) && g.broker.agreed(v) != nil
}

// setsTracking reports whether git config sets one of the keys by which gh ties a branch or a remote to GitHub.
func (g *gitCall) setsTracking() bool {
	operands := g.args.operands()
	return len(operands) > 0 && git.NewKey(operands[0]).Matches("branch.*.remote branch.*.pushremote branch.*.merge remote.*.gh-resolved")
}

// plainSubcommands have no option that starts a program or names a file to write, but for those
// that the gate lists and riskyOptions. So they are served even with an option that it does not know.
const plainSubcommands = "add stage commit checkout switch restore reset branch tag stash merge cherry-pick revert rm mv clean " +
	"notes worktree sparse-checkout remote fetch pull push ls-remote clone submodule gc"

var riskyOptions = []string{"--unsafe-paths", "--refmap", "--stdin", "--bundle-uri", "--reference-if-able", "--output"}

// isRisky spots one of those, even if it is abbreviated.
func isRisky(arg string) bool {
	name, _, _ := strings.Cut(arg, "=")
	return abbreviates(name, riskyOptions)
}

// check asks whether the gate lets the call run.
func (g *gitCall) check(s lineMatch, v grant.Verdict) error {
	if g.servesGh() && !v.Forbidden {
		return nil // gh makes the calls of git that belong to its own, which was admitted.
	}
	if err := g.checkIncludes(v); err != nil && !v.Forbidden {
		return err
	}
	switch {
	case v.Unlisted && !g.args.is(plainSubcommands), v.Unlisted && g.parent == nil && slices.ContainsFunc(g.args, isRisky):
		return refusal("it has an option that the gate does not know. Do without that")
	case g.nested && v.Need == grant.Keys && len(v.Findings) == 0:
		return planted(g.repo.Common + "/config") // Nobody has seen where its remotes lead.
	case g.parent != nil:
		return g.broker.agreed(v)
	}
	return g.broker.admit(s, v)
}

// openRepository finds the call's repository among those that the plan knows.
func (g *gitCall) openRepository() bool {
	repo, ok := g.plan.RepositoryAt(g.call.dir)
	g.repo, g.exposed = repo, g.plan.Base.Backend.Gaps().Has(jail.NoExceptions) && fspath.WithinAny(repo.Common, g.plan.Base.Write)
	return ok && g.staysInRepository()
}

// liesAmongWorkingFiles reports whether the git directory is in a project, and not part of the project's own.
func (g *gitCall) liesAmongWorkingFiles() bool {
	_, rel, inProject := g.plan.Grant.Where.Project(g.repo.Common)
	return inProject && !fspath.Within(rel, ".git")
}

// adoptRepository accepts one that the plan does not know, for a call in the line itself: one that the
// line has made in a project, or one outside whose use a person has approved.
func (g *gitCall) adoptRepository(v grant.Verdict) bool {
	tree := git.Top(g.call.dir)
	g.repo, _ = git.Open(git.Disk{}, tree)
	if tree == "" || g.repo.Dir == "" || v.Need == grant.Nothing || !g.staysInRepository() {
		return false
	}
	if _, rel, ok := g.plan.Grant.Where.Project(tree); ok {
		g.exposed = true
		return !fspath.Disposable(rel) && g.repo.Dir == tree+"/.git" && g.repo.Common == g.repo.Dir
	}
	names := func(f grant.Finding) bool { return f.Target == g.repo.Dir }
	g.exposed = false
	return slices.ContainsFunc(g.plan.Grant.Approved, names) && g.broker.trusts(g.repo.Dir) && g.broker.trusts(g.repo.Common)
}
