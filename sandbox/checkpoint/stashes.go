package checkpoint

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	bolt "go.etcd.io/bbolt"

	"agy-auto/internal/git"
	"agy-auto/internal/text"
)

// `git stash pop` moves the user's work into the files, from where an undo takes it away. So the stashes are noted
// even where the git directory is not saved. git keeps a dropped one's commit for two weeks.

// stashesKey is where the meta bucket has them.
const stashesKey = "stashes"

// notedStash is a stash with the range of checkpoints that it belongs to.
type notedStash struct {
	// Repository is the git directory, relative to the project. That of a linked work tree lies outside.
	Repository string `json:"repository"`
	Commit     string `json:"commit"`
	Message    string `json:"message"`
	Since      ID     `json:"since"`
	Until      ID     `json:"until"`
}

func (n *notedStash) ref() Ref { return Ref{n.Repository, stash, n.Commit, n.Message} }

// parseStashes reads a stash's reflog, which has the oldest first.
func parseStashes(dir, log string) (refs []Ref) {
	for line := range strings.Lines(log) {
		_, message, _ := strings.Cut(strings.TrimSpace(line), "\t")
		if fields := strings.Fields(line); len(fields) > 1 && message != "" && isCommit(fields[1]) {
			refs = append(refs, Ref{dir, stash, fields[1], strings.ToValidUTF8(message, "?")})
		}
	}
	return refs
}

func (s *Store) notedStashes() (noted []notedStash, err error) {
	err = s.view(func(tx *bolt.Tx) error {
		if data := bucket(tx, metaBucket).Get([]byte(stashesKey)); data != nil {
			return json.Unmarshal(data, &noted)
		}
		return nil
	})
	return noted, err
}

// noteStashes gives the next checkpoint those of the project's own repository, and of the git directories that it leaves out.
func (s *Store) noteStashes(leftOut map[string]bool) error {
	dirs := slices.Collect(maps.Keys(leftOut))
	if own, _ := git.Own(s.project, string(s.home)); own != "" {
		if dir, err := filepath.Rel(s.project, git.OpenDir(git.Disk{}, own).Common); err == nil {
			dirs = append(dirs, dir)
		}
	}
	var now []Ref
	for _, dir := range slices.Compact(slices.Sorted(slices.Values(dirs))) {
		log, _ := text.ReadFile(s.project + "/" + dir + "/logs/" + stash) // There need be none.
		now = append(now, parseStashes(dir, string(log))...)
	}
	noted, err := s.notedStashes()
	if err != nil {
		return err
	}
	next, changed := s.meta.Latest+1, false
	for i := range noted {
		if n := &noted[i]; n.Until != stillPresent {
			continue
		} else if j := slices.Index(now, n.ref()); j >= 0 {
			now = slices.Delete(now, j, j+1)
		} else {
			n.Until, changed = next, true
		}
	}
	if !changed && len(now) == 0 {
		return nil
	}
	for _, ref := range now {
		noted = append(noted, notedStash{ref.Repository, ref.Commit, ref.message, next, stillPresent})
	}
	oldest, err := s.oldest()
	if err != nil {
		return err
	}
	noted = slices.DeleteFunc(noted, func(n notedStash) bool { return n.Until <= oldest.ID })
	return s.update(func(tx *bolt.Tx, _ *meta) error { return putJSON(bucket(tx, metaBucket), []byte(stashesKey), noted) })
}

// lostStashes returns those that a checkpoint has noted, but not saved with their git directory, and that are gone.
func (s *Store) lostStashes(c *comparison, trees []string) (lost []Ref, err error) {
	noted, err := s.notedStashes()
	byDir := map[string][]Ref{}
	for _, n := range noted {
		if n.Since <= c.id && c.id < n.Until && c.then[n.Repository].Kind != Dir && withinAny(n.Repository, trees) {
			byDir[n.Repository] = append(byDir[n.Repository], n.ref())
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(byDir)) {
		lost = append(lost, s.unreachable(dir, byDir[dir])...)
	}
	return lost, err
}
