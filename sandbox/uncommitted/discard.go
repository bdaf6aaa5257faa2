package uncommitted

import (
	"maps"
	"os"
	"slices"
	"strings"

	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
	"agy-auto/sandbox/checkpoint"
)

// AtStake returns what a call of git would drop that is not the agent's to drop:
// the user's uncommitted work, and what no checkpoint can bring back.
func (w *Work) AtStake(d *git.Discard) (users, uncovered []string, err error) {
	touched, err := d.Files(w.history.git())
	if err != nil {
		return nil, nil, err
	}
	var rels []string
	for name := range touched {
		if rel, inProject := strings.CutPrefix(name, w.project+"/"); inProject {
			rels = append(rels, rel)
		}
	}
	changes, err := w.store.UnsavedAt(rels)
	if err != nil {
		return nil, nil, err
	}
	unsaved := map[string]checkpoint.Entry{}
	for _, c := range changes {
		unsaved[c.Path] = c.After
	}
	var present, missing []file
	for _, name := range slices.Sorted(maps.Keys(touched)) {
		f := file{path: strings.TrimPrefix(name, w.project+"/")}
		if f.Entry, f.unsaved = unsaved[f.path]; !f.unsaved {
			if f.Entry, err = w.store.Latest(f.path); err != nil {
				return nil, nil, err
			}
		}
		_, statErr := os.Lstat(name)
		switch staged := touched[name]; {
		case !fspath.Within(name, w.project):
			uncovered = append(uncovered, f.path)
		case staged != "" && !git.Stores(staged, w.read(f, f.Size+int64(len(f.Target)))): // No checkpoint holds the index.
			uncovered = append(uncovered, f.path+" as it is staged")
		case os.IsNotExist(statErr):
			missing = append(missing, f)
		case isFileOrLink(f.Entry):
			present = append(present, f)
		default:
			uncovered = append(uncovered, f.path)
		}
	}
	w.history.keepToAncestors(d.Dir)
	held, err := w.uncommitted(present)
	for _, f := range held {
		users = append(users, f.path)
	}
	deleted, deletedErr := w.deletedByUser(missing)
	if err == nil {
		err = deletedErr
	}
	return append(users, deleted...), uncovered, err
}

// deletedByUser returns those of the missing files that are committed, and that the conversation has never seen.
func (w *Work) deletedByUser(missing []file) (deleted []string, err error) {
	w.history.expect(missing)
	for _, f := range missing {
		users, err := w.store.UsersVersion(f.path, w.start.Conversation)
		if err != nil {
			return nil, err
		}
		if users.Kind == checkpoint.Absent && w.history.blob("HEAD", f.path) != "" {
			deleted = append(deleted, f.path)
		}
	}
	return deleted, nil
}
