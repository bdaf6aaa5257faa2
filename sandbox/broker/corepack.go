package broker

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"agy-auto/internal/fspath"
)

// `corepack enable` puts links beside Node, where the jail cannot write. Its shim has them put in the project's caches.
// No directory that jailed code writes may be on PATH, so a link among the shims leads to each, and to nothing until then.

// envCorepack names that directory.
const envCorepack = "AGY_AUTO_COREPACK"

var corepackPrograms = []string{"pnpm", "pnpx", "yarn", "yarnpkg"}

func (b *Broker) corepackDir() string { return b.plan.Cache + "/corepack-bin" }

// corepackTargets are where the links lead. Jailed code can put anything in corepackDir, so a privileged command
// gets the user's own program, or else the launcher that `corepack enable` would link to.
func (b *Broker) corepackTargets(corepack string) (targets []string) {
	for _, name := range corepackPrograms {
		if !b.plan.Grant.Privileged() {
			targets = append(targets, b.corepackDir()+"/"+name)
		} else if _, err := b.realProgram(name); err != nil {
			launcher, _ := fspath.Resolve("/", corepack, true) // realProgram has resolved it already.
			targets = append(targets, path.Dir(launcher)+"/"+name+".js")
		}
	}
	return targets
}

func (b *Broker) linkCorepackPrograms(targets []string) error {
	for _, target := range targets {
		link := b.shims + "/" + strings.TrimSuffix(path.Base(target), ".js")
		if err := os.Symlink(target, link); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

// corepackArgs sends enable and disable to dir, unless they name a directory of their own.
func corepackArgs(argv []string, dir string) []string {
	namesOne := slices.ContainsFunc(argv, func(arg string) bool { return strings.HasPrefix(arg, "--install-directory") })
	if len(argv) < 2 || argv[1] != "enable" && argv[1] != "disable" || namesOne || os.MkdirAll(dir, 0o700) != nil {
		return argv
	}
	return slices.Insert(argv, 2, "--install-directory", dir)
}
