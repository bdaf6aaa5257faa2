package broker

import (
	"context"
	"errors"
	"slices"

	"agy-auto/internal/git"
	"agy-auto/internal/text"
	"agy-auto/sandbox/grant"
)

func (g *gitCall) remotes() grant.Remotes {
	return grant.Remotes{Home: g.plan.Grant.Where.Home, GitDir: g.repo.Common}
}

// noteRemotes records, before the call runs, the addresses that it gives and those whose use was approved.
func (g *gitCall) noteRemotes() (err error) {
	remotes, operands := g.remotes(), g.args.operands()
	reached := g.verdict.Remotes
	if g.args.is("push") && len(g.verdict.Findings) > 0 {
		name := append(operands, "origin")[0]
		reached = append(reached, g.config.Get(git.Key("remote."+name+".url")))
	}
	for _, address := range reached {
		if remotes.Unseen(address) {
			err = errors.Join(err, remotes.Note(grant.Reached, address))
		}
	}
	if !g.args.is("remote") || len(operands) < 2 {
		return err
	}
	switch operands[0] {
	case "remove", "rm", "rename":
		if !remotes.Has(grant.Added, g.config.Get(git.Key("remote."+operands[1]+".url"))) {
			err = errors.Join(err, remotes.Note(grant.Displaced, ""))
		}
	case "add", "set-url":
		for _, address := range operands[2:] { // An option's value may be among them, and does no harm.
			if slices.ContainsFunc(g.config, func(s git.Setting) bool { return s.Key.Matches("remote.*.url") && s.Value == address }) {
				continue
			}
			if err = errors.Join(err, remotes.Note(grant.Added, address)); len(g.verdict.Findings) > 0 {
				err = errors.Join(err, remotes.Note(grant.Reached, address))
			}
		}
	}
	return err
}

// unseenRemotes names those that the agent has added, and whose use nobody has agreed to.
func (g *gitCall) unseenRemotes() (names []string) {
	for name, address := range g.config.Matching("remote.*.url") {
		if g.remotes().Unseen(address) {
			names = append(names, name)
		}
	}
	return names
}

// defaultsToUnseenRemote reports whether git or LFS, given no remote's name, could choose one of those.
func (g *gitCall) defaultsToUnseenRemote() bool {
	unseen := g.unseenRemotes()
	return len(unseen) > 0 && (slices.Contains(unseen, "origin") || g.config.Get("remote.origin.url") == "")
}

// settleRemotes follows the call. An address that it gave is no longer one that jailed code may have written. And no branch
// may follow an unseen remote, where the user's own next push would then go.
func (g *gitCall) settleRemotes(ctx context.Context) error {
	if operands := g.args.operands(); g.args.is("remote") {
		if len(operands) == 3 && text.Among("add set-url", operands[0]) {
			g.broker.repair.ConfirmRemote(g.repo.Common+"/config", operands[2])
		}
		return nil
	}
	unseen := g.unseenRemotes()
	if len(unseen) == 0 {
		return nil
	}
	config, err := g.readConfig(ctx)
	for branch, remote := range config.Matching("branch.*.remote") {
		if slices.Contains(unseen, remote) {
			why := failure("no branch can follow " + remote + " before its first use has been approved")
			err = errors.Join(err, why, g.runOwn(ctx, "", "config", "--unset-all", "branch."+branch+".remote"))
		}
	}
	return err
}

// checkUnconfirmedRemotes keeps the user's keys from a remote that appeared in the configuration while jailed code ran.
func (g *gitCall) checkUnconfirmedRemotes() error {
	for name, address := range g.config.Matching("remote.*.url") {
		if g.broker.repair.UnconfirmedRemote(g.repo.Common+"/config", address) && g.mayReach(name) {
			return refusal("the remote " + name + " was added while jailed code ran. Name another, or have a person approve " +
				"`git remote set-url " + name + " URL`")
		}
	}
	return nil
}

// mayReach reports whether a transfer names a remote, or could choose it.
func (g *gitCall) mayReach(remote string) bool {
	operands := g.args.operands()
	if !g.args.is("fetch pull push ls-remote") || g.args.hasPrefix("--al") || slices.Contains(operands, remote) {
		return true
	}
	for name := range g.config.Matching("remote.*.url") {
		if slices.Contains(operands, name) {
			return false
		}
	}
	const defaults = "branch.*.remote branch.*.pushremote remote.pushdefault"
	for _, name := range g.config.Matching(defaults) {
		if name == remote {
			return true
		}
	}
	return remote == "origin" || !g.config.Has(defaults)
}
