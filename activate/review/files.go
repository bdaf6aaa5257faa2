package review

import (
	"fmt"
	"io/fs"
	"path"
	"slices"

	"agy-auto/internal/fspath"
	"agy-auto/sandbox/checkpoint"
)

// Status is what has become of a path.
type Status string

// The statuses.
const (
	Added    Status = "added"
	Modified Status = "modified"
	Deleted  Status = "deleted"
)

// File is a path that has changed.
type File struct {
	Path   string `json:"path"`
	Status Status `json:"status"`
	// Kind is a checkpoint.Kind: what is there, or what was until it was deleted.
	Kind string `json:"kind"`
	// ByAgent is false if it last changed outside the agent's calls.
	ByAgent bool `json:"by_agent"`
	// Covered is false if undo cannot take the change back.
	Covered bool `json:"covered"`
	// Note tells of a change of mode, kind or link target.
	Note string `json:"note,omitempty"`
	// Diff is a unified diff, or else NotShown says why there is none. Both are empty unless diffs were asked for.
	Diff     string `json:"diff,omitempty"`
	NotShown string `json:"not_shown,omitempty"`

	change *checkpoint.Change
}

func (r *Report) addFiles(store *checkpoint.Store, trees []string, q Query) (err error) {
	var changes []checkpoint.Change
	c := r.Conversation
	if c.next == 0 {
		changes, err = store.Since(c.Checkpoint)
	} else {
		changes, err = store.Between(c.Checkpoint, c.next)
	}
	if len(trees) > 0 {
		changes = slices.DeleteFunc(changes, func(c checkpoint.Change) bool {
			return !slices.Contains(trees, ".") && !fspath.WithinAny(c.Path, trees)
		})
	}
	if r.Files = filesOf(changes); slices.ContainsFunc(r.Files, func(f File) bool { return f.Covered }) {
		r.Undo = r.project.undoCommand(c.Checkpoint, trees...)
	}
	if err != nil || !q.Diff {
		return err
	}
	return r.addDiffs(store, q)
}

// filesOf leaves out a directory that has come or gone with the files in it.
func filesOf(changes []checkpoint.Change) []File {
	parents := map[string]bool{}
	for i := range changes {
		parents[path.Dir(changes[i].Path)] = true
	}
	files := make([]File, 0, len(changes))
	for i := range changes {
		c := &changes[i]
		before, after := &c.Before, &c.After
		f := File{Path: c.Path, Status: Modified, ByAgent: after.ByAgent, Note: note(before, after), change: c}
		kind := after.Kind
		f.Covered = !before.Kind.Skipped()
		if before.Kind == checkpoint.Absent {
			f.Status, f.Covered = Added, !after.Kind.Skipped()
		} else if after.Kind == checkpoint.Absent {
			f.Status, kind = Deleted, before.Kind
		}
		if f.Kind = kind.String(); kind != checkpoint.Dir || f.Status == Modified || !parents[c.Path] {
			files = append(files, f)
		}
	}
	return files
}

func note(before, after *checkpoint.Entry) string {
	switch {
	case before.Kind == checkpoint.Link && after.Kind == checkpoint.Link:
		return "link to " + after.Target + " in place of " + before.Target
	case before.Kind == checkpoint.Absent && after.Kind == checkpoint.File && after.Mode&0o111 != 0:
		return "executable"
	case before.Kind == checkpoint.Absent:
		return peculiar(after)
	case after.Kind == checkpoint.Absent:
		return peculiar(before)
	case before.Kind != after.Kind:
		return describe(after) + " in place of " + describe(before)
	case before.Mode != after.Mode && !after.Kind.Skipped():
		return "mode " + octal(before.Mode) + " to " + octal(after.Mode)
	}
	return peculiar(after)
}

// peculiar describes anything but a plain file or directory.
func peculiar(e *checkpoint.Entry) string {
	if e.Kind == checkpoint.File || e.Kind == checkpoint.Dir {
		return ""
	}
	return describe(e)
}

func describe(e *checkpoint.Entry) string {
	switch e.Kind {
	case checkpoint.Link:
		return "link to " + e.Target
	case checkpoint.Large:
		return "large file, " + size(e.Size)
	case checkpoint.Excluded:
		return "excluded by the policy"
	default:
		return e.Kind.String()
	}
}

func octal(mode fs.FileMode) string {
	bits := mode.Perm()
	for i, bit := range [...]fs.FileMode{fs.ModeSticky, fs.ModeSetgid, fs.ModeSetuid} {
		if mode&bit != 0 {
			bits |= 0o1000 << i
		}
	}
	return fmt.Sprintf("%03o", uint32(bits))
}

func size(bytes int64) string {
	for i, unit := range [...]string{"GB", "MB", "kB"} {
		if scale := int64(1) << (30 - 10*i); bytes >= scale {
			return fmt.Sprintf("%.1f %s", float64(bytes)/float64(scale), unit)
		}
	}
	return fmt.Sprintf("%d bytes", bytes)
}

// isDir reports whether the path is shown with a slash.
func (f *File) isDir() bool {
	return f.Kind == checkpoint.Dir.String() || f.Kind == checkpoint.Repository.String() || f.isRebuildable()
}

func (f *File) isRebuildable() bool { return !f.Covered && f.Kind == checkpoint.Rebuildable.String() }
