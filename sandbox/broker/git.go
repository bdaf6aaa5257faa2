package broker

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"

	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
	"agy-auto/internal/text"
	"agy-auto/sandbox/environ"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/guard"
	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/plan"
	"agy-auto/sandbox/repair"
)

// gitCall is a call of git on a repository that the plan knows.
type gitCall struct {
	broker  *Broker
	plan    *plan.Plan
	call    *call
	program string
	repo    git.Repository
	// options come before the subcommand, and args start with it.
	options, args []string
	// hooks is where the repository's real hooks are, and work the call's own directory.
	hooks, work string
	config      []gitSetting
	// before is the index as the call found it.
	before indexFacts
	// guardedBefore holds the guarded working files as a merge found them.
	guardedBefore map[string]repair.State
	// stashed are the stashes that the call found.
	stashed []string
}

// git runs a call with the least that it needs:
//
//   - local work, in a second jail where the git directory is writable;
//   - work with a remote, outside, as it would run alone;
//   - anything else, where it was made.
//
// In the first two, git's hooks come back to the broker and run as unknown code.
func (b *Broker) git(ctx context.Context, c *call) (int, error) {
	g, ok := b.parseGit(c)
	if !ok {
		return 0, errRunLocally
	}
	clearance := b.plan.Policy.Vet(b.plan.Grant, g.call.dir, slices.Concat([]string{"git"}, g.doubtfulOptions(), g.args))
	if clearance < grant.ChangesGitDir && !b.plan.Grant.ReadOnly && g.isHookRunnerCall() {
		clearance = grant.ChangesGitDir
	}
	switch {
	case clearance == grant.Reads && len(b.plan.Found.Credentials) == 0 && !b.plan.GitConfigWithheld:
		return 0, errRunLocally
	case clearance == grant.Jailed || slices.ContainsFunc(g.args, isUnsafePaths) || clearance == grant.Remote && !g.safeOutside():
		return 0, b.refuse([]string{"git", g.args[0]})
	}
	index, err := g.readIndex(ctx)
	switch {
	case err != nil:
		return 0, err
	case clearance == grant.Reads && len(index.credentials) == 0 && !b.plan.GitConfigWithheld:
		return 0, errRunLocally
	case clearance == grant.Reads:
		return g.broker.runJailed(ctx, g.jail(index), g.command(g.environment(b.env)))
	case clearance == grant.Remote && len(index.foreign) > 0 && !b.plan.Grant.KnownPrograms:
		return 0, b.refuse([]string{"git", g.args[0]})
	}
	return g.change(ctx, index, clearance)
}

// isUnsafePaths spots the option that lets git apply write into .git.
func isUnsafePaths(arg string) bool {
	return strings.HasPrefix(arg, "--unsa") || arg == "--uns"
}

// safeOutside reports whether confined code has no say in git's configuration.
func (g *gitCall) safeOutside() bool {
	writable := g.plan.Base.Backend == jail.Landlock && fspath.WithinAny(g.repo.Common, g.plan.Base.Write)
	return g.plan.Grant.KnownPrograms || !slices.Contains(g.options, "-c") && !writable
}

// callerVariables are those of the caller's that git gets: none names a program or a file.
var callerVariables = []string{
	"GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL", "GIT_COMMITTER_DATE",
	"GIT_REFLOG_ACTION", "GIT_OPTIONAL_LOCKS", "GIT_LITERAL_PATHSPECS", "LANG", "LC_ALL", "TZ",
}

// parseGit declines a call that chooses its repository by other means than its directory.
func (b *Broker) parseGit(c *call) (g *gitCall, ok bool) {
	moved := *c
	g = &gitCall{broker: b, plan: b.plan, call: &moved, args: c.argv[1:]}
	for len(g.args) > 1 && strings.HasPrefix(g.args[0], "-") {
		switch g.args[0] {
		case "-C":
			if path.IsAbs(g.args[1]) {
				moved.dir = ""
			}
			moved.dir, g.args = moved.dir+"/"+g.args[1], g.args[2:]
		case "-c":
			g.options, g.args = append(g.options, g.args[:2]...), g.args[2:]
		case "--no-pager", "-P", "--no-optional-locks", "--literal-pathspecs":
			g.options, g.args = append(g.options, g.args[0]), g.args[1:]
		default:
			return nil, false
		}
	}
	if len(g.args) == 0 || strings.HasPrefix(g.args[0], "-") || g.args[0] == "init" || g.args[0] == "clone" {
		return nil, false
	}
	var err error
	if moved.dir, err = fspath.Resolve("/", moved.dir, true); err != nil {
		return nil, false
	}
	if g.program, err = b.realProgram("git"); err != nil {
		return nil, false
	}
	g.repo, ok = b.plan.RepositoryAt(moved.dir)
	index := g.indexFile()
	return g, ok && g.names("GIT_DIR", g.repo.Dir) && g.names("GIT_WORK_TREE", g.repo.Tree) && g.names("GIT_OBJECT_DIRECTORY", "") &&
		path.Dir(index) == g.repo.Dir && strings.Contains(path.Base(index), "index")
}

// names reports whether one of the caller's variables is unset or leads to want.
func (g *gitCall) names(variable, want string) bool {
	target, _ := fspath.Resolve(g.call.dir, g.call.env.Get(variable), true)
	return g.call.env.Get(variable) == "" || target == want
}

// indexFile is the index to work on. During a commit, git names another for its hooks.
func (g *gitCall) indexFile() string {
	if name := g.call.env.Get("GIT_INDEX_FILE"); name != "" {
		file, _ := fspath.Resolve(g.repo.Tree, name, true)
		return file
	}
	return g.repo.Dir + "/index"
}

