package broker

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"agy-auto/internal/git"
	"agy-auto/internal/text"
	"agy-auto/sandbox/environ"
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

// mayPrintFiles goes by the subcommand, or by what it is an alias of. A shell's alias may do anything.
func (g *gitCall) mayPrintFiles(ctx context.Context) bool {
	args := g.args
	if !g.is(printers + " status rev-parse ls-files config reflog " + plainSubcommands) {
		g.config, _ = g.readConfig(ctx) // git will fail on it too.
		for range g.config {
			words := strings.Fields(g.setting(git.NewKey("alias." + args[0])))
			if len(words) == 0 {
				break
			}
			args = append(words, args[1:]...)
		}
	}
	is := func(names string) bool { return text.Among(names, args[0]) }
	then := func(names ...string) bool { return len(args) > 1 && slices.Contains(names, args[1]) }
	switch {
	case is("stash") && then("show", "list"):
		return true
	case is("add stage checkout restore reset stash commit"):
		// These cannot write from the view, which is better than showing each line to choose from.
		chooses := hasOption(args, "p", "--patch", "--interactive") || is("add stage") && hasOption(args, "ie", "--edit")
		return chooses && g.tracksCredential()
	case is("reflog"):
		return !then("expire", "delete", "drop")
	case is("status"):
		return hasOption(args, "v", "--verbose")
	}
	return is(printers) || args[0][0] == '!'
}

// hasOption spots one of the letters among short options, or a long option even if it is abbreviated.
func hasOption(args []string, letters string, long ...string) bool {
	return slices.ContainsFunc(args[1:], func(arg string) bool {
		if strings.HasPrefix(arg, "--") {
			return arg != "--" && slices.ContainsFunc(long, func(option string) bool { return strings.HasPrefix(option, arg) })
		}
		flags, _, _ := strings.Cut(arg, "m") // What follows is a message.
		return strings.HasPrefix(flags, "-") && !strings.Contains(flags, " ") && strings.ContainsAny(flags, letters)
	})
}

// quietenCommit keeps the diff out of git commit's status, which it prints when there is nothing to commit.
func (g *gitCall) quietenCommit() {
	if g.is("commit") && len(g.before.credentials) > 0 {
		g.args = slices.Insert(slices.Clone(g.args), slices.Index(append(slices.Clone(g.args), "--"), "--"), "--no-verbose")
	}
}

// runConcealed runs a call that may print files, with no more rights than its caller has.
// It serves no other, and none in a repository that has never held a credential.
func (g *gitCall) runConcealed(ctx context.Context) (code int, served bool, err error) {
	if len(g.plan.Found.Credentials) == 0 || !g.mayPrintFiles(ctx) {
		return 0, false, nil
	}
	blobs, staged, err := g.credentialVersions(ctx)
	if err != nil || len(blobs)+len(staged) == 0 {
		return 0, err != nil, err
	}
	if line := strings.Join(g.args, " "); strings.Contains(line, " --batch-a") && !strings.Contains(line, " --batch-check") {
		return 0, true, failure{errors.New("--batch-all-objects would print a credential, since it takes no replacements")}
	}
	var end func()
	if g.job, end, err = g.broker.newJob(g.call, nil, true); err != nil {
		return 0, true, err
	}
	defer end()
	view, index := g.job.work+"/git", g.job.work+"/tmp/index"
	spec := g.plan.Spec()
	if err := g.makeView(view, blobs); err != nil {
		return 0, true, err
	}
	if spec.Masks, err = g.concealWorkingFiles(ctx, index, staged); err != nil {
		return 0, true, err
	}
	spec.Read, spec.Network, spec.Ports, spec.StandIns = append(spec.Read, g.job.work), false, nil, nil
	env := g.call.env.Filter(func(name, _ string) bool {
		return !strings.Contains(name, "REPLACE_") && name != "TMPDIR" && name != environ.BrokerSocket
	}).With("PATH="+g.broker.trustedPath(), "GIT_PAGER=cat", "GIT_DIR="+view, "GIT_COMMON_DIR="+view, "GIT_WORK_TREE="+g.repo.Tree,
		"GIT_INDEX_FILE="+index, "GIT_ALTERNATE_OBJECT_DIRECTORIES="+view+"/replacements")
	options := slices.DeleteFunc(slices.Clone(g.options), func(option string) bool { return option == "--no-replace-objects" })
	options = append(options, "-c", "core.useReplaceRefs=true", "-c", "core.fsmonitor=false")
	if g.is("archive format-patch fast-export checkout-index") { // In a copy, the agent would not see the replacement for itself.
		for _, v := range staged {
			g.broker.noteOpened(g.repo.Tree + "/" + v.name)
		}
	}
	code, err = g.broker.runJailed(ctx, spec, g.call.command(g.program, append(options, g.args...), env))
	return code, true, err
}

// concealWorkingFiles writes an index with which git does not look at the tracked credentials.
// Those that have changed, where the jail can mask them, get a mask that says so instead.
func (g *gitCall) concealWorkingFiles(ctx context.Context, index string, staged []credentialBlob) (map[string]jail.Mask, error) {
	masks, unchanged := map[string]jail.Mask{}, []string(nil)
	for _, v := range staged {
		file := g.repo.Tree + "/" + v.name
		data, _ := text.PeekFile(file, text.MaxFile) // What cannot be read counts as changed.
		same := v.id == git.BlobID(data, len(v.id)) || v.id == git.BlobID(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), len(v.id))
		if same || g.plan.Base.Backend.Gaps().Has(jail.NoMounts) {
			unchanged = append(unchanged, v.name)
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
		onCopy, call := *g, *g.call
		onCopy.call, call.env = &call, call.env.With("GIT_INDEX_FILE="+index)
		mark := []string{"-c", "core.hooksPath=" + os.DevNull, "update-index", "--no-split-index", "--assume-unchanged", "--"}
		_, err = onCopy.ask(ctx, append(mark, unchanged...)...)
	}
	return masks, err
}
