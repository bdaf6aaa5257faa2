package broker

import (
	"context"
	"errors"
	"slices"

	"agy-auto/internal/git"
	"agy-auto/sandbox/grant"
)

func (g *gitCall) remotes() grant.Remotes {
	return grant.Remotes{Home: g.plan.Grant.Where.Home, GitDir: g.repo.Common}
}

// noteRemotes records, before the call runs, the addresses that it gives and those whose use was approved.
func (g *gitCall) noteRemotes() (err error) {
	remotes, operands := g.remotes(), g.operands()
	reached := g.verdict.Remotes
	if g.is("push") && len(g.verdict.Findings) > 0 {
		name := append(operands, "origin")[0]
		reached = append(reached, g.setting(git.Key("remote."+name+".url")))
	}
	for _, address := range reached {
		if remotes.Unseen(address) {
			err = errors.Join(err, remotes.Note(grant.Reached, address))
		}
	}
	if !g.is("remote") || len(operands) < 2 {
		return err
	}
	switch operands[0] {
	case "remove", "rm", "rename":
		if !remotes.Has(grant.Added, g.setting(git.Key("remote."+operands[1]+".url"))) {
			err = errors.Join(err, remotes.Note(grant.Displaced, ""))
		}
	case "add", "set-url":
		for _, address := range operands[2:] { // Whichever of them it is.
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
	for _, s := range g.config {
		if name, _ := s.Key.Subsection(); s.Key.Matches("remote.*.url") && g.remotes().Unseen(s.Value) {
			names = append(names, name)
		}
	}
	return names
}

// defaultsToUnseenRemote reports whether git or LFS, given no remote's name, could choose one of those.
func (g *gitCall) defaultsToUnseenRemote() bool {
	unseen := g.unseenRemotes()
	return len(unseen) > 0 && (slices.Contains(unseen, "origin") || g.setting("remote.origin.url") == "")
}

// untrackUnseenRemotes keeps a branch from following one of those, where the user's own next push would then go.
func (g *gitCall) untrackUnseenRemotes(ctx context.Context) error {
	unseen := g.unseenRemotes()
	if len(unseen) == 0 || g.is("remote") {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	config, err := g.readConfig(ctx)
	for _, s := range config {
		if s.Key.Matches("branch.*.remote") && slices.Contains(unseen, s.Value) {
			why := failure{errors.New("no branch can follow " + s.Value + " before its first use has been approved")}
			err = errors.Join(err, why, g.runOwn(ctx, "", "config", "--unset-all", string(s.Key)))
		}
	}
	return err
}
