package checkpoint

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"agy-auto/internal/agy"
	"agy-auto/internal/redact"
	"agy-auto/internal/state"
	"agy-auto/internal/text"
)

// ID numbers a project's checkpoints from 1.
type ID uint64

// Checkpoint is a moment that the project can be taken back to.
type Checkpoint struct {
	ID   ID        `json:"id"`
	Time time.Time `json:"time"`
	// Conversation is empty in the one that a Restore made first.
	Conversation string `json:"conversation,omitempty"`
	// Call is the last that was let run before the files changed again. It holds no secret.
	Call string `json:"call,omitempty"`
	// Others are the conversation's other workspaces, each of which has checkpoints of its own.
	Others []string `json:"others,omitempty"`
}

// List returns the checkpoints, oldest first.
func (s *Store) List() (all []Checkpoint, err error) {
	if s.listed != nil && s.listed[len(s.listed)-1].ID == s.meta.Latest {
		return s.listed, nil
	}
	all, err = s.stored()
	if last := readCall(s.dir); len(all) > 0 && last.After == s.meta.Latest {
		all[len(all)-1].Call = cmp.Or(last.Text, all[len(all)-1].Call)
	}
	if err == nil {
		s.listed = all
	}
	return all, err
}

// stored is List without the latest call, which is not in the database yet.
func (s *Store) stored() (all []Checkpoint, err error) {
	err = s.view(func(tx *bolt.Tx) error {
		return bucket(tx, checkpointsBucket).ForEach(func(_, value []byte) error {
			all = append(all, Checkpoint{})
			return json.Unmarshal(value, &all[len(all)-1])
		})
	})
	return all, err
}

// oldest is the zero Checkpoint if there is none.
func (s *Store) oldest() (c Checkpoint, err error) {
	err = s.view(func(tx *bolt.Tx) error {
		if _, value := bucket(tx, checkpointsBucket).Cursor().First(); value != nil {
			return json.Unmarshal(value, &c)
		}
		return nil
	})
	return c, err
}

// Start returns the checkpoint before a conversation's first call. The empty id means the one that made the latest call.
func (s *Store) Start(conversation string) (Checkpoint, error) {
	all, err := s.List()
	if err != nil {
		return Checkpoint{}, err
	}
	if conversation == "" {
		conversation = readCall(s.dir).Conversation
	}
	for i := len(all) - 1; i >= 0 && conversation == ""; i-- {
		conversation = all[i].Conversation
	}
	if i := slices.IndexFunc(all, func(c Checkpoint) bool { return c.Conversation == conversation }); i >= 0 {
		return all[i], nil
	}
	return Checkpoint{}, fmt.Errorf("%w for that conversation in %s", ErrNone, s.project)
}

// lastCall is what follows the latest checkpoint. It has a file of its own, which is never synced,
// so that a call with nothing to save does not wait for the disk. Losing it loses a label, and no file.
type lastCall struct {
	After        ID     `json:"after"`
	Conversation string `json:"conversation"`
	Text         string `json:"text"`
	// Writes are the paths that calls outside the jail were about to change, each with the time of its call.
	Writes map[string]time.Time `json:"writes,omitempty"`
	// Removals are those among them, or among earlier calls' paths, that the call could remove.
	Removals map[string]time.Time `json:"removals,omitempty"`
	// Keep is how long the store may lie unused.
	Keep time.Duration `json:"keep"`
}

func readCall(dir string) (last lastCall) {
	if data, err := text.ReadFile(dir + callFile); err != nil || json.Unmarshal(data, &last) != nil {
		return lastCall{}
	}
	return last
}

// AwaitsOutcome reports whether a call outside the jail was about to change the project, and no checkpoint has seen what it did.
func AwaitsOutcome(home agy.Home, project string) bool {
	return len(readCall(state.ProjectDir(home, project)).Writes) > 0
}

// writeDelay is how soon after a call a change to one of its paths is taken for the call's own.
const writeDelay = 5 * time.Second

// removalDelay is how long a call may take to remove a path. A removal has no time,
// so it is the call's unless a checkpoint has found the path unchanged later than this.
const removalDelay = 10 * time.Minute

// wrote reports whether the change of a path at that time was one of these calls' doing.
func (l *lastCall) wrote(rel string, changed time.Time) bool {
	paths := l.Writes
	if changed.IsZero() {
		paths = l.Removals
	}
	for written, at := range paths {
		if overlap(rel, written) && changed.Before(at.Add(writeDelay)) {
			return true
		}
	}
	return false
}

func overlap(a, b string) bool { return within(a, b) || within(b, a) }

// awaited returns the paths of calls that came after a moment, and adds those of a call that comes now.
func awaited(paths map[string]time.Time, since time.Time, added []string) map[string]time.Time {
	const most = 200
	if paths == nil || len(paths) > most {
		paths = map[string]time.Time{}
	}
	maps.DeleteFunc(paths, func(_ string, at time.Time) bool { return at.Before(since) })
	for _, rel := range added {
		paths[rel] = time.Now().UTC()
	}
	return paths
}

// noteCall records the call that follows checkpoint id, for which a look from a given time found these changes.
func (s *Store) noteCall(last lastCall, id ID, looked time.Time, changes []Change, req *Request) {
	const longest = 300
	if last.After != id {
		maps.DeleteFunc(last.Removals, func(rel string, _ time.Time) bool {
			return slices.ContainsFunc(changes, func(c Change) bool { return within(c.Path, rel) })
		})
		last = lastCall{After: id, Removals: last.Removals}
	} else if req.Rehearsal && last.Conversation == req.Conversation {
		return // The request that follows names the call.
	}
	last.Conversation, last.Keep = req.Conversation, req.Settings.Keep
	if req.Call != "" {
		last.Text = redact.Cut(req.Call, longest)
	}
	var removals []string
	writes := relativeTo(s.project, req.Writes)
	if req.Deletes {
		removals = writes
	}
	last.Writes = awaited(last.Writes, looked.Add(-writeDelay), writes)
	last.Removals = awaited(last.Removals, looked.Add(-removalDelay), removals)
	data, _ := json.Marshal(last) // It has no value that could fail.
	// Truncating to nothing first, as os.WriteFile does, makes ext4 flush the file.
	if file, err := text.Open(s.dir+callFile, os.O_WRONLY|os.O_CREATE, 0o600); err == nil {
		_, _ = file.Write(data)
		_ = file.Truncate(int64(len(data)))
		file.Close()
	}
}