// environment is base, pinned to the repository.
func (g *gitCall) environment(base environ.List) environ.List {
	base = base.Filter(func(name, value string) bool { return name != "GIT_CONFIG_GLOBAL" || value != os.DevNull })
	return base.With(g.call.env.Filter(func(name, _ string) bool { return slices.Contains(callerVariables, name) })...).With(
		"GIT_DIR="+g.repo.Dir, "GIT_WORK_TREE="+g.repo.Tree, "PATH="+g.broker.trustedPath(),
		"GIT_PAGER=cat", "GIT_EDITOR=true", "GIT_SEQUENCE_EDITOR=true", "GIT_TERMINAL_PROMPT=0").With(g.indexVariable()...)
}

func (g *gitCall) indexVariable() []string {
	if file := g.indexFile(); file != g.repo.Dir+"/index" {
		return []string{"GIT_INDEX_FILE=" + file}
	}
	return nil
}

// command puts settings after the caller's options, since the last one wins.
func (g *gitCall) command(env environ.List, settings ...string) *exec.Cmd {
	args := slices.Clone(g.options)
	for _, setting := range append(settings, "core.fsmonitor=false") {
		args = append(args, "-c", setting)
	}
	return g.call.command(g.program, append(args, g.args...), env)
}

// jail is the jail of unknown code, with the user's git configuration. Tracked
// credentials show, or git would take them for emptied and commit that.
func (g *gitCall) jail(index indexFacts) jail.Spec {
	spec := g.plan.Spec()
	files, _ := g.plan.UserGitConfig()
	if spec.Read = append(spec.Read, files...); g.work != "" {
		spec.Read = append(spec.Read, g.work)
	}
	spec.Hidden = append(slices.DeleteFunc(spec.Hidden, func(file string) bool { return slices.Contains(index.credentials, file) }), index.foreign...)
	spec.Network, spec.Ports, spec.StandIns = false, nil, nil
	return spec
}

// change runs a call that may write to the repository.
func (g *gitCall) change(ctx context.Context, index indexFacts, clearance grant.Clearance) (code int, err error) {
	g.before = index
	settings, err := g.prepare(ctx, index, clearance)
	defer os.RemoveAll(g.work)
	if err != nil {
		return 0, err
	}
	token, release := g.broker.issue(g)
	defer release()
	token = append(token, "TMPDIR="+g.work+"/tmp")
	g.stashed = g.listStashes()
	g.broker.repair.Sweep(g.plan.Grant.Where.Projects) // Before git can commit what was planted.
	if err := g.checkWorkingFiles(ctx); err != nil {
		return 0, err
	}
	if g.writesWorkTree() {
		end, err := g.beginCheckout(ctx)
		if err != nil {
			return 0, err
		}
		defer end()
	}
	env := g.environment(g.broker.env).With(token...)
	if clearance == grant.Remote {
		settings = append(settings, "fetch.recurseSubmodules=no", "submodule.recurse=false")
		code, err = runOutside(ctx, g.command(g.environment(g.broker.inherited).With(token...), settings...))
	} else {
		code, err = g.changeJailed(ctx, index, clearance, g.command(env, settings...))
	}
	if g.merges() {
		err = errors.Join(err, g.revertMerged(ctx, env, settings))
	} else if g.stages() {
		err = errors.Join(err, g.unstageGuarded(ctx, env, settings))
	}
	if g.args[0] == "stash" {
		g.broker.mu.Lock()
		defer g.broker.mu.Unlock()
		g.broker.stashes = max(0, g.broker.stashes+len(g.listStashes())-len(g.stashed))
	}
	return code, err
}

// listStashes returns the commits of the stashes.
func (g *gitCall) listStashes() (ids []string) {
	log, _ := text.ReadFile(g.repo.Common + "/logs/refs/stash")
	for line := range strings.Lines(string(log)) {
		if fields := strings.Fields(line); len(fields) > 1 {
			ids = append(ids, fields[1])
		}
	}
	return ids
}

func (g *gitCall) changeJailed(ctx context.Context, index indexFacts, clearance grant.Clearance, cmd *exec.Cmd) (int, error) {
	spec := g.jail(index)
	spec.Write = slices.Concat(spec.Write, []string{g.repo.Common, g.work + "/tmp"})
	if clearance == grant.Changes {
		spec.Write = append(spec.Write, g.repo.Tree)
	}
	// A checkout must be able to change CI files and rails, as it does outside.
	spec.Protected = append(slices.DeleteFunc(spec.Protected, func(file string) bool {
		return fspath.Within(file, g.repo.Common) || fspath.Within(g.repo.Common, file) && path.Base(file) == ".git" ||
			clearance == grant.Changes && fspath.Within(file, g.repo.Tree) && slices.Contains(g.plan.Found.Guarded, file) && g.plan.ComesWithBranch(file)
	}), g.repo.Common+"/hooks")
	if !g.writesWorkTree() {
		return g.broker.runJailed(ctx, spec, cmd)
	}
	// Other calls write working files. Confined code runs beside them, and might swap a directory for a link into .git.
	watch, err := guard.Watch([]guard.Item{{Base: path.Dir(g.repo.Common), Name: path.Base(g.repo.Common), Kind: guard.Repository}}, nil)
	if err != nil {
		return 0, err
	}
	defer func() { repair.Report(g.call.streams[2], watch.Close()...) }()
	return g.broker.runJailed(ctx, spec, cmd)
}
