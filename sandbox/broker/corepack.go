package broker

import (
	"os"
	"path"
	"slices"
	"strings"

	"agy-auto/internal/fspath"
	"agy-auto/internal/text"
)

// `corepack enable` puts links beside Node, where the jail cannot write. Its shim has them put in the project's caches.
// No directory that jailed code writes may be on PATH, so a link among the shims leads to each, and to nothing until then.

// envCorepack names that directory.
const envCorepack = "AGY_AUTO_COREPACK"

func (b *Broker) corepackDir() string { return b.plan.Cache + "/corepack-bin" }

// addCorepackLinks adds its shim and those links. Jailed code can put anything in corepackDir, so a privileged command
// gets the user's own program, or else the launcher that `corepack enable` would link to.
func (b *Broker) addCorepackLinks(links map[string]string, corepack string) {
	links["corepack"] = b.plan.Self
	for _, name := range []string{"pnpm", "pnpx", "yarn", "yarnpkg"} {
		if !b.plan.Grant.Privileged() {
			links[name] = b.corepackDir() + "/" + name
		} else if _, err := b.realProgram(name); err != nil {
			launcher, _ := fspath.Resolve("/", corepack, true) // realProgram has resolved it already.
			links[name] = path.Dir(launcher) + "/" + name + ".js"
		}
	}
}

// corepackArgs sends enable and disable to dir, unless they name a directory of their own.
func corepackArgs(argv []string, dir string) []string {
	namesOne := slices.ContainsFunc(argv, func(arg string) bool { return strings.HasPrefix(arg, "--install-directory") })
	if len(argv) < 2 || !text.Among("enable disable", argv[1]) || namesOne || os.MkdirAll(dir, 0o700) != nil {
		return argv
	}
	return slices.Insert(argv, 2, "--install-directory", dir)
}
