package broker

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"agy-auto/internal/git"
	"agy-auto/sandbox/grant"
)

// A push that runs unasked is judged at its pre-push hook. By then git has applied every setting, and
// tells which commits go to which refs, so nothing that jailed code does afterwards can change them.

// plainPushSettings keep a setting from sending more than the branches.
var plainPushSettings = []string{"push.followTags=false", "push.recurseSubmodules=no", "push.pushOption="}

// unaskedPush returns the terms that an admitted push must keep to, if any.
// If a person has approved its contents, only the branch is left to check.
func unaskedPush(v grant.Verdict) *grant.PushTerms {
	if v.Push == nil || !slices.ContainsFunc(v.Findings, grant.Finding.Sends) {
		return v.Push
	}
	return &grant.PushTerms{Allows: v.Push.Allows, Objection: func(string, []string, []string) string { return "" }}
}

func needsPerson(why string) error {
	return failure("this needs the user's approval: it " + why + ". To ask, run it as a command of its own that starts with " + grant.AskNetwork)
}

// checkPush reads what git tells the hook, and leaves the same for the repository's own.
func (g *gitCall) checkPush(ctx context.Context, c *call) error {
	updates, err := c.readInput()
	if err != nil {
		return err
	}
	var tips []string
	for update := range strings.Lines(updates) {
		fields := strings.Fields(update) // The source, which may hold spaces, its id, the remote's ref and that ref's id.
		if len(fields) < 4 {
			return errors.New("git told its hook " + update)
		}
		tip, ref, old := fields[len(fields)-3], fields[len(fields)-2], fields[len(fields)-1]
		if branch, ok := strings.CutPrefix(ref, "refs/heads/"); !ok || !g.push.Allows(branch) {
			return needsPerson("updates " + ref + ", which [git] push does not name")
		}
		if !git.IsNull(old) {
			if _, err := g.askDirectly(ctx, "--no-replace-objects", "merge-base", "--is-ancestor", old, tip); err != nil {
				return failure(ref + " has commits that this push would drop: pull them first")
			}
		}
		tips = append(tips, tip)
	}
	if len(tips) == 0 {
		return nil
	}
	return g.checkOutgoing(ctx, c.argv[len(c.argv)-1], tips)
}

// checkOutgoing asks the remote what it has, since jailed code can move the refs that track it.
func (g *gitCall) checkOutgoing(ctx context.Context, address string, tips []string) error {
	if dir, isLocal := g.localPath(address); isLocal && !g.broker.trusts(dir) {
		return needsPerson("goes to a repository that jailed code can change")
	}
	listing, err := g.askRemote(ctx, "ls-remote", "--heads", "--", address)
	if err != nil {
		return err
	}
	var known, refs []string
	for line := range strings.Lines(listing) {
		if id, ref, ok := strings.Cut(strings.TrimSpace(line), "\t"); ok {
			known, refs = append(known, id), append(refs, ref)
		}
	}
	objection := g.push.Objection("", tips, known)
	if objection != "" && len(refs) > 0 {
		// git cannot exclude the history of a remote commit that it does not have, so fetch those and look again.
		tracked, _ := g.askDirectly(ctx, "for-each-ref", "--format=refs/heads/%(refname:lstrip=3)", "refs/remotes")
		refs = slices.DeleteFunc(refs, func(ref string) bool { return !strings.Contains(tracked, ref+"\n") })
		fetch := []string{"fetch", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--", address}
		if _, err := g.askRemote(ctx, append(fetch, refs...)...); err == nil {
			objection = g.push.Objection("", tips, known)
		}
	}
	if objection != "" {
		return needsPerson(objection)
	}
	return nil
}

// askRemote runs a call of the broker's own outside, as the push itself runs.
func (g *gitCall) askRemote(ctx context.Context, args ...string) (string, error) {
	env, err := g.outsideEnvironment()
	if err != nil {
		return "", err
	}
	own := *g
	own.args = args
	var out strings.Builder
	cmd := own.command(env, "core.hooksPath="+os.DevNull)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = nil, &out, nil
	code, err := g.broker.runOutside(ctx, cmd)
	if err == nil && code != 0 {
		err = needsPerson("goes to a remote whose branches cannot be listed")
	}
	return out.String(), err
}
