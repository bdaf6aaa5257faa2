package broker

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"path"
	"slices"
	"strings"

	"agy-auto/internal/fspath"
	"agy-auto/internal/state"
	"agy-auto/sandbox/environ"
)

// indexFacts is what a repository's index means for the jail that git gets.
type indexFacts struct {
	// credentials are hidden files that git tracks.
	credentials []string
	// foreign are the repositories recorded in this one that are not its own
	// submodules. Git would obey their configuration, which confined code may have written.
	foreign []string
	// entries is the index as git ls-files --stage -z prints it.
	entries string
}

// ask puts a question to git, in a jail where it can change nothing of the repository.
func (g *gitCall) ask(ctx context.Context, args ...string) (string, error) {
	return g.query(g.broker.env, args, func(cmd *exec.Cmd) (int, error) { return g.broker.runJailed(ctx, g.jail(indexFacts{}), cmd) })
}

// askDirectly is ask for a question that starts no program. It spares the jail, unless jailed code has a say in the configuration.
func (g *gitCall) askDirectly(ctx context.Context, args ...string) (string, error) {
	if g.exposed && g.configCopy == nil {
		return g.ask(ctx, args...)
	}
	env := g.broker.userEnvironment(g.repo.Tree).With("GIT_ALLOW_PROTOCOL=") // A partial clone would fetch.
	return g.query(env, args, func(cmd *exec.Cmd) (int, error) { return runBriefly(ctx, cmd) })
}

func (g *gitCall) query(env environ.List, args []string, run func(*exec.Cmd) (int, error)) (string, error) {
	var out, complaint bytes.Buffer
	cmd := exec.Command(g.program, append([]string{"-c", "core.fsmonitor=false"}, args...)...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = g.repo.Tree, g.environment(env), &out, &complaint
	code, err := run(cmd)
	if err == nil && code != 0 {
		err = fmt.Errorf("exit code %d: %s", code, strings.TrimSpace(complaint.String()))
	}
	return out.String(), err
}

func (g *gitCall) readIndex(ctx context.Context) (facts indexFacts, err error) {
	key := state.Contents([]string{g.indexFile()})
	g.broker.mu.Lock()
	facts, known := g.broker.indexes[key]
	g.broker.mu.Unlock()
	if known {
		return facts, nil
	}
	if facts.entries, err = g.askDirectly(ctx, "ls-files", "--stage", "-z"); err != nil {
		return facts, err
	}
	// A hidden file that git was told to add is recorded as empty, and stays hidden.
	const emptySHA1, emptySHA256 = " e69de29bb2d1d6434b8b", " 473a0f4c3be8a93681a2"
	for entry := range strings.SplitSeq(facts.entries, "\x00") {
		head, name, _ := strings.Cut(entry, "\t")
		file := g.repo.Tree + "/" + name
		switch {
		case strings.HasPrefix(head, "160000") && !g.ownsSubmodule(file):
			facts.foreign = append(facts.foreign, file)
		case slices.Contains(g.plan.Found.Credentials, file) && !strings.Contains(head, emptySHA1) && !strings.Contains(head, emptySHA256):
			facts.credentials = append(facts.credentials, file)
		}
	}
	g.broker.mu.Lock()
	defer g.broker.mu.Unlock()
	g.broker.indexes[key] = facts
	return facts, nil
}

// ownsSubmodule reports whether a nested repository keeps its configuration in the call's own git directory.
func (g *gitCall) ownsSubmodule(tree string) bool {
	repo, ok := g.plan.RepositoryAt(tree)
	return ok && repo.Tree == tree && fspath.Within(repo.Common, g.repo.Common)
}

// Committed reports whether file is just as its repository's last commit has
// it, as after a checkout, in the jail or beside it.
func (b *Broker) Committed(file string) bool {
	g, ok := b.parseGit(&call{dir: path.Dir(file), argv: []string{"git", "status"}})
	if !ok || !g.openRepository() {
		return false
	}
	// This runs beside the agent's own git, from which it must not take the index's lock.
	changes, err := g.ask(context.Background(),
		"--no-optional-locks", "--literal-pathspecs", "status", "--porcelain", "--ignored", "--untracked-files=normal", "--", file)
	if err != nil || changes != "" {
		return false
	}
	// git reports no change of an empty directory either, nor of a file that has just gone.
	committed, err := g.ask(context.Background(), "--literal-pathspecs", "ls-tree", "HEAD", "--", file)
	return err == nil && committed != ""
}
