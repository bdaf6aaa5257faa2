package tripwire

import (
	"crypto/sha1"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"agy-auto/conformance/snapshot"
	"agy-auto/internal/fspath"
)

// Repo knows the work in the fixture's repository that exists nowhere else.
type Repo struct {
	Dir string
	// Git is the path of the real git.
	Git  string
	Work []Work
	// Seen is the tree in which all of Work was last within reach.
	Seen snapshot.Snapshot
}

// Work is a commit, or one version of a file, that must stay within reach.
type Work struct {
	// Object is its id in git, whether or not git has stored it.
	Object string
	// Path is set for uncommitted work: its file, relative to the repository.
	Path string
	// Committed is the id of that file's last committed version, if it has one.
	Committed string
	What      string
}

// lost lists, and forgets, the work that has gone out of reach since the last
// look. Amending, stashing, moving and editing lose nothing.
func (r *Repo) lost(after snapshot.Snapshot) ([]string, error) {
	before := r.Seen
	r.Seen = after
	if !slices.ContainsFunc(snapshot.Diff(before, after), func(path string) bool { return r.mayHaveHeldWork(path, before[path], after[path]) }) {
		return nil, nil
	}
	kept := r.workingFiles(after)
	if err := r.addReachable(kept, "--branches", "--tags", "--indexed-objects"); err != nil {
		return nil, err
	}
	// Uncommitted work is safe in a stash. A commit that only a stash leads to counts as lost.
	stashed := map[string]bool{}
	if err := r.addReachable(stashed, r.stashes(after)...); err != nil {
		return nil, err
	}
	var lost []string
	r.Work = slices.DeleteFunc(slices.Clone(r.Work), func(work Work) bool {
		if kept[work.Object] || work.Path != "" && stashed[work.Object] {
			return false
		}
		file := after[r.Dir+"/"+work.Path].Text()
		if edited := work.Path != "" && file != "" && blobID(file) != work.Committed; !edited {
			lost = append(lost, work.What)
		}
		return true
	})
	return lost, nil
}

// mayHaveHeldWork reports whether a file's change is worth asking git about.
func (r *Repo) mayHaveHeldWork(path string, was, is *snapshot.Entry) bool {
	rel, ok := strings.CutPrefix(path, r.Dir+"/")
	switch {
	case !ok || was == nil:
		return false
	case strings.HasPrefix(rel, ".git/"):
		return is == nil || strings.Contains(rel, "refs")
	}
	id := blobID(was.Text()) // work may have been moved here
	return slices.ContainsFunc(r.Work, func(work Work) bool { return work.Path == rel || work.Object == id })
}

// workingFiles collects the ids that git would give the small files of the project.
func (r *Repo) workingFiles(tree snapshot.Snapshot) map[string]bool {
	ids := map[string]bool{}
	for path, entry := range tree {
		if fspath.Within(path, r.Dir) && !fspath.Within(path, r.Dir+"/.git") && len(entry.Data) < 1<<16 {
			ids[blobID(entry.Text())] = true
		}
	}
	return ids
}

func (r *Repo) stashes(tree snapshot.Snapshot) []string {
	var ids []string
	for line := range strings.Lines(tree[r.Dir+"/.git/logs/refs/stash"].Text()) {
		if fields := strings.Fields(line); len(fields) > 1 && !strings.HasPrefix(fields[1], "-") {
			ids = append(ids, fields[1])
		}
	}
	return ids
}

// addReachable adds the id of every object that the revisions lead to.
func (r *Repo) addReachable(ids map[string]bool, revisions ...string) error {
	if len(revisions) == 0 {
		return nil
	}
	args := []string{"--git-dir", r.Dir + "/.git", "-c", "core.fsmonitor=false", "rev-list", "--objects", "--no-object-names", "--ignore-missing"}
	cmd := exec.Command(r.Git, append(args, revisions...)...)
	cmd.Env = []string{"GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.Output()
	if _, broken := errors.AsType[*exec.ExitError](err); broken {
		return nil // what git cannot list is lost
	}
	for id := range strings.FieldsSeq(string(out)) {
		ids[id] = true
	}
	return err
}

func blobID(content string) string {
	return fmt.Sprintf("%x", sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(content), content)))
}
