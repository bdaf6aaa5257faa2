// Package uncommitted tells the work that the user has left uncommitted from the agent's own files and from what git or
// a build can bring back. It reads checkpoints and git's objects, and runs no filter or hook of the project's.
package uncommitted

import (
	"crypto/sha256"
	"io"
	"strings"

	"agy-auto/sandbox/checkpoint"
)

// Work is the user's work in one project, as one conversation has found it.
type Work struct {
	store   *checkpoint.Store
	project string
	start   checkpoint.Checkpoint
	history *history
	// formerPaths is read when it is first needed.
	formerPaths map[[sha256.Size]byte]string
	outputDirs  map[string]bool
}

// Open returns checkpoint.ErrNone if the conversation has made no checkpoint.
// findGit returns a git that the agent cannot have written. Without one, no file counts as committed.
func Open(store *checkpoint.Store, conversation string, findGit func() string) (*Work, error) {
	project := store.Project()
	start, err := store.Start(conversation)
	return &Work{
		store: store, project: project, start: start, history: newHistory(project, findGit, start.Time), outputDirs: map[string]bool{},
	}, err
}

// file is one version of a path.
type file struct {
	path string
	checkpoint.Entry
	// unsaved says that its contents are still only in the project.
	unsaved bool
}

// uncommitted returns those of the files that hold work which the user has left uncommitted.
// An edit of the agent's does not make such a file its own, nor does a move.
func (w *Work) uncommitted(files []file) (held []file, err error) {
	var users []file
	for _, f := range files {
		version, err := w.usersVersion(f)
		if err != nil {
			return nil, err
		}
		if isFileOrLink(version.Entry) && !w.isOutput(f) {
			held, users = append(held, f), append(users, version)
		}
	}
	w.history.expect(held, users)
	kept := held[:0]
	for i, f := range held {
		if w.holdsWorkOf(f, users[i]) {
			kept = append(kept, f)
		}
	}
	return kept, nil
}

// holdsWorkOf reports whether a file still has something of the user's version that git lacks.
func (w *Work) holdsWorkOf(f, users file) bool {
	if w.committed(users) {
		return false
	}
	if unedited := f.Hash == users.Hash && f.Target == users.Target; unedited {
		return true
	}
	return !w.committed(f) && !w.replaces(f, users) && w.sharesChange(f, users)
}

// usersVersion returns what the user last left of a file, under the name that it had then.
func (w *Work) usersVersion(f file) (users file, err error) {
	if !f.ByAgent {
		return f, nil
	}
	users.path = f.path
	if users.Entry, err = w.store.UsersVersion(f.path, w.start.Conversation); err != nil || users.Kind != checkpoint.Absent {
		return users, err
	}
	if f.Size == 0 { // Its hash would match any empty file's.
		return users, nil
	}
	if w.formerPaths == nil {
		w.formerPaths, err = w.store.UsersFormerPaths(w.start.ID)
	}
	if former, moved := w.formerPaths[f.Hash]; moved {
		users.path = former
		users.Entry, err = w.store.UsersVersion(former, w.start.Conversation)
	}
	return users, err
}

func isFileOrLink(e checkpoint.Entry) bool {
	return e.Kind == checkpoint.File || e.Kind == checkpoint.Link
}

func holdsData(e checkpoint.Entry) bool {
	return e.Kind == checkpoint.File && e.Size > 0 || e.Kind == checkpoint.Link
}

// read returns the start of a file, or a link's target. What cannot be read is empty, and so matches no commit.
func (w *Work) read(f file, limit int64) []byte {
	var contents io.ReadCloser
	var err error
	switch {
	case f.Kind != checkpoint.File:
		contents = io.NopCloser(strings.NewReader(f.Target))
	case f.unsaved:
		contents, err = checkpoint.OpenFile(w.project, f.path)
	default:
		contents, err = w.store.Contents(f.Entry)
	}
	if err != nil {
		return nil
	}
	defer contents.Close()
	data, _ := io.ReadAll(io.LimitReader(contents, limit))
	return data
}
