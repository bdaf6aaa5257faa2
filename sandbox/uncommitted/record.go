package uncommitted

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"agy-auto/internal/agy"
	"agy-auto/internal/filelock"
	"agy-auto/internal/journal"
	"agy-auto/internal/redact"
	"agy-auto/internal/state"
	"agy-auto/internal/text"
	"agy-auto/sandbox/checkpoint"
)

// Removal is the work that one call has removed.
type Removal struct {
	Version      int    `json:"version"`
	Conversation string `json:"conversation"`
	Call         string `json:"call"`
	// Checkpoint is the last that has the work.
	Checkpoint checkpoint.ID `json:"checkpoint"`
	Losses     []Loss        `json:"losses"`
	// More counts the losses that are not listed.
	More int `json:"more,omitempty"`
}

const (
	formatVersion = 1
	mostListed    = 1000
	// untoldLife is how long a notice waits for its conversation's next command.
	untoldLife = 7 * 24 * time.Hour
)

func removals(home agy.Home, project string) journal.Journal[Removal] {
	return journal.Journal[Removal]{File: state.ProjectDir(home, project) + "/removed.jsonl", MaxBytes: 8 << 20}
}

// untoldFile holds the notices that wait for a command: agy shows the model nothing that a hook says of a call which runs.
func untoldFile(home agy.Home, project, conversation string) string {
	return state.ProjectDir(home, project) + "/untold/" + state.Key(conversation)
}

// TakeUntold returns, once, the lines that tell the agent what its file tools have removed since its last command.
func TakeUntold(home agy.Home, project, conversation string) []string {
	untold := untoldFile(home, project, conversation)
	data, err := text.ReadFile(untold)
	if err != nil || os.Remove(untold) != nil {
		return nil
	}
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })
}

// AfterCommand records the work that a conversation's command has removed, and returns the lines that tell the agent.
// Nothing here fails a checkpoint, which keeps the files whether or not anyone is told.
func AfterCommand(home agy.Home, conversation string, findGit func() string, store *checkpoint.Store, changes []checkpoint.Change) (lines []string) {
	if r, err := removalBy(conversation, findGit, store, changes); err == nil && len(r.Losses) > 0 {
		_ = removals(home, store.Project()).Append(r)
		lines = append(lines, r.notice())
	}
	return lines
}

// BeforeCall returns the Observer of a checkpoint before a call, which sees what the last call has done if that had no jail.
func BeforeCall(home agy.Home, findGit func() string) checkpoint.Observer {
	return func(store *checkpoint.Store, changes []checkpoint.Change) {
		r, err := removalBy("", findGit, store, changes)
		if err != nil || len(r.Losses) == 0 {
			return
		}
		_ = removals(home, store.Project()).Append(r)
		untold := untoldFile(home, store.Project(), r.Conversation)
		if f, err := filelock.Create(untold, os.O_APPEND, filelock.Exclusive); err == nil {
			fmt.Fprintln(f, r.notice())
			f.Close()
		}
		state.Tidy(path.Dir(untold), time.Now().Add(-untoldLife))
	}
}

// removalBy judges changes that have not been saved yet. The empty conversation is the one that made the latest call.
func removalBy(conversation string, findGit func() string, store *checkpoint.Store, changes []checkpoint.Change) (Removal, error) {
	if !slices.ContainsFunc(changes, func(c checkpoint.Change) bool { return c.After.ByAgent && holdsData(c.Before) }) {
		return Removal{}, nil
	}
	w, err := Open(store, conversation, findGit)
	if err != nil {
		return Removal{}, err
	}
	losses, err := w.removed(changes)
	all, listErr := store.List()
	if err = cmp.Or(err, listErr); err != nil {
		return Removal{}, err
	}
	last, listed := all[len(all)-1], min(len(losses), mostListed)
	return Removal{formatVersion, w.start.Conversation, last.Call, last.ID, losses[:listed], len(losses) - listed}, nil
}

func (r Removal) notice() string {
	const mostNamed = 5
	var names []string
	for _, loss := range r.Losses[:min(len(r.Losses), mostNamed)] {
		names = append(names, fmt.Sprintf("%s (%s)", redact.Brief(loss.Path, 200), loss.How))
	}
	list := strings.Join(names, ", ")
	if more := len(r.Losses) + r.More - len(names); more > 0 {
		list += fmt.Sprintf(" and %d more", more)
	}
	return fmt.Sprintf("`%s` removed work that the user had not committed: %s. "+
		"Tell the user, who can bring it back with `agy-auto undo`; `agy-auto review` gives the exact command.", redact.Brief(r.Call, 80), list)
}

// History returns what a conversation has removed, oldest first, less what is back in its place.
func History(home agy.Home, conversation string, findGit func() string, store *checkpoint.Store) ([]Removal, error) {
	project := store.Project()
	all, err := removals(home, project).Read()
	if err != nil {
		return nil, err
	}
	// No checkpoint follows a file tool that was the last call.
	unsaved, err := store.Unsaved()
	if err != nil {
		return nil, err
	}
	last, err := removalBy("", findGit, store, unsaved)
	if err != nil && !errors.Is(err, checkpoint.ErrNone) {
		return nil, err
	}
	// A checkpoint that failed has shown its changes again to the next.
	all = slices.CompactFunc(append(all, last), func(a, b Removal) bool { return a.Checkpoint == b.Checkpoint && slices.Equal(a.Losses, b.Losses) })
	var missing []Removal
	for _, r := range all {
		if r.Version != formatVersion || r.Conversation != conversation {
			continue
		}
		if r.Losses = slices.DeleteFunc(r.Losses, func(l Loss) bool { return l.isBack(project) }); len(r.Losses) > 0 {
			missing = append(missing, r)
		}
	}
	return missing, nil
}

func (l Loss) isBack(project string) bool {
	if target, err := os.Readlink(project + "/" + l.Path); err == nil {
		return digest(checkpoint.Entry{Kind: checkpoint.Link, Target: target}) == l.Digest
	}
	file, err := checkpoint.OpenFile(project, l.Path)
	if err != nil {
		return false
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return err == nil && digest(checkpoint.Entry{Hash: [sha256.Size]byte(hash.Sum(nil))}) == l.Digest
}
