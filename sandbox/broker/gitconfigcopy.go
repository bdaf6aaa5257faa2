package broker

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"agy-auto/internal/fspath"
	"agy-auto/internal/text"
	"agy-auto/sandbox/guard"
)

// configCopy stands in for a repository's common directory: links to all its parts, and a copy of its configuration.
// So git obeys nothing that jailed code writes meanwhile, and the broker knows which changes are git's.
type configCopy struct {
	dir, before string
	// shallow says that the repository lacks part of its history.
	shallow bool
}

// noWorkTreeConfig keeps git outside from reading config.worktree, of which it has no copy.
const noWorkTreeConfig = "\n[extensions]\n\tworktreeConfig = false\n"

// needsConfigCopy reports whether git must not use the repository's own configuration file: jailed code can
// write it, or sees it with its tokens masked. That mask would go if git replaced the file.
func (g *gitCall) needsConfigCopy() bool {
	_, masked := g.plan.Base.Censored[g.repo.Common+"/config"]
	configures := g.args.is("config remote submodule sparse-checkout") && g.access != readOnly
	if !configures && g.job.jailed {
		return false
	}
	return masked || g.configIsOpen()
}

// configIsOpen reports whether jailed code can write the configuration: this command's, or that of
// one that started before the repository existed, and so has no mount over it.
func (g *gitCall) configIsOpen() bool {
	return g.exposed || g.broker.repair.Watches(g.repo.Common+"/config")
}

func (g *gitCall) copyConfig() (err error) {
	common := g.repo.Common
	c := &configCopy{dir: g.job.work + "/common", shallow: fspath.Exists(common + "/shallow")}
	if g.configIsOpen() {
		c.before = g.broker.repair.GitConfig(common + "/config")
	} else {
		var config []byte
		config, err = text.ReadFile(common + "/config")
		c.before = string(config)
	}
	entries, listErr := os.ReadDir(common)
	if err := errors.Join(err, listErr, os.Mkdir(c.dir, 0o700)); err != nil {
		return err
	}
	names := []string{"shallow", "packed-refs"} // git writes through a link that leads nowhere yet.
	for _, entry := range entries {
		// The last two are old ways to name a remote.
		if !slices.Contains(append([]string{"config", "hooks", "remotes", "branches"}, names...), entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	for _, name := range names {
		err = errors.Join(err, os.Symlink(common+"/"+name, c.dir+"/"+name))
	}
	config := c.before
	if g.exposed && !g.job.jailed && strings.Contains(strings.ToLower(config), "worktreeconfig") {
		config += noWorkTreeConfig
	}
	g.configCopy = c
	return errors.Join(err, os.WriteFile(c.dir+"/config", []byte(config), 0o600))
}

// saveConfig gives the repository what git has changed in the copy.
func (g *gitCall) saveConfig() error {
	c := g.configCopy
	if c == nil {
		return nil
	}
	if _, err := os.Lstat(c.dir + "/shallow"); c.shallow && errors.Is(err, fs.ErrNotExist) {
		_ = os.Remove(g.repo.Common + "/shallow") // git has fetched the rest, and removed only the link.
	}
	after, err := text.ReadFile(c.dir + "/config")
	after = bytes.Replace(after, []byte(noWorkTreeConfig), nil, 1)
	switch file := g.repo.Common + "/config"; {
	case err != nil || string(after) == c.before:
		return err
	case g.configIsOpen():
		return g.broker.repair.SetGitConfig(file, string(after))
	default:
		config, err := os.OpenFile(file, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(guard.Overwrite(config, string(after)), config.Close()) // In place, under the mask.
	}
}
