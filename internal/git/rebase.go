package git

import (
	"context"
	"strings"
)

// SkipLosesNothing reports whether a rebase has stopped at a commit that has become empty, or that another branch or a tag holds.
// program is the git to ask.
func SkipLosesNothing(program, gitDir string) bool {
	ctx, cancel := context.WithTimeout(context.Background(), queryTime)
	defer cancel()
	query := Offline(program, gitDir)
	holders, err := query.Output(ctx, "", "for-each-ref", "--format=%(refname)", "--contains=REBASE_HEAD",
		"refs/heads", "refs/remotes", "refs/tags")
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
	_, err = query.Output(ctx, "", "diff-index", "--cached", "--quiet", "HEAD", "--")
	return err == nil
}
