package broker

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"

	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
)

// Git LFS is part of git, for the broker: it writes the git directory, and needs the keys to download and upload.

func isLFS(s git.Setting) bool {
	return s.Key.Matches("filter.lfs.*") && strings.HasPrefix(s.Value, "git-lfs ")
}

func (g *gitCall) usesLFS() bool { return fspath.Exists(g.repo.Common + "/lfs") }

// downloads reports whether the LFS filter runs outside: for a checkout in the command line, which may need files from the remote.
func (g *gitCall) downloads() bool {
	checksOut := g.job.jailed && g.access != readOnly && (g.args.writesWorkTree() || g.args.is("worktree"))
	return g.seen && checksOut && g.usesLFS() && !g.defaultsToUnseenRemote()
}

// runLFSFilter gives the filter a call of its own, with a configuration that it may obey.
func (g *gitCall) runLFSFilter(ctx context.Context, c *call) (code int, err error) {
	filter := &gitCall{
		broker: g.broker, plan: g.plan, call: c, program: g.program, args: []string{"lfs", "filter-process"},
		repo: g.repo, exposed: g.exposed, access: gitDirOnly,
	}
	c.env, c.dir = g.call.env, g.repo.Tree
	if filter.job, err = g.broker.startJob(c, filter, false); err != nil {
		return 0, err
	}
	defer g.broker.endJob(filter.job)
	if err := filter.prepare(ctx); err != nil {
		return 0, err
	}
	return filter.transfer(ctx)
}

// withoutWorkTree gives LFS an empty one. It would take the server's address from a working file, .lfsconfig.
func (g *gitCall) withoutWorkTree(cmd *exec.Cmd) error {
	cmd.Dir = g.job.work + "/tree"
	cmd.Env = append(cmd.Env, "GIT_WORK_TREE="+cmd.Dir, "PWD="+cmd.Dir)
	return errors.Join(os.Mkdir(cmd.Dir, 0o700), os.WriteFile(cmd.Dir+"/.lfsconfig", nil, 0o600))
}

// pushesWith reports whether a call is the upload that a running push has asked its hook for.
func (b *Broker) pushesWith(g *gitCall) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, j := range b.jobs {
		if j.git != nil && j.prePush != nil && j.git.repo == g.repo && len(g.options) == 0 && slices.Equal(j.prePush, g.args[1:]) {
			j.prePush = nil
			return true
		}
	}
	return false
}
