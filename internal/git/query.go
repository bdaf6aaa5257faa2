package git

import (
	"cmp"
	"context"
	"errors"
	"os/exec"
	"slices"
	"strings"
	"time"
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
	// Run, if set, takes the place of Cmd.Run.
	Run func(*exec.Cmd) error
}

// Offline is for a git directory whose configuration may be anyone's: plumbing starts no program, given that it cannot fetch.
func Offline(program, gitDir string) Query {
	return Query{
		Program: program, Dir: gitDir, Options: []string{"--git-dir", gitDir},
		Env: []string{"GIT_ALLOW_PROTOCOL=", "GIT_NO_LAZY_FETCH=1"},
	}
}

// Output returns what a subcommand prints when it is fed input.
func (q Query) Output(ctx context.Context, input string, args ...string) (string, error) {
	var stderr strings.Builder
	out := &boundedBuffer{most: q.Most}
	always := []string{"--no-optional-locks", "-c", "core.fsmonitor=false"}
	cmd := exec.CommandContext(ctx, q.Program, slices.Concat(always, q.Options, args)...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = q.Dir, q.Env, out, &stderr
	if input != "" {
		cmd.Stdin = strings.NewReader(input)
	}
	if q.Run == nil {
		q.Run = (*exec.Cmd).Run
	}
	if err := q.Run(cmd); err != nil {
		return "", &QueryError{args[0], strings.TrimSpace(stderr.String()), err}
	}
	return out.text.String(), nil
}

// queryTime bounds a question that a verdict waits for.
const queryTime = 3 * time.Second

// Ask is Output for a short subcommand that reads nothing.
func (q Query) Ask(args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), queryTime)
	defer cancel()
	return q.Output(ctx, "", args...)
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

type boundedBuffer struct {
	text strings.Builder
	most int
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if b.most > 0 && b.text.Len()+len(p) > b.most {
		return 0, errors.New("the answer is too long")
	}
	b.text.Grow(len(p)) // It doubles, where Write would copy a long answer many times.
	return b.text.Write(p)
}
