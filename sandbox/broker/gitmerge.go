package broker

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"agy-auto/internal/fspath"
	"agy-auto/sandbox/grant"
)

// A merge follows renames, so a change that the agent committed to a copy can land on the guarded original.
// The broker therefore accepts at a guarded path only contents that history has had at that very path.

// refHook is fired by git before it moves a ref, and can stop a merge from being recorded.
const refHook = "reference-transaction"

// version is the contents of a path in the work tree, by their id.
type version struct{ name, blob string }

// merges reports whether the call may combine changes.
func (g *gitCall) merges() bool {
	switch g.args[0] {
	case "merge", "cherry-pick", "revert", "pull", "rebase":
		return true
	case "stash":
		return len(g.args) > 1 && slices.Contains([]string{"pop", "apply", "branch"}, g.args[1])
	case "checkout", "switch":
		return slices.ContainsFunc(g.args, func(arg string) bool {
			short := strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--")
			return strings.HasPrefix(arg, "--m") || strings.HasPrefix(arg, "--co") || short && strings.Contains(arg, "m")
		})
	}
	return false
}

// foreignVersions returns those that are neither in the history of their path nor a merge of versions that are.
func (g *gitCall) foreignVersions(ctx context.Context, versions []version) []version {
	if len(versions) == 0 {
		return nil
	}
	history := g.history(ctx, versions)
	return slices.DeleteFunc(versions, func(v version) bool {
		return slices.Contains(history[v.name], v.blob) || g.isMergeOf(ctx, v, history[v.name])
	})
}

// history lists the contents that each path has had, the newest first. If git cannot say, there were none.
func (g *gitCall) history(ctx context.Context, versions []version) map[string][]string {
	args := []string{
		"--literal-pathspecs", "log", "--all", "--reflog", "--ignore-missing", "FETCH_HEAD", "--full-history", "--no-follow",
		"--root", "--diff-merges=separate", "--raw", "--no-abbrev", "--no-renames", "--no-show-signature", "--format=", "-z",
	}
	// A person may have approved a commit that is on no branch.
	approved := slices.ContainsFunc(g.plan.Grant.Approved, func(f grant.Finding) bool { return f.Effect == "use-object" })
	for _, arg := range g.args[1:] {
		if approved && !strings.HasPrefix(arg, "-") {
			args = append(args, arg)
		}
	}
	args = slices.Concat(args, g.stashed, []string{"--"}) // git stash pop has dropped its own.
	for _, v := range versions {
		args = append(args, v.name)
	}
	log, _ := g.ask(ctx, args...)
	history := map[string][]string{}
	for fields := strings.Split(log, "\x00"); len(fields) >= 2; fields = fields[2:] {
		// Each change is ":MODE MODE OLD NEW STATUS", then its path.
		change, name := strings.Fields(fields[0]), fields[1]
		if len(change) == 5 && change[4] != "D" && !slices.Contains(history[name], change[3]) {
			history[name] = append(history[name], change[3])
		}
	}
	return history
}

// isMergeOf reports whether a three-way merge of some of the latest blobs gives v, as when both sides changed a CI file.
func (g *gitCall) isMergeOf(ctx context.Context, v version, blobs []string) bool {
	const mostBlobs, mostTries = 24, 16
	merged, err := g.ask(ctx, "cat-file", "blob", v.blob)
	if err != nil {
		// It was never staged.
		merged = readState(g.repo.Tree + "/" + v.name).Text
		if id, _ := g.hash(ctx, v.name); id != v.blob {
			return false
		}
	}
	var sizes []int
	file := func(i int) string { return g.job.work + "/version" + strconv.Itoa(i) }
	for i, blob := range blobs[:min(len(blobs), mostBlobs)] {
		contents, err := g.ask(ctx, "cat-file", "blob", blob)
		if err != nil || os.WriteFile(file(i), []byte(contents), 0o600) != nil {
			return false
		}
		sizes = append(sizes, len(contents))
	}
	tries := 0
	for base := range sizes {
		for ours := range sizes {
			for theirs := range ours {
				// A merge makes both sides' changes, so the sizes rule out most candidates.
				if ours == base || theirs == base || sizes[ours]+sizes[theirs]-sizes[base] != len(merged) {
					continue
				}
				if got, err := g.ask(ctx, "merge-file", "--stdout", file(ours), file(base), file(theirs)); err == nil && got == merged {
					return true
				}
				if tries++; tries == mostTries {
					return false
				}
			}
		}
	}
	return false
}

