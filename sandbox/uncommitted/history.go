package uncommitted

import (
	"math"
	"os"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"

	"agy-auto/internal/git"
)

// history reads the repositories of a project, each no further than a question needs.
type history struct {
	project string
	git     func() string
	// revisions are where a committed version may be found, the likeliest first. The call may have moved HEAD, or stashed.
	revisions []string
	// atStart is HEAD as the conversation found it.
	atStart string
	// byDir holds the repository of each directory, or nil.
	byDir map[string]*repository
}

type repository struct {
	git.Repository
	// names are the files that will be asked about.
	names []string
	// trees hold the blobs of revisions, and index the entries of names.
	trees map[string]map[string]string
	index map[string]git.IndexEntry
}

func newHistory(project string, findGit func() string, start time.Time) *history {
	atStart := "HEAD@{" + strconv.FormatInt(start.Unix()-1, 10) + "}"
	return &history{
		project: project, git: sync.OnceValue(findGit), atStart: atStart, byDir: map[string]*repository{},
		revisions: []string{"HEAD", "HEAD@{1}", atStart, "HEAD@{2}", "refs/stash", "refs/stash^3"},
	}
}

// keepToAncestors has a version count as committed only if the branch still leads to it.
func (h *history) keepToAncestors(gitDir string) {
	h.revisions = []string{"HEAD", "HEAD~1", "HEAD~2"}
	if base, err := git.Offline(h.git(), gitDir).Ask("merge-base", "HEAD", h.atStart); err == nil {
		h.revisions = append(h.revisions, strings.TrimSpace(base))
	}
}

// locate returns the nearest repository above a path of the project, if any, and the path's name in it.
func (h *history) locate(rel string) (r *repository, name string) {
	file := path.Join(h.project, rel)
	if r = h.repositoryOf(path.Dir(file)); r == nil {
		return nil, ""
	}
	return r, strings.TrimPrefix(file, r.Tree+"/")
}

func (h *history) repositoryOf(dir string) *repository {
	r, known := h.byDir[dir]
	if known || dir == "/" {
		return r
	}
	if found, ok := git.Open(git.Disk{}, dir); ok && found.Dir != "" {
		r = &repository{Repository: found}
	} else {
		r = h.repositoryOf(path.Dir(dir))
	}
	h.byDir[dir] = r
	return r
}

// expect names the files of the next questions, so that one call of git answers for all.
func (h *history) expect(lists ...[]file) {
	for _, r := range h.byDir {
		if r != nil {
			*r = repository{Repository: r.Repository}
		}
	}
	for _, files := range lists {
		for _, f := range files {
			if r, name := h.locate(f.path); r != nil {
				r.names = append(r.names, name)
			}
		}
	}
}

// blob returns the id that a revision has at a path, or nothing.
func (h *history) blob(revision, rel string) string {
	r, name := h.locate(rel)
	if r == nil || h.git() == "" {
		return ""
	}
	if r.trees == nil {
		r.trees = map[string]map[string]string{}
	}
	if r.trees[revision] == nil {
		r.trees[revision], _ = git.Offline(h.git(), r.Dir).Blobs(revision, r.names) // Most repositories have no stash.
	}
	return r.trees[revision][name]
}

// staged returns the blob that git made of a file, whatever filters took part, if the file has not been written since.
func (h *history) staged(f file) string {
	r, name := h.locate(f.path)
	if r.index == nil {
		r.index = map[string]git.IndexEntry{}
		for _, name := range r.names {
			r.index[name] = git.IndexEntry{}
		}
		_ = r.WalkIndex(func(e git.IndexEntry) { // Without it the contents decide.
			if _, expected := r.index[string(e.Name)]; expected {
				r.index[string(e.Name)] = e.Clone()
			}
		})
	}
	if e := r.index[name]; e.Name != nil && e.Matches(f.Size, f.ModTime) {
		return e.Object()
	}
	return ""
}

// committed reports whether git can bring this version back.
func (w *Work) committed(f file) bool {
	tried := ""
	for _, revision := range w.history.revisions {
		if id := w.history.blob(revision, f.path); id != "" && id != tried {
			if tried = id; w.isBlob(f, id) {
				return true
			}
		}
	}
	return false
}

func (w *Work) isBlob(f file, id string) bool {
	return id != "" && (w.history.staged(f) == id || git.Stores(id, w.read(f, math.MaxInt64)))
}

// sharesChange reports whether two versions differ from HEAD in some same way. If they do not, the earlier one's work
// has been committed along with later edits. In doubt it says yes.
func (w *Work) sharesChange(later, earlier file) bool {
	const largest = 1 << 20
	id := w.history.blob("HEAD", later.path)
	if id == "" || max(later.Size, earlier.Size) > largest {
		return true
	}
	r, _ := w.history.locate(later.path)
	head, err := git.Offline(w.history.git(), r.Dir).Ask("cat-file", "blob", id)
	if err != nil || head == "" || strings.Contains(head, "\x00") {
		return true
	}
	counts := map[[2]string][3]int{}
	for i, text := range [...]string{head, string(w.read(earlier, largest)), string(w.read(later, largest))} {
		previous := "start"
		for line := range strings.Lines(text) {
			line = strings.TrimRight(line, "\r\n") + "\n"
			for _, key := range [...][2]string{{line}, {line, previous}} { // Pairs show lines that have only moved.
				n := counts[key]
				n[i]++
				counts[key] = n
			}
			previous = line
		}
	}
	for key, n := range counts {
		if min(n[1], n[2]) > n[0] || key[1] == "" && max(n[1], n[2]) < n[0] {
			return true
		}
	}
	return false
}

// reverts reports whether after is the version that was already committed when before was written.
func (w *Work) reverts(after, before file) bool {
	id := w.history.blob("HEAD", after.path)
	if id == "" || !git.Stores(id, w.read(after, math.MaxInt64)) {
		return false
	}
	r, _ := w.history.locate(after.path)
	log, err := os.Stat(r.Dir + "/logs/HEAD")
	headStood := err == nil && log.ModTime().UnixNano() <= before.ModTime
	return headStood || w.history.blob("HEAD@{1}", after.path) == id
}
