package broker

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
	"agy-auto/internal/text"
)

// clone runs outside, into a private directory. A jailed cp then puts the files in their place.
// targets are the paths that the gate says it writes.
func (g *gitCall) clone(ctx context.Context, s lineMatch, targets []string) (code int, err error) {
	b := g.broker
	if len(targets) != 1 || !isVacant(g.plan.OutsidePath(targets[0])) {
		return 0, errRunLocally // git says what is wrong.
	}
	if g.job, err = b.startJob(g.call, g, false); err != nil {
		return 0, err
	}
	defer b.endJob(g.job)
	g.repo, g.files = git.Repository{}, &privateFiles{broker: b, job: g.job}
	dir, clone, err := g.privateClone(s)
	if err != nil {
		return 0, err
	}
	env, err := g.outsideEnvironment()
	if err := cmp.Or(err, b.checkSSHSettings(), b.checkSettings("~/.gitconfig", "~/.config/git/config")); err != nil {
		return 0, err
	}
	cmd := g.command(env.With("TMPDIR="+g.job.work), "core.hooksPath="+os.DevNull) // The user's may name a directory of the clone.
	cmd.Dir = dir
	if code, err = g.broker.runOutside(ctx, cmd); err != nil {
		return 0, err
	}
	config, missing := text.ReadFile(clone + "/.git/config")
	if missing != nil || !fspath.WithinAny(targets[0], g.plan.Grant.Where.Projects) {
		return code, g.files.deliver(ctx)
	}
	accept := b.repair.BeginCheckout(targets[0])
	defer accept(func(changed []string) []string {
		return slices.DeleteFunc(changed, func(file string) bool {
			name, inClone := strings.CutPrefix(file, targets[0]+"/")
			return !inClone || readFiles(targets[0], name)[name].Text != readFiles(clone, name)[name].Text
		})
	})
	if err = g.files.deliver(ctx); err == nil {
		err = b.repair.SetGitConfig(targets[0]+"/.git/config", string(config))
	}
	return code, err
}

// privateClone turns the call into one that writes only private files, and admits that. It returns where it starts and what it makes.
func (g *gitCall) privateClone(s lineMatch) (dir, clone string, err error) {
	if dir, err = g.files.dir(); err != nil {
		return "", "", err
	}
	g.args = slices.Clone(g.args)
	for i, arg := range g.args {
		if path.IsAbs(arg) || slices.Contains(strings.Split(arg, "/"), "..") {
			if g.args[i], err = g.files.output(arg); err != nil {
				return "", "", err
			}
		}
	}
	v := g.vetIn(dir)
	if len(v.Writes) != 1 || len(v.Reads) > 0 || !fspath.Within(v.Writes[0], g.job.work) {
		return "", "", refusal("it names a directory that cannot be checked. Give an address and, last, where to put the clone")
	}
	return dir, v.Writes[0], g.check(s, v)
}

// isVacant reports whether git would clone into a path.
func isVacant(dir string) bool {
	entries, err := os.ReadDir(dir)
	return len(entries) == 0 && (err == nil || errors.Is(err, fs.ErrNotExist))
}