// hash returns the id that git would give a working file.
func (g *gitCall) hash(ctx context.Context, name string) (string, error) {
	args := []string{"hash-object", "--", name}
	if target, err := os.Readlink(g.repo.Tree + "/" + name); err == nil {
		args = []string{"hash-object", "--no-filters", g.job.work + "/link"}
		if err := os.WriteFile(args[2], []byte(target), 0o600); err != nil {
			return "", err
		}
	}
	id, err := g.ask(ctx, args...)
	return strings.TrimSpace(id), err
}

// revertMerged takes foreign contents out of the guarded working files and the index, even if the caller has gone.
func (g *gitCall) revertMerged(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	names, err := g.foreignFiles(ctx)
	for _, name := range names {
		err = errors.Join(err, g.restore(name))
	}
	unstaged := g.unstageGuarded(ctx)
	for _, name := range names {
		if _, existed := g.guardedBefore[name]; !existed {
			_ = g.runOwn(ctx, "", "checkout", "HEAD", "--", name) // It fails unless the call moved to a branch with the file.
		}
	}
	if unstaged == nil && len(names) > 0 {
		unstaged = guardedError(names)
	}
	return errors.Join(unstaged, err)
}

// foreignFiles lists the guarded working files to which the call brought foreign contents.
// git checkout --merge and git stash pop leave their result there, and not in the index.
func (g *gitCall) foreignFiles(ctx context.Context) (names []string, err error) {
	after, err := g.guardedFiles()
	if err != nil {
		return nil, err
	}
	index, err := g.readIndex(ctx)
	if err != nil {
		return nil, err
	}
	var written []version
	for name, f := range after {
		if f == g.guardedBefore[name] || !g.mayNotStage(name) {
			continue
		}
		// A file with conflict markers is as good as the sides that it shows.
		sides := index.conflict(name)
		if len(sides) == 0 {
			id, _ := g.hash(ctx, name) // No id is in no history.
			sides = []version{{name, id}}
		}
		written = append(written, sides...)
	}
	for _, v := range g.foreignVersions(ctx, written) {
		names = append(names, v.name)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// conflict returns the sides of an unmerged path.
func (facts indexFacts) conflict(name string) (sides []version) {
	for _, stage := range []string{" 1\t", " 2\t", " 3\t"} {
		if before, _, ok := strings.Cut(facts.entries, stage+name+"\x00"); ok {
			sides = append(sides, version{name, before[strings.LastIndexByte(before, ' ')+1:]})
		}
	}
	return sides
}

// restore makes a working file what it was before the call. It follows no link out of the work tree.
func (g *gitCall) restore(name string) error {
	root, err := os.OpenRoot(g.repo.Tree)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := g.broker.repair.Supersede(root, name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	switch was := g.guardedBefore[name]; {
	case was == fileState{}:
		for dir := path.Dir(name); !fspath.WithinAny(g.repo.Tree+"/"+dir, g.plan.Existing) && root.Remove(dir) == nil; {
			dir = path.Dir(dir)
		}
		return nil
	case was.Stamp != [2]int64{}:
		return errors.New(name + " was too large to keep; ask the user to restore it")
	case was.Mode.Type() == fs.ModeSymlink:
		return root.Symlink(was.Text, name)
	default:
		return root.WriteFile(name, []byte(was.Text), was.Mode)
	}
}
