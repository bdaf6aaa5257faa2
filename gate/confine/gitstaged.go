package confine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
)

// patchHook is fired by git am when it has staged a patch, and can stop the commit.
const patchHook = "pre-applypatch"

// appliesPatch reports whether the call stages what a patch says, and not what the working files hold.
func (g *gitCall) appliesPatch() bool {
	return g.args[0] == "am" && !slices.Equal(g.args[1:], []string{"--abort"}) || g.args[0] == "apply" && !g.isChore()
}

// stages reports whether the call puts contents in the index that need not come from a commit.
func (g *gitCall) stages() bool {
	return g.appliesPatch() || slices.Contains([]string{"add", "stage", "mv", "update-index", "apply"}, g.args[0])
}

// barred reports whether the call may not record a change to a tracked path. Once
// committed, it could be checked out in any of the repository's work trees.
func (g *gitCall) barred(name string) bool {
	file, patch := g.repo.tree+"/"+name, g.appliesPatch() || g.merges()
	// What stood there when the command started is the user's.
	if g.approved(file) || !patch && within(file, g.standing) {
		return false
	}
	return slices.ContainsFunc(g.repos, func(r repository) bool {
		there := r.tree + "/" + name
		return r.common == g.repo.common && (locked(g.scope, there) || within(there, g.steering) || patch && steers(g.scope, there))
	})
}

var errBarred = errors.New("may not be staged or merged by a confined command: propose the change to the user")

func barring(names []string) error { return fmt.Errorf("%s %w", some(names), errBarred) }

// checkStaged compares the index with how it was before the call. If barred paths have changed,
// it returns an error, and the input with which git update-index puts them back.
func (g *gitCall) checkStaged(ctx context.Context) (undo string, err error) {
	now, err := g.readIndex(ctx)
	if err != nil || now.entries == g.before.entries {
		return "", err
	}
	// An entry that is in both indexes is flipped twice.
	differing := map[string]bool{}
	for entry := range strings.SplitSeq(g.before.entries+now.entries, "\x00") {
		differing[entry] = !differing[entry]
	}
	var staged []version
	for entry := range strings.SplitSeq(now.entries, "\x00") {
		if head, name, ok := strings.Cut(entry, "\t"); ok && differing[entry] && g.barred(name) {
			staged = append(staged, version{name, strings.Fields(head)[1]})
		}
	}
	if g.merges() {
		staged = g.foreignVersions(ctx, staged)
	}
	var input strings.Builder
	names := map[string]bool{}
	for _, v := range staged {
		names[v.name] = true
		input.WriteString("0 " + v.blob + "\t" + v.name + "\x00") // Mode 0 removes an entry.
	}
	for entry := range strings.SplitSeq(g.before.entries, "\x00") {
		// A file that is gone may be dropped from the index, but not by a patch.
		if _, name, ok := strings.Cut(entry, "\t"); ok && differing[entry] && (names[name] || g.appliesPatch() && g.barred(name)) {
			names[name] = true
			input.WriteString(entry + "\x00")
		}
	}
	if len(names) == 0 {
		return "", nil
	}
	return input.String(), barring(slices.Sorted(maps.Keys(names)))
}

// unstageBarred takes back what the call should not have staged, even if its caller has gone.
func (g *gitCall) unstageBarred(ctx context.Context, env environment, settings []string) error {
	ctx = context.WithoutCancel(ctx)
	undo, err := g.checkStaged(ctx)
	if undo == "" {
		return err
	}
	if failure := g.mend(ctx, env, settings, undo, "update-index", "-z", "--index-info"); failure != nil {
		return errors.Join(err, fmt.Errorf("it is still staged; have a person look at it: %w", failure))
	}
	return err
}

// mend runs a git command of the broker's own on the call's repository.
func (g *gitCall) mend(ctx context.Context, env environment, settings []string, input string, args ...string) error {
	own := *g
	own.options, own.args = []string{"--literal-pathspecs"}, args
	cmd := own.command(env, append(slices.Clone(settings), "core.hooksPath="+os.DevNull)...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = g.repo.tree, strings.NewReader(input), nil, nil
	code, err := own.changeJailed(ctx, g.before, Changes, cmd)
	if err == nil && code != 0 {
		err = fmt.Errorf("git %s exited with %d", args[0], code)
	}
	return err
}

// checkWorkingFiles stops a commit or a stash, which can take working files past the index, in
// a linked work tree. Rails are named from the project's root, so their copies there are writable.
func (g *gitCall) checkWorkingFiles(ctx context.Context) error {
	if g.repo.dir == g.repo.common || slices.Contains(g.Projects, g.repo.tree) || g.args[0] != "commit" && g.args[0] != "stash" {
		return nil
	}
	changed, err := g.ask(ctx, "ls-files", "--modified", "--others", "--exclude-standard", "-z")
	names := slices.DeleteFunc(strings.Split(changed, "\x00"), func(name string) bool { return name == "" || !g.barred(name) })
	if len(names) > 0 {
		return barring(names)
	}
	return err
}
