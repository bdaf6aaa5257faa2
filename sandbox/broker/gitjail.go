package broker

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"

	"agy-auto/internal/fspath"
	"agy-auto/internal/text"
	"agy-auto/sandbox/environ"
	"agy-auto/sandbox/jail"
)

// callerVariables are those of the caller's that git gets: none names a program or a file.
var callerVariables = []string{
	"GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL", "GIT_COMMITTER_DATE",
	"GIT_REFLOG_ACTION", "GIT_OPTIONAL_LOCKS", "GIT_LITERAL_PATHSPECS", "GIT_MERGE_AUTOEDIT", "GIT_TERMINAL_PROMPT",
	"GIT_LFS_SKIP_SMUDGE", "LANG", "LC_ALL", "TZ", "COLUMNS", "NO_COLOR",
}

// environment is base, pinned to the repository.
func (g *gitCall) environment(base environ.List) environ.List {
	env := base.Filter(func(name, value string) bool { return name != "GIT_CONFIG_GLOBAL" || value != os.DevNull })
	env = env.With(g.call.env.Filter(func(name, _ string) bool { return slices.Contains(callerVariables, name) })...)
	env = env.With("PATH="+g.broker.trustedPath(), "GIT_PAGER=cat", "GIT_EDITOR=true", "GIT_SEQUENCE_EDITOR=true")
	if g.repo.Dir == "" {
		return env
	}
	env = env.With("GIT_DIR="+g.repo.Dir, "GIT_WORK_TREE="+g.repo.Tree)
	if file := g.indexFile(); file != g.repo.Dir+"/index" {
		env = env.With("GIT_INDEX_FILE=" + file)
	}
	if g.configCopy != nil {
		env = env.With("GIT_COMMON_DIR=" + g.configCopy.dir)
	}
	return env
}

// jobEnvironment is environment for the call itself, whose shims lead back to the broker.
func (g *gitCall) jobEnvironment(base environ.List) environ.List {
	return g.environment(base).With(g.broker.identify(g.job)...).With("TMPDIR=" + g.job.work + "/tmp")
}

func (g *gitCall) jailedEnvironment() environ.List {
	return g.jobEnvironment(g.broker.env).With(g.helpers.env...)
}

// command puts the broker's settings after the caller's options, since the last one wins.
func (g *gitCall) command(env environ.List, settings ...string) *exec.Cmd {
	args := slices.Clone(g.options)
	for _, setting := range slices.Concat(g.helpers.settings, settings, []string{"core.fsmonitor=false"}) {
		args = append(args, "-c", setting)
	}
	return g.call.command(g.program, append(args, g.args...), env)
}

// jail is the jail of unknown code, without the network and with the user's git configuration. Tracked
// credentials show, or git would take them for emptied and commit that.
func (g *gitCall) jail(index indexFacts) jail.Spec {
	spec := g.plan.Spec()
	files, _ := g.plan.UserGitConfig()
	spec.Read = slices.Concat(spec.Read, files, []string{g.repo.Tree, g.repo.Common}, g.workTreePointers())
	spec.Hidden = slices.DeleteFunc(spec.Hidden, func(file string) bool { return slices.Contains(index.credentials, file) })
	spec.Hidden = append(spec.Hidden, index.foreign...)
	spec.Network, spec.Tunnels, spec.Ports, spec.Diverted, spec.StandIns = false, false, nil, nil, nil
	spec.Masks = nil    // The others are empty, so that git can never record a stand-in.
	spec.Overlays = nil // git builds nothing, and a jail of its own would mount each anew.
	if g.files != nil {
		spec.Read = append(spec.Read, g.files.job.work)
	}
	if g.job != nil {
		spec.Read, spec.Write = append(spec.Read, g.job.work), append(slices.Clone(spec.Write), g.job.work+"/tmp")
		if g.usesLFS() && !g.exposed {
			spec.Write = append(spec.Write, g.repo.Common+"/lfs") // Even git status writes there.
		}
	}
	return spec
}

// workTreePointers are the .git files of the linked work trees. If git cannot see one, it forgets that work tree.
func (g *gitCall) workTreePointers() (files []string) {
	if g.args.is("worktree gc maintenance") {
		for _, tree := range g.repo.LinkedTrees() {
			files = append(files, tree+"/.git")
		}
	}
	return files
}

// changeJailed runs git in a jail where it may write the repository.
func (g *gitCall) changeJailed(ctx context.Context, cmd *exec.Cmd) (int, error) {
	spec := g.jail(g.before)
	if !g.exposed { // It is writable already, and may be a link by now.
		spec.Write = append(spec.Write, g.repo.Common)
		if g.access == workTree {
			spec.Write = append(spec.Write, g.repo.Tree)
		}
	}
	if g.configCopy != nil {
		spec.Write = append(spec.Write, g.configCopy.dir)
	}
	spec.Protected = append(slices.DeleteFunc(spec.Protected, g.mayWrite), g.repo.Common+"/hooks")
	g.openRemovedWorkTree(&spec)
	// While git writes working files, jailed code beside it might swap a directory for a link into .git.
	if g.args.writesWorkTree() && !g.broker.repair.Watches(g.repo.Common+"/config") {
		defer g.broker.repair.WatchRepository(g.repo.Common)()
	}
	return g.broker.runJailed(ctx, spec, cmd)
}

// mayWrite reports whether git may write a path that is read-only to other code.
func (g *gitCall) mayWrite(file string) bool {
	holdsRepository := path.Base(file) == ".git" && fspath.Within(g.repo.Common, file)
	if holdsRepository || fspath.Within(file, g.repo.Common) {
		return true
	}
	// A checkout must be able to change CI files and rails, as it does outside.
	isGuarded := fspath.Within(file, g.repo.Tree) && slices.Contains(g.plan.Found.Guarded, file)
	return g.access == workTree && isGuarded && g.plan.ComesWithBranch(file)
}

// openRemovedWorkTree lets git worktree take away one of the repository's own, with all that is in it.
func (g *gitCall) openRemovedWorkTree(spec *jail.Spec) {
	operands := g.args.operands()
	if !g.args.is("worktree") || len(operands) < 2 || !text.Among("remove move", operands[0]) {
		return
	}
	tree, _ := fspath.Resolve(g.call.dir, operands[1], true)
	if slices.Contains(g.plan.Grant.Where.Projects, tree) || !slices.Contains(g.repo.LinkedTrees(), tree) {
		return
	}
	inTree := func(file string) bool { return fspath.Within(file, tree) }
	if fspath.WithinAny(tree, spec.Write) && !fspath.WithinAny(path.Dir(tree), spec.Write) {
		spec.Write = append(spec.Write, path.Dir(tree)) // A person approved it, and removing an entry takes its directory.
	}
	spec.Protected, spec.Hidden = slices.DeleteFunc(spec.Protected, inTree), slices.DeleteFunc(spec.Hidden, inTree)
}

// runOwn runs a git command of the broker's own on the call's repository.
func (g *gitCall) runOwn(ctx context.Context, input string, args ...string) error {
	own := *g
	own.options, own.args, own.access = []string{"--literal-pathspecs"}, args, workTree
	cmd := own.command(own.jobEnvironment(g.broker.env), "core.hooksPath="+os.DevNull)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = g.repo.Tree, strings.NewReader(input), nil, nil
	if err := exitError(own.changeJailed(ctx, cmd)); err != nil {
		return fmt.Errorf("git %s: %w", args[0], err)
	}
	return nil
}
