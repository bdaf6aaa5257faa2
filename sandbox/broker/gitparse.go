package broker

import (
	"context"
	"path"
	"slices"
	"strings"

	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
)

// plainOptions are those of git itself that choose no repository and no program.
var plainOptions = []string{
	"--no-pager", "-P", "--paginate", "-p", "--no-optional-locks", "--no-replace-objects", "--no-advice", "--no-lazy-fetch",
	"--literal-pathspecs", "--glob-pathspecs", "--noglob-pathspecs", "--icase-pathspecs",
}

// parseGit reads git's own options. Those that choose a repository become the call's directory and variables.
func (b *Broker) parseGit(c *call) (g *gitCall, ok bool) {
	moved := *c
	g = &gitCall{broker: b, plan: b.plan, call: &moved, args: c.argv[1:]}
	for len(g.args) > 1 && strings.HasPrefix(g.args[0], "-") {
		option, value, attached := strings.Cut(g.args[0], "=")
		if slices.Contains(plainOptions, g.args[0]) {
			g.options, g.args = append(g.options, option), g.args[1:]
			continue
		}
		if g.args = g.args[1:]; !attached {
			value, g.args = g.args[0], g.args[1:]
		}
		switch {
		case option == "-C" && !attached:
			moved.jailDir, moved.dir = fspath.Under(moved.jailDir, value), fspath.Under(moved.dir, b.plan.OutsidePath(value))
		case option == "-c" && !attached:
			g.options = append(g.options, option, value)
		case option == "--git-dir":
			moved.env = moved.env.With("GIT_DIR=" + value)
		case option == "--work-tree":
			moved.env = moved.env.With("GIT_WORK_TREE=" + value)
		default:
			return nil, false
		}
	}
	if len(g.args) == 0 || g.args[0] == "" || g.args[0][0] == '-' {
		return nil, false
	}
	var err error
	if moved.dir, err = fspath.Resolve("/", moved.dir, true); err != nil {
		return nil, false
	}
	// Outside the work tree that it is told of, git works from that tree's root.
	if name := moved.env.Get("GIT_WORK_TREE"); name != "" && moved.env.Get("GIT_DIR") != "" {
		if tree, err := fspath.Resolve(moved.dir, name, true); err == nil && !fspath.Within(moved.dir, tree) {
			moved.dir, moved.env = tree, moved.env.With("GIT_WORK_TREE="+tree, "GIT_DIR="+fspath.Under(moved.dir, moved.env.Get("GIT_DIR")))
		}
	}
	g.program, err = b.realProgram("git")
	return g, err == nil
}

// doubtfulOptions are the call's options, less the settings that can do no harm through the broker.
func (g *gitCall) doubtfulOptions() (options []string) {
	for _, option := range g.options {
		options = append(options, option)
		if key, _, _ := strings.Cut(option, "="); git.NewKey(key).Matches(harmlessKeys) || slices.Contains(restrainingSettings, option) {
			options = options[:len(options)-2] // With its -c.
		}
	}
	return options
}

// harmlessKeys are so for one call. Most only tune git; the broker itself picks the repository, and runs hooks and a pager in the jail.
// They are not git.Plain, since in the configuration they would also change the answers to the broker's own questions.
const harmlessKeys = "safe.directory safe.barerepository core.hookspath core.pager " +
	"core.symlinks core.fscache core.compression core.loosecompression core.commitgraph core.multipackindex core.bigfilethreshold " +
	"core.deltabasecachelimit core.packedgitlimit core.packedgitwindowsize core.warnambiguousrefs feature.manyfiles index.version " +
	"index.threads checkout.workers gc.autodetach gc.autopacklimit gc.writecommitgraph maintenance.autodetach fetch.parallel " +
	"fetch.output fetch.writecommitgraph commit.status tag.forcesignannotated versionsort.suffix apply.whitespace " +
	"apply.ignorewhitespace am.keepcr am.threeway merge.log merge.stat merge.verbosity merge.renames merge.renamelimit " +
	"diff.ignoresubmodules diff.colormovedws diff.indentheuristic diff.interhunkcontext diff.relative diff.srcprefix diff.dstprefix " +
	"diff.suppressblankempty diff.wordregex diff.wserrorhighlight diff.autorefreshindex blame.date blame.coloring"

// restrainingSettings are those by which hook runners, and git in a partial clone, make git do less.
var restrainingSettings = []string{
	"submodule.recurse=false", "submodule.recurse=0", "core.useBuiltinFSMonitor=false", "fetch.negotiationAlgorithm=noop",
}

// staysInRepository reports whether the caller's variables lead git to the repository that its directory does.
func (g *gitCall) staysInRepository() bool {
	names := func(variable, want string) bool {
		target, _ := fspath.Resolve(g.call.dir, g.plan.OutsidePath(g.call.env.Get(variable)), true)
		return g.call.env.Get(variable) == "" || target == want
	}
	index := g.indexFile()
	return names("GIT_DIR", g.repo.Dir) && names("GIT_WORK_TREE", g.repo.Tree) && names("GIT_OBJECT_DIRECTORY", "") &&
		path.Dir(index) == g.repo.Dir && strings.Contains(path.Base(index), "index")
}

// indexFile is the index to work on. During a commit, git names another for its hooks.
func (g *gitCall) indexFile() string {
	if name := g.call.env.Get("GIT_INDEX_FILE"); name != "" {
		file, _ := fspath.Resolve(g.repo.Tree, name, true)
		return file
	}
	return g.repo.Dir + "/index"
}

// unaliased returns the arguments as git will run them. An alias that needs a shell leaves a subcommand that starts with "!".
func (g *gitCall) unaliased(ctx context.Context) (gitArgs, error) {
	args := g.args
	if args.is(plainSubcommands) || args.is(printers) || args.is("status rev-parse ls-files config reflog") {
		return args, nil // An alias cannot take the name of one of git's own.
	}
	config, err := g.readConfig(ctx)
	if err != nil {
		return nil, err
	}
	for seen := map[string]bool{}; !seen[args[0]]; { // git fails on a cycle.
		seen[args[0]] = true
		words := strings.Fields(config.Get(git.NewKey("alias." + args[0])))
		if len(words) == 0 {
			break
		}
		own, err := g.askDirectly(ctx, "--list-cmds=main,others")
		if err != nil || args.is(own) {
			return args, err
		}
		args = append(words, args[1:]...)
	}
	return args, nil
}
