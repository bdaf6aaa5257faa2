package broker

import (
	"context"
	"fmt"
	"os/exec"
	"path"
	"slices"
	"strings"

	"agy-auto/internal/fileclock"
	"agy-auto/internal/git"
)

// gitAt returns a call through which the broker can ask about the repository of a directory, if the plan knows that.
func (b *Broker) gitAt(dir string) (*gitCall, bool) {
	g, ok := b.parseGit(&call{dir: dir, argv: []string{"git", "status"}})
	return g, ok && g.openRepository()
}

// jailedQuery runs git in a jail where it can change nothing of the repository.
func (g *gitCall) jailedQuery(ctx context.Context) git.Query {
	return git.Query{Program: g.program, Dir: g.repo.Tree, Env: g.environment(g.broker.env), Run: func(cmd *exec.Cmd) error {
		return exitError(g.broker.runJailed(ctx, g.jail(indexFacts{}), cmd))
	}}
}

func exitError(code int, err error) error {
	if err == nil && code != 0 {
		return fmt.Errorf("exit code %d", code)
	}
	return err
}

// directQuery is for a question that starts no program. It spares the jail, unless jailed code has a say in the configuration.
func (g *gitCall) directQuery(ctx context.Context) git.Query {
	if g.exposed && g.configCopy == nil {
		return g.jailedQuery(ctx)
	}
	env := g.broker.userEnvironment(g.repo.Tree).With("GIT_ALLOW_PROTOCOL=") // A partial clone would fetch.
	return git.Query{Program: g.program, Dir: g.repo.Tree, Env: g.environment(env)}
}

func (g *gitCall) ask(ctx context.Context, args ...string) (string, error) {
	return g.jailedQuery(ctx).Output(ctx, "", args...)
}

func (g *gitCall) askDirectly(ctx context.Context, args ...string) (string, error) {
	return g.directQuery(ctx).Output(ctx, "", args...)
}

// readConfig asks git, which alone knows which conditional files it includes.
func (g *gitCall) readConfig(ctx context.Context) (git.Settings, error) {
	list, err := g.askDirectly(ctx, slices.Concat(g.options, git.ListArguments)...)
	return git.ParseList(list, g.repo.Tree), err
}

// CommittedText returns a file as its repository's last commit has it, or nothing.
func (b *Broker) CommittedText(file string) []byte {
	g, ok := b.gitAt(path.Dir(file))
	if !ok {
		return nil
	}
	return remembered(g, "committed "+file, func() []byte { // Every commit and checkout writes the index.
		text, _ := g.askDirectly(context.Background(), "cat-file", "blob", "HEAD:"+strings.TrimPrefix(file, g.repo.Tree+"/"))
		return []byte(text)
	})
}

// remembered returns what read last gave for a key in this jail, unless the index has changed since.
func remembered[T any](g *gitCall, key string, read func() T) T {
	type memo struct {
		stamp string
		value T
	}
	now := fileclock.Stamp(g.indexFile())
	m, _ := g.plan.Lasting.Recall(key).(memo)
	if now == "" || m.stamp != now {
		m = memo{now, read()}
		g.plan.Lasting.Remember(key, m)
	}
	return m.value
}
