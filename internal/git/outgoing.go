package git

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// Past these limits, what would be pushed is not read.
const (
	mostOutgoing     = 1000
	mostOutgoingText = 32 << 20
	outgoingTime     = 10 * time.Second
)

// AllBranches and AllTags stand for many tips.
const (
	AllBranches = "--branches"
	AllTags     = "--tags"
)

// Outgoing is what a push would give a remote.
type Outgoing struct {
	// Paths are those that any of the commits changes.
	Paths []string
	// Text holds their messages and authors, and each line that any of them adds.
	Text string
}

// ReadOutgoing reads the commits that tips lead to and known do not. Either may name what does not exist,
// and known may be rev-list's --remotes. program is the git to ask. It uses only plumbing, which no setting makes hide anything.
func ReadOutgoing(program, gitDir string, tips, known []string) (out Outgoing, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), outgoingTime)
	defer cancel()
	query := Offline(program, gitDir)
	query.Env, query.Most = append(query.Env, "GIT_NO_REPLACE_OBJECTS=1", "GIT_GRAFT_FILE=/dev/null/none"), mostOutgoingText
	input, args := "", []string{"rev-list", "--ignore-missing", fmt.Sprint("-n", mostOutgoing+1), "--stdin"}
	for _, tip := range tips {
		if tip == AllBranches || tip == AllTags {
			args = append(args, tip)
		} else if tip != "" { // An empty line would end the input.
			input += tip + "\n"
		}
	}
	args = append(args, "--not")
	for _, commit := range known {
		if strings.HasPrefix(commit, "--remotes") {
			args = append(args, commit)
		} else {
			input += "^" + commit + "\n"
		}
	}
	commits, err := query.Output(ctx, input, args...)
	if err != nil || commits == "" {
		return out, errors.Unwrap(err) // git's complaint may quote a file.
	}
	if strings.Count(commits, "\n") > mostOutgoing {
		return out, fmt.Errorf("they are more than %d", mostOutgoing)
	}
	// Of a merge, -c shows what none of its parents has.
	diff := []string{"diff-tree", "--stdin", "--root", "-r", "-c", "--no-renames", "--ignore-submodules=none"}
	names, err := query.Output(ctx, commits, append(diff, "--no-commit-id", "--name-only", "-z")...)
	if err != nil {
		return out, errors.Unwrap(err)
	}
	patches, err := query.Output(ctx, commits, append(diff, "--always", "--pretty=raw", "--encoding=UTF-8", "--text", "-U0")...)
	out.Paths, out.Text = SplitNames(names), additions(patches)
	return out, errors.Unwrap(err)
}

// additions keeps the lines that patches add, those of messages, which are indented, and who made each commit.
func additions(patches string) string {
	var out strings.Builder
	for line := range strings.Lines(patches) {
		isIndented := line[0] == ' ' && !strings.HasPrefix(line, " -") // That is a line which a merge removes.
		if line[0] == '+' || isIndented || strings.HasPrefix(line, "author ") || strings.HasPrefix(line, "committer ") {
			out.WriteString(strings.TrimLeft(line, "+ "))
		}
	}
	return out.String()
}
