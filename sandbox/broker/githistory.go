package broker

import (
	"context"
	"os"
	"slices"
	"strconv"
	"strings"

	"agy-auto/internal/git"
	"agy-auto/sandbox/grant"
)

// pathHistory knows which contents a guarded path has had. A merge follows renames, so a change that the agent committed
// to a copy can land on the guarded original. The broker therefore accepts only what history has had at that very path.
type pathHistory struct {
	g *gitCall
	// stashes are those that the call found: git stash pop drops its own.
	stashes []string
}

// foreign returns the versions that are neither in the history of their path nor a merge of versions that are.
func (h pathHistory) foreign(ctx context.Context, versions []git.Entry) []git.Entry {
	if len(versions) == 0 {
		return nil
	}
	blobs := h.blobs(ctx, namesOf(versions))
	return slices.DeleteFunc(versions, func(v git.Entry) bool {
		return slices.Contains(blobs[v.Name], v.ID) || h.isMergeOf(ctx, v, blobs[v.Name])
	})
}

// blobs lists the contents that each path has had, the newest first. If git cannot say, there were none.
func (h pathHistory) blobs(ctx context.Context, names []string) map[string][]string {
	g := h.g
	args := slices.Concat([]string{"--literal-pathspecs"}, rawLog,
		[]string{"--full-history", "--no-follow", "--diff-merges=separate", "--all", "--reflog", "FETCH_HEAD"}, h.stashes)
	if slices.ContainsFunc(g.plan.Grant.Approved, func(f grant.Finding) bool { return f.Effect == "use-object" }) {
		args = append(args, g.args.operands()...) // A person has approved a commit that is on no branch.
	}
	log, _ := g.ask(ctx, slices.Concat(args, []string{"--"}, names)...)
	blobs := map[string][]string{}
	for _, change := range git.ParseRaw(log) {
		if !git.IsNull(change.ID) && !slices.Contains(blobs[change.Name], change.ID) {
			blobs[change.Name] = append(blobs[change.Name], change.ID)
		}
	}
	return blobs
}

// isMergeOf reports whether a three-way merge of some of the latest blobs gives v, as when both sides changed a CI file.
func (h pathHistory) isMergeOf(ctx context.Context, v git.Entry, blobs []string) bool {
	const mostBlobs, mostTries = 24, 16
	g := h.g
	merged, err := g.ask(ctx, "cat-file", "blob", v.ID)
	if err != nil { // It was never staged.
		merged = readFiles(g.repo.Tree, v.Name)[v.Name].Text
		if h.hash(ctx, v.Name) != v.ID {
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

// hash returns the id that git would give a working file. If git cannot say, it is empty, and so in no history.
func (h pathHistory) hash(ctx context.Context, name string) string {
	args, input := []string{"hash-object", "--", name}, ""
	if target, err := os.Readlink(h.g.repo.Tree + "/" + name); err == nil {
		args, input = []string{"hash-object", "--stdin"}, target
	}
	id, _ := h.g.jailedQuery(ctx).Output(ctx, input, args...)
	return strings.TrimSpace(id)
}
