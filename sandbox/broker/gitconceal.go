package broker

import (
	"context"
	"errors"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"agy-auto/internal/git"
	"agy-auto/internal/text"
	"agy-auto/sandbox/jail"
)

// git has too many ways to print a file for each to be judged. So a call that may print one runs where git cannot see a
// credential: on a view of the repository in which a replacement (git-replace(1)) stands for every version of it.

// What git shows of a credential.
const (
	concealed = "agy-auto conceals this credential.\n"
	edited    = concealed + "It has uncommitted changes.\n"
)

// printers are the subcommands that print files or copy them out, and change nothing in the repository.
const printers = "diff diff-files diff-index diff-tree difftool log show whatchanged range-diff grep blame annotate cat-file " +
	"archive format-patch fast-export unpack-file checkout-index merge-tree rev-list request-pull"

// mayPrintFiles takes the arguments without their alias. One that needs a shell may do anything.
func (g *gitCall) mayPrintFiles(args gitArgs) bool {
	switch {
	case args.listsSubjects():
		return false
	case args.is("stash") && args.then("show list"):
		return true
	case args.is("add stage checkout restore reset stash commit"):
		// Choosing lines would print them. On the view the call fails when it writes, which is the lesser harm.
		chooses := args.hasOption("p", "--patch", "--interactive") || args.is("add stage") && args.hasOption("ie", "--edit")
		return chooses && g.tracksCredential()
	case args.is("reflog"):
		return !args.then("expire delete drop")
	case args.is("status"):
		return args.hasOption("v", "--verbose")
	}
	return args.is(printers) || strings.HasPrefix(args[0], "!")
}

// runConcealed runs a call that may print files, with no more rights than its caller has.
// It serves no other, and none in a repository that has never held a credential.
func (g *gitCall) runConcealed(ctx context.Context) (code int, served bool, err error) {
	if len(g.plan.Found.Credentials) == 0 {
		return 0, false, nil
	}
	if args, err := g.unaliased(ctx); err == nil && !g.mayPrintFiles(args) {
		return 0, false, nil
	}
	blobs, staged, err := g.credentialVersions(ctx)
	if err != nil || len(blobs)+len(staged) == 0 {
		return 0, err != nil, err
	}
	code, err = g.runOnView(ctx, blobs, staged)
	return code, true, err
}

func (g *gitCall) runOnView(ctx context.Context, blobs map[string]bool, staged []git.Entry) (_ int, err error) {
	if g.args.hasPrefix("--batch-a") && !g.args.hasPrefix("--batch-check") {
		return 0, failure("--batch-all-objects would print a credential, since it takes no replacements")
	}
	if g.job, err = g.broker.startJob(g.call, nil, true); err != nil {
		return 0, err
	}
	defer g.broker.endJob(g.job)
	view, index := g.job.work+"/git", g.job.work+"/tmp/index"
	if err := makeView(view, g.repo, blobs); err != nil {
		return 0, err
	}
	spec := g.plan.Spec()
	if spec.Masks, err = g.concealWorkingFiles(ctx, index, staged); err != nil {
		return 0, err
	}
	spec.Read, spec.Network, spec.Ports = append(spec.Read, g.job.work), false, nil
	if g.args.is("archive format-patch fast-export checkout-index") { // These write the replacement to a file, unseen.
		for _, e := range staged {
			g.broker.noteOpened(g.repo.Tree + "/" + e.Name)
		}
	}
	g.options = slices.DeleteFunc(g.options, func(option string) bool { return option == "--no-replace-objects" })
	g.options = append(g.options, "-c", "core.useReplaceRefs=true", "-c", "core.fsmonitor=false")
	env := g.call.env.Filter(func(name, _ string) bool { return !strings.Contains(name, "REPLACE_") })
	return g.runAsCaller(ctx, spec, env.With("GIT_PAGER=cat", "GIT_DIR="+view, "GIT_COMMON_DIR="+view, "GIT_WORK_TREE="+g.repo.Tree,
		"GIT_INDEX_FILE="+index, "GIT_ALTERNATE_OBJECT_DIRECTORIES="+view+"/replacements"))
}

// concealWorkingFiles writes an index with which git does not look at the tracked credentials.
// Those that have changed, where the jail can mask them, get a mask that says so instead.
func (g *gitCall) concealWorkingFiles(ctx context.Context, index string, staged []git.Entry) (map[string]jail.Mask, error) {
	masks, unchanged := map[string]jail.Mask{}, []string(nil)
	for _, e := range staged {
		file := g.repo.Tree + "/" + e.Name
		data, _ := text.PeekFile(file, text.MaxFile) // What cannot be read counts as changed.
		if git.Stores(e.ID, data) || g.plan.Base.Backend.Gaps().Has(jail.NoMounts) {
			unchanged = append(unchanged, e.Name)
		} else {
			masks[file] = jail.Mask{Text: edited}
		}
	}
	data, err := os.ReadFile(g.indexFile())
	if err = errors.Join(err, os.Mkdir(path.Dir(index), 0o700), os.WriteFile(index, data, 0o600)); err != nil {
		return nil, err
	}
	// git looks again at the files that are as new as the index, so the copy must be as old as the original.
	if info, err := os.Stat(g.indexFile()); err == nil {
		_ = os.Chtimes(index, time.Time{}, info.ModTime()) // At worst an edit of that very moment is missed.
	}
	if len(unchanged) > 0 {
		onCopy := g.jailedQuery(ctx)
		onCopy.Env = append(onCopy.Env, "GIT_INDEX_FILE="+index)
		mark := []string{"-c", "core.hooksPath=" + os.DevNull, "update-index", "--no-split-index", "--assume-unchanged", "--"}
		_, err = onCopy.Output(ctx, "", append(mark, unchanged...)...)
	}
	return masks, err
}
