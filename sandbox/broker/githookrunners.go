package broker

import (
	"context"
	"slices"
	"strings"

	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
	"agy-auto/internal/text"
)

// isHookRunnerCall reports whether this is one of the calls by which hook runners such as
// lint-staged and pre-commit put unstaged work aside and back. They lose nothing
// that confined code could not overwrite by itself.
func (g *gitCall) isHookRunnerCall() bool {
	args, patch := g.args, g.repo.Dir+"/lint-staged_unstaged.patch"
	if paths := slices.Index(args, "--"); paths >= 0 && args[len(args)-1] != "." {
		args = args[:paths+1]
	}
	output := slices.Index(args, "--output") // git would take even an option for the file's name.
	if slices.Contains(g.doubtfulOptions(), "-c") || output >= 0 && slices.Index(args, patch) != output+1 {
		return false
	}
	args = slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return slices.Contains(hookRunnerOptions, arg) })
	is := func(lines ...string) bool {
		return slices.ContainsFunc(lines, func(line string) bool { return slices.Equal(args, strings.Fields(line)) })
	}
	switch {
	case is("write-tree", "stash create", "update-index --again", "update-index --refresh", "checkout -- ."),
		slices.Equal(args, gitArgs{"diff", "--output", patch, "--"}), slices.Equal(args, gitArgs{"apply", patch}),
		len(args) > 2 && args.is("stash") && args.then("store"):
		return true
	}
	// These wait for the runner's backup: lint-staged carries on when saving has failed.
	g.broker.mu.Lock()
	defer g.broker.mu.Unlock()
	return g.broker.stashes > 0 && is("checkout --", "restore --worktree --", "reset --hard HEAD",
		"stash apply --index 0", "stash apply --index refs/stash@{0}",
		"stash drop", "stash drop 0", "stash drop stash@{0}", "stash drop refs/stash@{0}")
}

// savesUnstaged spots the call by which pre-commit saves unstaged changes as a patch, to take them out and apply them again.
// Both steps would fail half-way at a file that jailed code cannot change, so both are kept to the changeablePaths.
func (g *gitCall) savesUnstaged() bool {
	want := strings.Fields("diff-index --ignore-submodules --binary --exit-code --no-color --no-ext-diff")
	return !g.exposed && len(g.args) == len(want)+2 && slices.Equal(g.args[:len(want)], want) && g.args[len(want)+1] == "--"
}

// changeablePaths are pathspecs for the files of the work tree that jailed code can change.
func (g *gitCall) changeablePaths() (specs []string) {
	add := func(magic string, files []string) {
		for _, name := range g.namesInTree(files) {
			specs = append(specs, magic+name)
		}
	}
	if fspath.WithinAny(g.repo.Tree, g.plan.Writable()) {
		specs = []string{":/"}
	} else {
		add(":(top,literal)", g.plan.Grant.Where.Projects)
	}
	add(":(top,literal,exclude)", slices.Concat(g.plan.Found.Guarded, g.plan.Found.Credentials))
	return specs
}

// spareUnchangeable keeps a hook runner's checkout or reset from failing half-way, at a file that the jail
// cannot change. The work that it had taken out by then would be only in its backup.
func (g *gitCall) spareUnchangeable(ctx context.Context) error {
	switch line := strings.Join(g.args, " "); {
	case g.exposed:
	case line == "checkout -- ." && slices.Contains(g.options, "submodule.recurse=0") && g.call.dir == g.repo.Tree:
		g.args = append([]string{"checkout", "--"}, g.changeablePaths()...)
	case g.args.is("reset") && g.access == gitDirOnly && g.isHookRunnerCall():
		changed, err := g.ask(ctx, "diff", "--name-only", "--no-renames", "-z", "HEAD")
		names := slices.DeleteFunc(git.SplitNames(changed), func(name string) bool {
			file := g.repo.Tree + "/" + name
			return fspath.WithinAny(file, g.plan.Writable()) && !fspath.WithinAny(file, g.plan.Found.Guarded)
		})
		if len(names) > 0 {
			return failure("nothing was reset, since the jail cannot take back the changes to " + text.Some(names))
		}
		return err
	}
	return nil
}

// hookRunnerOptions make no difference to what such a call can touch.
var hookRunnerOptions = []string{
	"--quiet", "-q", "-v", "--force", "--binary", "--unified=0", "--no-color", "--no-ext-diff", "--src-prefix=a/", "--dst-prefix=b/",
	"--patch", "--submodule=short", "--whitespace=nowarn", "--recount", "--unidiff-zero", "--3way",
}
