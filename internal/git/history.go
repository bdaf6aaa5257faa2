package git

import (
	"context"
	"errors"
	"os/exec"
	"strings"
)

// ErrTree says that an id names a tree, whose files may belong at any path.
var ErrTree = errors.New("a tree and not a commit")

// Unreferenced returns the paths that are changed by the commit id and its ancestors, less those commits
// that a ref or a reflog leads to. An id that names nothing changes nothing. program is the git to ask.
func Unreferenced(program, gitDir, id string) ([]string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), queryTime)
	defer cancel()
	query := Offline(program, gitDir)
	ask := func(input string, args ...string) (string, error) {
		out, err := query.Output(ctx, input, args...)
		if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 && args[0] == "rev-parse" {
			return "", nil
		}
		return out, errors.Unwrap(err) // git's complaint may quote a file.
	}
	commit, err := ask("", "rev-parse", "--quiet", "--verify", id+"^{commit}")
	if err != nil {
		return nil, err
	}
	if commit == "" {
		tree, err := ask("", "rev-parse", "--quiet", "--verify", id+"^{tree}")
		if tree != "" {
			err = ErrTree
		}
		return nil, err
	}
	commits, err := ask("", "rev-list", strings.TrimSpace(commit), "--not", "--all", "--reflog")
	if err != nil || commits == "" {
		return nil, err
	}
	names, err := ask(commits, "diff-tree", "--stdin", "--root", "-r", "-m", "--no-commit-id", "--name-only", "-z")
	return SplitNames(names), err
}

// SkipLosesNothing reports whether a rebase has stopped at a commit that has become empty, or that another branch or a tag holds.
// program is the git to ask.
func SkipLosesNothing(program, gitDir string) bool {
	query := Offline(program, gitDir)
	holders, err := query.Ask("for-each-ref", "--format=%(refname)", "--contains=REBASE_HEAD", "refs/heads", "refs/remotes", "refs/tags")
	if err != nil {
		return false
	}
	rebased, _ := readFile(gitDir + "/rebase-merge/head-name") // A rebase has one of the two.
	applied, _ := readFile(gitDir + "/rebase-apply/head-name")
	for ref := range strings.FieldsSeq(holders) {
		if ref != strings.TrimSpace(rebased+applied) {
			return true
		}
	}
	_, err = query.Ask("diff-index", "--cached", "--quiet", "HEAD", "--")
	return err == nil
}
