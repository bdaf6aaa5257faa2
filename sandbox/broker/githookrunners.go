package broker

import (
	"slices"
	"strings"
)

// isHookRunnerCall reports whether this is one of the calls by which hook runners such as
// lint-staged and pre-commit put unstaged work aside and back. They lose nothing
// that confined code could not overwrite by itself.
func (g *gitCall) isHookRunnerCall() bool {
	if slices.Contains(g.doubtfulOptions(), "-c") {
		return false
	}
	args := g.args
	if paths := slices.Index(args, "--"); paths >= 0 && args[len(args)-1] != "." {
		args = args[:paths+1]
	}
	patch := g.repo.Dir + "/lint-staged_unstaged.patch"
	if i := slices.Index(args, "--output"); i >= 0 && slices.Index(args, patch) != i+1 {
		return false // Git would take even an option for the file's name.
	}
	args = slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return slices.Contains(hookRunnerOptions, arg) })
	is := func(lines ...string) bool {
		return slices.ContainsFunc(lines, func(line string) bool {
			return slices.EqualFunc(args, strings.Fields(line), func(arg, want string) bool {
				return arg == want || want == "PATCH" && arg == patch
			})
		})
	}
	if is("write-tree", "stash create", "update-index --again", "update-index --refresh", "checkout -- .") ||
		is("diff --output PATCH --", "apply PATCH") || len(args) > 2 && args[0] == "stash" && args[1] == "store" {
		return true
	}
	// These wait for the runner's backup: lint-staged carries on when saving has failed.
	g.broker.mu.Lock()
	defer g.broker.mu.Unlock()
	return g.broker.stashes > 0 && is("checkout --", "restore --worktree --", "reset --hard HEAD",
		"stash apply --index 0", "stash apply --index refs/stash@{0}",
		"stash drop", "stash drop 0", "stash drop stash@{0}", "stash drop refs/stash@{0}")
}

// doubtfulOptions are the call's options, less the restrainingSettings.
func (g *gitCall) doubtfulOptions() (options []string) {
	for _, option := range g.options {
		options = append(options, option)
		if slices.Contains(restrainingSettings, option) {
			options = options[:len(options)-2] // With its -c.
		}
	}
	return options
}

// restrainingSettings are those by which hook runners, and git in a partial clone, make git do less.
var restrainingSettings = []string{
	"submodule.recurse=false", "submodule.recurse=0", "core.useBuiltinFSMonitor=false", "fetch.negotiationAlgorithm=noop",
}

// hookRunnerOptions make no difference to what such a call can touch.
var hookRunnerOptions = []string{
	"--quiet", "-q", "-v", "--force", "--binary", "--unified=0", "--no-color", "--no-ext-diff", "--src-prefix=a/", "--dst-prefix=b/",
	"--patch", "--submodule=short", "--whitespace=nowarn", "--recount", "--unidiff-zero", "--3way",
}
