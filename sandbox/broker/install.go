package broker

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"agy-auto/internal/state"
	"agy-auto/sandbox/grant"
)

// systemGit gets a shim in its own place too, since tools put its directory first
// on PATH: lint-staged does so for node's. A git elsewhere may not bear being moved.
const systemGit = "/usr/bin/git"

// installShims puts a directory first on PATH, with a shim for each program that needs one and that the user has.
func (b *Broker) installShims(brokered bool, made []string) error {
	links := map[string]string{}
	standIn := func(names ...string) {
		for _, name := range names {
			if _, err := b.realProgram(name); err == nil {
				links[name] = b.plan.Self
			}
		}
	}
	if brokered {
		standIn(grant.BrokeredPrograms...)
		if program, _ := b.realProgram("git"); (program == systemGit || program == "/bin/git") && isRegular(systemGit) {
			b.plan.Base.StandIns = map[string]string{systemGit: b.plan.Self}
		}
	}
	if b.plan.Grant.SeeksServers {
		standIn("lsof", "fuser")
		b.env = b.env.With(envServers + "=" + listServers())
	}
	if len(made) > 0 {
		links["mkdir"] = b.plan.Self
		b.env = b.env.With(envMade + "=" + strings.Join(made, "\n"))
	}
	if corepack, err := b.realProgram("corepack"); err == nil {
		b.addCorepackLinks(links, corepack)
		b.env = b.env.With(envCorepack + "=" + b.corepackDir())
	}
	if len(links) == 0 {
		return nil
	}
	b.shims = b.programsDir() + "/" + state.Key(fmt.Sprintf("%q", links)) + "/" + shimDir
	b.plan.Base.Read, b.env = append(b.plan.Base.Read, b.shims), b.env.With("PATH="+b.shims+":"+b.env.Get("PATH"))
	return makeLinks(b.shims, links)
}

func isRegular(file string) bool {
	info, err := os.Lstat(file)
	return err == nil && info.Mode().IsRegular()
}

// linkSelf makes the gate's binary stand in dir under each of the names.
func (b *Broker) linkSelf(dir string, names ...string) error {
	links := map[string]string{}
	for _, name := range names {
		links[name] = b.plan.Self
	}
	return makeLinks(dir, links)
}

func makeLinks(dir string, targets map[string]string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for name, target := range targets {
		if err := os.Symlink(target, dir+"/"+name); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}
