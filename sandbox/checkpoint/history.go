package checkpoint

import (
	"context"
	"errors"
	"maps"
	"os/exec"
	"path"
	"slices"
	"strings"

	"agy-auto/internal/git"
)

func isObject(rel string) bool {
	return strings.Contains(rel+"/", "/objects/") && !strings.Contains(rel, "/refs/")
}

// historyLost reports whether a saved git directory, or a submodule's within it, no longer has what it had.
// One that has only moved on is the user's to keep, with its commits, index and stash.
func (s *Store) historyLost(c *comparison, top string) bool {
	if c.then[top].Kind != Dir {
		return false
	}
	for rel := range c.then {
		dir := path.Dir(rel)
		if path.Base(rel) == "HEAD" && within(dir, top) && c.then[dir+"/objects"].Kind == Dir && s.damaged(c, dir) {
			return true
		}
	}
	return false
}

func (s *Store) damaged(c *comparison, dir string) bool {
	for _, name := range [...]string{"HEAD", "config", "index", "objects", "refs"} {
		then, now := c.then[dir+"/"+name], c.now[dir+"/"+name]
		if then.Kind != Absent && (now.Kind != then.Kind || now.Size == 0 && then.Size > 0) {
			return true
		}
	}
	query := git.Offline("git", s.project+"/"+dir)
	fails := func(args ...string) bool {
		_, err := query.Output(context.Background(), "", args...)
		return err != nil && !errors.Is(err, exec.ErrNotFound)
	}
	tips := s.branchTips(c.then, dir)
	if fails("ls-files", "--unmerged") || len(tips) > 0 && fails("rev-parse", "--verify", "HEAD^{commit}") {
		return true
	}
	// Objects also leave their files when git packs them.
	return slices.ContainsFunc(c.changes, func(change Change) bool {
		return change.Before.Kind == File && within(change.Path, dir+"/objects")
	}) && (fails("fsck", "--connectivity-only") || fails(append([]string{"fsck", "--connectivity-only"}, tips...)...))
}

// branchTips returns the commits that a saved git directory's branches named.
func (s *Store) branchTips(saved tree, dir string) []string {
	const heads = "refs/heads/"
	read := func(e Entry) string {
		var text strings.Builder
		_ = s.copyContents(&text, e) // What cannot be read names no commit.
		return text.String()
	}
	tips := map[string]string{}
	for line := range strings.Lines(read(saved[dir+"/packed-refs"])) {
		if id, branch, ok := strings.Cut(strings.TrimSpace(line), " "+heads); ok {
			tips[branch] = id
		}
	}
	for rel, e := range saved {
		if branch, ok := strings.CutPrefix(rel, dir+"/"+heads); ok && e.Kind == File {
			tips[branch] = strings.TrimSpace(read(e))
		}
	}
	notID := func(id string) bool { return id == "" || strings.Trim(id, "0123456789abcdef") != "" }
	return slices.DeleteFunc(slices.Collect(maps.Values(tips)), notID)
}
