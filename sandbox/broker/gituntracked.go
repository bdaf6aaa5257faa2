package broker

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"agy-auto/internal/fspath"
	"agy-auto/internal/text"
	"agy-auto/sandbox/repair"
)

// git's jail shows a tracked credential as it is, and any other as empty. So only the user may make one tracked: an empty
// entry is a false copy, and any other, as from an old commit, has the next call put the real file where jailed code reads it.

// untrackedCredentials leaves out those that an earlier checkout of the same line has removed, and the next may bring back.
func (g *gitCall) untrackedCredentials() []string {
	return slices.DeleteFunc(g.credentialNames(), func(name string) bool {
		file := g.repo.Tree + "/" + name
		return slices.Contains(g.before.credentials, file) || !fspath.Exists(file)
	})
}

// checkStash stops a stash of ignored files, which would hold a mask and could not be popped.
func (g *gitCall) checkStash() error {
	if g.is("stash") && g.records() && hasOption(g.args, "a", "--all") && len(g.untracked) > 0 {
		return failure{fmt.Errorf("--all would stash a false copy of %s, which the jail masks. Use -u", text.Some(g.untracked))}
	}
	return nil
}

// unstageCredentials puts the untracked credentials' entries back as the call found them, even if its caller has gone.
func (g *gitCall) unstageCredentials(ctx context.Context) error {
	if len(g.untracked) == 0 || g.is("fetch push") || !g.tracksCredential() {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	now, err := g.readIndex(ctx)
	if err != nil {
		return err
	}
	var undo, staged []string
	for _, name := range g.untracked {
		if entry, former := entryOf(now.entries, name), entryOf(g.before.entries, name); entry != "" && entry != former {
			staged = append(staged, name)
			undo = append(undo, "0 "+strings.Fields(entry)[1]+"\t"+name+"\x00", former) // Mode 0 removes an entry.
		}
	}
	if len(staged) == 0 {
		return nil
	}
	repair.Report(g.call.streams[2], text.Some(staged)+" stays out of git's index: only the user can have git track a credential.")
	return g.updateIndex(ctx, strings.Join(undo, ""))
}

// entryOf returns a path's entry with its NUL, or nothing.
func entryOf(entries, name string) string {
	before, _, found := strings.Cut(entries, "\t"+name+"\x00")
	if !found {
		return ""
	}
	return before[strings.LastIndexByte(before, 0)+1:] + "\t" + name + "\x00"
}
