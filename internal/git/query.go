package git

import (
	"cmp"
	"context"
	"errors"
	"os/exec"
	"slices"
	"strings"
)

// Query puts questions to git itself, about what is not read here: objects and history.
// It takes no lock and starts no file system monitor.
type Query struct {
	// Program is the git to run, in Dir, with Options before each subcommand.
	Program, Dir string
	Options      []string
	// Env is its environment; nil is this process's.
	Env []string
	// Most, if set, is the size of the longest answer.
	Most int
}

// answer is a bounded buffer.
type answer struct {
	text strings.Builder
	most int
}

var errTooLong = errors.New("the answer is too long")

func (a *answer) Write(p []byte) (int, error) {
	if a.most > 0 && a.text.Len()+len(p) > a.most {
		return 0, errTooLong
	}
	return a.text.Write(p)
}

// Offline is for a git directory whose configuration may be anyone's: plumbing starts no program, given that it cannot fetch.
func Offline(program, gitDir string) Query {
	return Query{
		Program: program, Dir: gitDir, Options: []string{"--git-dir", gitDir},
		Env: []string{"GIT_ALLOW_PROTOCOL=", "GIT_NO_LAZY_FETCH=1"},
	}
}

// QueryError is a question that git did not answer. It unwraps to the error of running git.
type QueryError struct {
	Subcommand, Stderr string
	Err                error
}

func (e *QueryError) Error() string {
	return "git " + e.Subcommand + ": " + cmp.Or(e.Stderr, e.Err.Error())
}
func (e *QueryError) Unwrap() error { return e.Err }

// Output returns what a subcommand prints when it is fed input.
func (q Query) Output(ctx context.Context, input string, args ...string) (string, error) {
	var stderr strings.Builder
	always := []string{"--no-optional-locks", "-c", "core.fsmonitor=false"}
	cmd := exec.CommandContext(ctx, q.Program, slices.Concat(always, q.Options, args)...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr = q.Dir, q.Env, strings.NewReader(input), &stderr
	out := &answer{most: q.Most}
	cmd.Stdout = out
	if err := cmd.Run(); err != nil {
		return "", &QueryError{args[0], strings.TrimSpace(stderr.String()), err}
	}
	return out.text.String(), nil
}
