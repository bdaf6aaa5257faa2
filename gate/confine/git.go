package confine

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"

	"agy-auto/gate/confine/guard"
	"agy-auto/gate/vfs"
	"agy-auto/internal/jail"
	"agy-auto/internal/text"
)

// gitCall is a call of git on a repository that the plan knows.
type gitCall struct {
	*session
	call    *call
	program string
	repo    repository
	// options come before the subcommand, and args start with it.
	options, args []string
	// hooks is where the repository's real hooks are, and work the call's own directory.
	hooks, work string
	config      []gitSetting
	// before is the index as the call found it.
	before indexFacts
	// guardedBefore holds the guarded working files as a merge found them.
	guardedBefore map[string]workingFile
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
func (s *session) git(ctx context.Context, c *call) (int, error) {
	g, ok := s.parseGit(c)
	if !ok {
		return 0, errYourself
	}
	clearance := s.vet(s.scope, s.Grant, g.call.dir, slices.Concat([]string{"git"}, g.doubtfulOptions(), g.args))
	if clearance < Careful && !s.ReadOnly && g.isChore() {
		clearance = Careful
	}
	switch {
	case clearance == Reads && len(s.credentials) == 0 && !s.gitConfigWithheld:
		return 0, errYourself
	case clearance == Jailed || slices.ContainsFunc(g.args, isUnsafePaths) || clearance == Remote && !g.safeOutside():
		return 0, s.broker.refuse([]string{"git", g.args[0]})
	}
	index, err := g.readIndex(ctx)
	switch {
	case err != nil:
		return 0, err
	case clearance == Reads && len(index.credentials) == 0 && !s.gitConfigWithheld:
		return 0, errYourself
	case clearance == Reads:
		return runJailed(ctx, g.jail(index), g.command(g.environment(s.env)))
	case clearance == Remote && len(index.strangers) > 0 && !s.KnownPrograms:
		return 0, s.broker.refuse([]string{"git", g.args[0]})
	}
	return g.change(ctx, index, clearance)
}

// isUnsafePaths spots the option that lets git apply write into .git.
func isUnsafePaths(arg string) bool {
	return strings.HasPrefix(arg, "--unsa") || arg == "--uns"
}

// safeOutside reports whether confined code has no say in git's configuration.
func (g *gitCall) safeOutside() bool {
	writable := g.base.Backend == jail.Landlock && within(g.repo.common, g.base.Write)
	return g.KnownPrograms || !slices.Contains(g.options, "-c") && !writable
}

// callerVariables are those of the caller's that git gets: none names a program or a file.
var callerVariables = []string{
	"GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL", "GIT_COMMITTER_DATE",
	"GIT_REFLOG_ACTION", "GIT_OPTIONAL_LOCKS", "GIT_LITERAL_PATHSPECS", "LANG", "LC_ALL", "TZ",
}

// parseGit declines a call that chooses its repository by other means than its directory.
func (s *session) parseGit(c *call) (g *gitCall, ok bool) {
	moved := *c
	g = &gitCall{session: s, call: &moved, args: c.argv[1:]}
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
	if moved.dir, err = vfs.Resolve("/", moved.dir, true); err != nil {
		return nil, false
	}
	if g.program, err = s.realProgram("git"); err != nil {
		return nil, false
	}
	g.repo, ok = s.repositoryAt(moved.dir)
	index := g.indexFile()
	return g, ok && g.names("GIT_DIR", g.repo.dir) && g.names("GIT_WORK_TREE", g.repo.tree) && g.names("GIT_OBJECT_DIRECTORY", "") &&
		path.Dir(index) == g.repo.dir && strings.Contains(path.Base(index), "index")
}

// names reports whether one of the caller's variables is unset or leads to want.
func (g *gitCall) names(variable, want string) bool {
	target, _ := vfs.Resolve(g.call.dir, g.call.env.get(variable), true)
	return g.call.env.get(variable) == "" || target == want
}

// indexFile is the index to work on. During a commit, git names another for its hooks.
func (g *gitCall) indexFile() string {
	if name := g.call.env.get("GIT_INDEX_FILE"); name != "" {
		file, _ := vfs.Resolve(g.repo.tree, name, true)
		return file
	}
	return g.repo.dir + "/index"
}

// environment is base, pinned to the repository.
func (g *gitCall) environment(base environment) environment {
	base = base.filter(func(name, value string) bool { return name != "GIT_CONFIG_GLOBAL" || value != os.DevNull })
	return base.with(g.call.env.filter(func(name, _ string) bool { return slices.Contains(callerVariables, name) })...).with(
		"GIT_DIR="+g.repo.dir, "GIT_WORK_TREE="+g.repo.tree, "PATH="+g.trustedPath(),
		"GIT_PAGER=cat", "GIT_EDITOR=true", "GIT_SEQUENCE_EDITOR=true", "GIT_TERMINAL_PROMPT=0").with(g.indexVariable()...)
}

func (g *gitCall) indexVariable() []string {
	if file := g.indexFile(); file != g.repo.dir+"/index" {
		return []string{"GIT_INDEX_FILE=" + file}
	}
	return nil
}

// command puts settings after the caller's options, since the last one wins.
func (g *gitCall) command(env environment, settings ...string) *exec.Cmd {
	args := slices.Clone(g.options)
	for _, setting := range append(settings, "core.fsmonitor=false") {
		args = append(args, "-c", setting)
	}
	return g.call.command(g.program, append(args, g.args...), env)
}

// jail is the jail of unknown code, with the user's git configuration. Tracked
// credentials show, or git would take them for emptied and commit that.
func (g *gitCall) jail(index indexFacts) jail.Spec {
	spec := g.spec()
	files, _ := userGitConfig(g.scope)
	if spec.Read = append(spec.Read, files...); g.work != "" {
		spec.Read = append(spec.Read, g.work)
	}
	spec.Hidden = append(slices.DeleteFunc(spec.Hidden, func(file string) bool { return slices.Contains(index.credentials, file) }), index.strangers...)
	spec.Network, spec.Ports, spec.StandIns = false, nil, nil
	return spec
}

// change runs a call that may write to the repository.
func (g *gitCall) change(ctx context.Context, index indexFacts, clearance Clearance) (code int, err error) {
	g.before = index
	settings, err := g.prepare(ctx, index, clearance)
	defer os.RemoveAll(g.work)
	if err != nil {
		return 0, err
	}
	ticket, release := g.issue(g)
	defer release()
	ticket = append(ticket, "TMPDIR="+g.work+"/tmp")
	g.stashed = g.listStashes()
	g.sweep(g.Projects) // Before git can commit what was planted.
	if err := g.checkWorkingFiles(ctx); err != nil {
		return 0, err
	}
	if g.writesWorkTree() {
		if err := g.beginCheckout(); err != nil {
			return 0, err
		}
		defer g.endCheckout(ctx)
	}
	env := g.environment(g.env).with(ticket...)
	if clearance == Remote {
		settings = append(settings, "fetch.recurseSubmodules=no", "submodule.recurse=false")
		code, err = runFree(ctx, g.command(g.environment(g.inherited).with(ticket...), settings...))
	} else {
		code, err = g.changeJailed(ctx, index, clearance, g.command(env, settings...))
	}
	if g.merges() {
		err = errors.Join(err, g.revertMerged(ctx, env, settings))
	} else if g.stages() {
		err = errors.Join(err, g.unstageBarred(ctx, env, settings))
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
	log, _ := text.ReadFile(g.repo.common + "/logs/refs/stash")
	for line := range strings.Lines(string(log)) {
		if fields := strings.Fields(line); len(fields) > 1 {
			ids = append(ids, fields[1])
		}
	}
	return ids
}

func (g *gitCall) changeJailed(ctx context.Context, index indexFacts, clearance Clearance, cmd *exec.Cmd) (int, error) {
	spec := g.jail(index)
	spec.Write = slices.Concat(spec.Write, []string{g.repo.common, g.work + "/tmp"})
	if clearance == Changes {
		spec.Write = append(spec.Write, g.repo.tree)
	}
	// A checkout must be able to change CI files and rails, as it does outside.
	spec.Protected = append(slices.DeleteFunc(spec.Protected, func(file string) bool {
		return vfs.Within(file, g.repo.common) || vfs.Within(g.repo.common, file) && path.Base(file) == ".git" ||
			clearance == Changes && vfs.Within(file, g.repo.tree) && slices.Contains(g.steering, file) && g.comesWithBranch(file)
	}), g.repo.common+"/hooks")
	if !g.writesWorkTree() {
		return runJailed(ctx, spec, cmd)
	}
	// Other calls write working files. Confined code runs beside them, and might swap a directory for a link into .git.
	watch, err := guard.Watch([]guard.Item{{Base: path.Dir(g.repo.common), Name: path.Base(g.repo.common), Kind: guard.Repository}}, nil)
	if err != nil {
		return 0, err
	}
	defer func() { report(g.call.streams[2], watch.Close()...) }()
	return runJailed(ctx, spec, cmd)
}
