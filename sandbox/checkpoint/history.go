package checkpoint

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"agy-auto/internal/git"
)

// A repository that has only moved on is the user's to keep, with its commits, index and stash. So a saved git directory
// is put back whole only if it is damaged. Otherwise it gets names for the commits that nothing leads to any more.

// Ref is a name that a Restore adds to a repository. One that is called refs/stash adds a stash.
type Ref struct {
	// Repository is the git directory.
	Repository   string
	Name, Commit string
	message      string
}

const (
	heads = "refs/heads/"
	stash = "refs/stash"
)

func isObject(rel string) bool {
	return strings.Contains(rel+"/", "/objects/") && !strings.Contains(rel, "/refs/")
}

// gitDirs returns a saved git directory, and those of its submodules.
func (t tree) gitDirs(top string) (dirs []string) {
	for rel := range t {
		if dir := path.Dir(rel); path.Base(rel) == "HEAD" && within(dir, top) && t[dir+"/objects"].Kind == Dir {
			dirs = append(dirs, dir)
		}
	}
	slices.Sort(dirs)
	return dirs
}

func (s *Store) examine(c *comparison, top string) (damaged bool, lost []Ref) {
	for _, dir := range c.then.gitDirs(top) {
		refs := s.savedRefs(c.then, dir)
		if s.damaged(c, dir, refs) {
			return true, nil
		}
		lost = append(lost, s.unreachable(dir, refs)...)
	}
	return false, lost
}

// laterRefs returns the branches and stashes that putting a damaged git directory back has left without a name.
func (s *Store) laterRefs(c *comparison, top string) (lost []Ref) {
	for _, dir := range c.now.gitDirs(top) {
		lost = append(lost, s.unreachable(dir, s.savedRefs(c.now, dir))...)
	}
	return lost
}

func (s *Store) git(dir, input string, args ...string) (string, error) {
	query := git.Offline(s.Git, s.project+"/"+dir)
	// git refuses to work for a submodule whose own work tree is gone, and that is no damage to its history.
	query.Options = append(query.Options, "-c", "core.hooksPath=/dev/null", "--work-tree", query.Dir)
	return query.Output(context.Background(), input, args...)
}

func commits(refs []Ref) (ids []string) {
	for _, ref := range refs {
		ids = append(ids, ref.Commit)
	}
	return ids
}

func (s *Store) damaged(c *comparison, dir string, refs []Ref) bool {
	for _, name := range [...]string{"HEAD", "config", "index", "objects", "refs"} {
		then, now := c.then[dir+"/"+name], c.now[dir+"/"+name]
		emptied := now.Size == 0 && then.Size > 0
		if then.Kind != Absent && (now.Kind != then.Kind || emptied) {
			return true
		}
	}
	fails := func(args ...string) bool {
		_, err := s.git(dir, "", args...)
		return err != nil && s.Git != ""
	}
	if fails("ls-files", "--unmerged") || fails("for-each-ref", "--count=1") {
		return true
	}
	lostObjects := slices.ContainsFunc(c.changes, func(change Change) bool {
		return change.Before.Kind == File && within(change.Path, dir+"/objects")
	})
	// Objects also leave their files when git packs them, so git decides.
	fsck := []string{"fsck", "--connectivity-only"}
	return lostObjects && (fails(fsck...) || fails(slices.Concat(fsck, commits(refs))...))
}

// unreachable returns the refs to whose commits no ref and no stash leads now, under names that are free.
func (s *Store) unreachable(dir string, refs []Ref) (lost []Ref) {
	stashes := git.Repository{Common: s.project + "/" + dir}.Stashes()
	listed, _ := s.git(dir, strings.Join(commits(refs), "\n")+"\n",
		"rev-list", "--ignore-missing", "--stdin", "--not", "--exclude="+stash, "--all")
	taken, _ := s.git(dir, "", "for-each-ref", "--format=%(refname)", heads)
	for _, ref := range refs {
		stillStashed := ref.Name == stash && slices.Contains(stashes, ref.Commit)
		if stillStashed || !strings.Contains(listed, ref.Commit) {
			continue
		}
		if strings.Contains(taken, ref.Name+"\n") {
			ref.Name = fmt.Sprintf("%s-was-%.7s", ref.Name, ref.Commit)
		}
		lost = append(lost, ref)
	}
	return lost
}

func (s *Store) addRef(ref Ref) error {
	_, err := s.git(ref.Repository, "", "update-ref", "--create-reflog", "-m", ref.message, ref.Name, ref.Commit)
	return err
}

// savedRefs returns a saved git directory's branches, and then its stashes, the oldest first.
func (s *Store) savedRefs(saved tree, dir string) (refs []Ref) {
	read := func(e Entry) string {
		var text strings.Builder
		_ = s.copyContents(&text, e) // What cannot be read names no commit.
		return text.String()
	}
	tips := map[string]string{}
	for line := range strings.Lines(read(saved[dir+"/packed-refs"])) {
		if commit, branch, ok := strings.Cut(strings.TrimSpace(line), " "+heads); ok {
			tips[branch] = commit
		}
	}
	for rel, e := range saved {
		if branch, ok := strings.CutPrefix(rel, dir+"/"+heads); ok && e.Kind == File && !strings.HasSuffix(branch, ".lock") {
			tips[branch] = strings.TrimSpace(read(e))
		}
	}
	for _, branch := range slices.Sorted(maps.Keys(tips)) {
		if isCommit(tips[branch]) {
			refs = append(refs, Ref{dir, heads + branch, tips[branch], "agy-auto undo"})
		}
	}
	return append(refs, parseStashes(dir, read(saved[dir+"/logs/"+stash]))...)
}

func isCommit(id string) bool { return id != "" && strings.Trim(id, "0123456789abcdef") == "" }
