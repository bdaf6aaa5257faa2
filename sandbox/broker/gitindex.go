package broker

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"

	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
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

// fed returns a copy of g whose questions read input.
func (g *gitCall) fed(input string) *gitCall {
	fed := *g
	fed.input = input
	return &fed
}

func (g *gitCall) query(env environ.List, args []string, run func(*exec.Cmd) (int, error)) (string, error) {
	var out, complaint bytes.Buffer
	cmd := exec.Command(g.program, append([]string{"-c", "core.fsmonitor=false"}, args...)...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = g.repo.Tree, g.environment(env), &out, &complaint
	if g.input != "" {
		cmd.Stdin = strings.NewReader(g.input)
	}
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

// Indexed returns those of the files that are just as their repository's index has them, as after a checkout,
// in the jail or beside it. A file that is neither there nor in the index is one.
func (b *Broker) Indexed(files []string) (indexed []string) {
	byTree := map[string][]string{}
	for _, file := range files {
		tree := git.Top(path.Dir(file))
		byTree[tree] = append(byTree[tree], strings.TrimPrefix(file, tree+"/"))
	}
	for tree, all := range byTree {
		g, ok := b.parseGit(&call{dir: tree, argv: []string{"git", "status"}})
		if tree == "" || !ok || !g.openRepository() {
			continue
		}
		const mostArguments = 500
		for names := range slices.Chunk(all, mostArguments) {
			list, err := g.ask(context.Background(), slices.Concat(
				[]string{"--literal-pathspecs", "ls-files", "-v", "-z", "--cached", "--modified", "--others", "--"}, names)...)
			// H is an entry that git compares with its file; it is listed again if they differ. S is left out of a sparse checkout.
			tags := map[string]string{}
			for entry := range strings.SplitSeq(list, "\x00") {
				tag, name, _ := strings.Cut(entry, " ")
				tags[name] += tag
			}
			for _, name := range names {
				_, missing := os.Lstat(tree + "/" + name)
				if tag := tags[name]; err == nil && (tag == "H" || missing != nil && (tag == "" || tag == "S")) {
					indexed = append(indexed, tree+"/"+name)
				}
			}
		}
	}
	return indexed
}
