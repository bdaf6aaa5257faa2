package broker

import (
	"context"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"agy-auto/internal/fspath"
)

var containerSettings = []string{"~/.docker/config.json", "~/.docker/cli-plugins", "~/.docker/contexts", "~/.config/containers"}

// composeFiles are those that Compose reads unasked, in the working directory or above it.
var composeFiles = []string{
	"compose.yaml", "compose.yml", "compose.override.yaml", "compose.override.yml", ".env",
	"docker-compose.yaml", "docker-compose.yml", "docker-compose.override.yaml", "docker-compose.override.yml",
}

// container runs docker or its like outside. It stays in the caller's directory: the daemon takes
// mounts by their names, so the links on the way are judged just before it starts, and get no private copies.
func (b *Broker) container(ctx context.Context, c *call) (int, error) {
	var options fileOptions
	switch has := func(word string) bool { return slices.Contains(c.argv[:min(3, len(c.argv))], word) }; {
	case has("save") || has("export"):
		options.writes = []string{"-o", "--output"}
	case has("load"):
		options.reads = []string{"-i", "--input"}
	}
	options.rename = b.outsideMounts
	return b.serveClient(c, options, func(cl *client) (int, error) {
		if err := b.checkSettings(containerSettings...); err != nil {
			return 0, err
		}
		if file, changed := b.changedComposeFile(c, cl.verdict.Reads); changed {
			return 0, refusal(file + " has changed since the command was approved. Run it as a command of its own")
		}
		return cl.runOutside(ctx, c.dir)
	})
}

// outsideMounts names the files in the jail's own /tmp as the daemon finds them. A path in a container stays as it is.
func (b *Broker) outsideMounts(argv []string) []string {
	argv = slices.Clone(argv)
	for i := 1; i < len(argv); i++ {
		option, start := splitOption(argv[i])
		if start == 0 || !strings.HasPrefix(option, "-") {
			option, start = argv[i-1], 0
		}
		isContext := i == len(argv)-1 && slices.Contains(argv[:min(3, i)], "build")
		isCopied := slices.Contains(argv[:min(3, i)], "cp")
		if !isContext && !isCopied && !slices.Contains([]string{"-v", "--volume", "--mount", "-f", "--file", "--env-file"}, option) {
			continue
		}
		fields := strings.Split(argv[i][start:], ",")
		for j, field := range fields {
			key := field[:strings.IndexByte(field, '=')+1]
			source, _, _ := strings.Cut(field[len(key):], ":")
			if key == "" || key == "source=" || key == "src=" {
				fields[j] = key + b.plan.OutsidePath(source) + field[len(key)+len(source):]
			}
		}
		argv[i] = argv[i][:start] + strings.Join(fields, ",")
	}
	return argv
}

// changedComposeFile finds one that unknown code may have rewritten since the command started. It could mount anything.
func (b *Broker) changedComposeFile(c *call, named []string) (string, bool) {
	composes := slices.ContainsFunc(c.argv, func(arg string) bool { return arg == "compose" || arg == "stack" })
	composes = composes || strings.HasSuffix(c.argv[0], "-compose")
	if onlyKnownPrograms := b.plan.Grant.KnownPrograms && b.repair.Alone(); !composes || onlyKnownPrograms {
		return "", false
	}
	files := slices.DeleteFunc(slices.Clone(named), func(file string) bool { return !isFile(file) })
	for _, dir := range append([]string{c.dir}, named...) {
		for ; fspath.WithinAny(dir, b.plan.Base.Write); dir = path.Dir(dir) {
			for _, name := range composeFiles {
				files = append(files, dir+"/"+name)
			}
		}
	}
	for _, file := range files {
		for _, stat := range []func(string, *unix.Stat_t) error{unix.Lstat, unix.Stat} {
			var info unix.Stat_t
			if stat(file, &info) == nil && info.Ctim.Nano() >= b.started {
				return file, true
			}
		}
	}
	return "", false
}
