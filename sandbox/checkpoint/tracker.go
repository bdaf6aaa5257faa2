package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"sync"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"

	"agy-auto/internal/agy"
)

// Request asks for a checkpoint. Its paths are absolute, and may lie in other projects.
type Request struct {
	Settings Settings
	// Conversation is empty for a call that belongs to whichever was the latest.
	Conversation string
	// Call is what is about to run. Writes are the paths that it will change, if no Request will tell of its end.
	Call   string
	Writes []string
	// Deletes says that it may also remove those, as a file tool does not.
	Deletes bool
	// History are the trees in which it could write to a git directory.
	History []string
	// Ended says that a command has just ended, so that the changes are its own.
	Ended bool
	// OwnUntil, if set, limits Ended to the changes before this time, in nanoseconds since 1970. Later ones may be the user's.
	OwnUntil int64
	// Rehearsal says that another Request will come before the call runs. This one only asks whether that will succeed.
	Rehearsal bool
	// OnlyIfQuick has a large project, or a large change, end in ErrNotQuick.
	OnlyIfQuick bool
	// Others are the projects that are saved along with this one. Trackers fills it in.
	Others []string
}

// ErrNotQuick means that nothing was saved, since it would have taken more than some milliseconds.
var ErrNotQuick = errors.New("the checkpoint would take a while")

// quickEntries and quickBytes are what can be looked at, and copied, in that time.
const (
	quickEntries = 1000
	quickBytes   = 16 << 20
)

// Observer is shown a checkpoint's changes before they are saved, while the store still has each Before as its latest.
type Observer func(s *Store, changes []Change)

// Tracker makes one project's checkpoints.
type Tracker struct {
	home    agy.Home
	project string

	mu      sync.Mutex
	watcher *watcher
	// epoch is the store's when the last checkpoint was made, or zero if that failed.
	epoch uint64
	// started holds the conversations that have their first checkpoint.
	started map[string]bool
	// linked are the files that can be written under another name, which raises no event for this one.
	linked []string
	// repositories are the git directories that are left out, and so not watched.
	repositories map[string]bool
}

// NewTracker returns one that reads all of the project's metadata for each checkpoint, unless it is to watch, and can.
func NewTracker(home agy.Home, project string, watch bool) *Tracker {
	t := &Tracker{home: home, project: project}
	if watch {
		t.watcher = newWatcher()
	}
	return t
}

// Close ends the watch.
func (t *Tracker) Close() { t.watcher.close() }

// Save returns once the project, as it was at the call or later, is safe on the disk. observe may be nil.
func (t *Tracker) Save(ctx context.Context, req Request, observe Observer) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if req.Rehearsal && t.epoch != 0 && !t.watcher.watches() {
		return nil // The last one succeeded, and looking again would double the cost.
	}
	s, err := lockStore(t.home, t.project, !req.OnlyIfQuick)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return ErrNotQuick
	}
	if err == nil {
		defer s.Close()
		err = s.load()
	}
	if err == nil {
		err = t.save(ctx, s, &req, observe)
	}
	if t.epoch = 0; err == nil {
		t.epoch = s.meta.Epoch
	}
	return err
}

func (t *Tracker) save(ctx context.Context, s *Store, req *Request, observe Observer) error {
	if err := s.configure(req.Settings); err != nil {
		return err
	}
	last, began := readCall(s.dir), time.Now()
	if req.Ended { // A server that ends during a later conversation does not make its own the latest again.
		req.Conversation = cmp.Or(last.Conversation, req.Conversation)
	}
	req.Conversation = cmp.Or(req.Conversation, last.Conversation, "unnamed")
	sc := s.newScan(ctx, last)
	sc.history, sc.entering = relativeTo(t.project, req.History), t.watcher.add
	if req.Ended {
		until := time.Unix(0, req.OwnUntil)
		all := req.OwnUntil == 0 || time.Now().Before(until)
		sc.byAgent = func(_ string, changed time.Time) bool { return all || !changed.IsZero() && changed.Before(until) }
	}
	sc.onlyIfQuick = req.OnlyIfQuick
	if err := t.look(s, sc, req.Conversation); err != nil {
		return err
	}
	if observe != nil {
		observe(s, sc.changes)
	}
	if err := s.restamp(sc.restamps); err != nil {
		return err
	}
	if len(sc.changes) > 0 || s.meta.Unfinished || !t.started[req.Conversation] {
		drop, err := s.makeRoom(sc.changes, req.Conversation)
		if err != nil {
			return err
		}
		if err := s.save(sc, Checkpoint{Conversation: req.Conversation, Others: req.Others}); err != nil {
			return err
		}
		if !t.started[req.Conversation] {
			t.started[req.Conversation] = true
			expire(t.home, req.Settings.Keep)
		}
		if err := s.drop(drop); err != nil {
			return err
		}
	}
	s.noteCall(last, s.meta.Latest, began, sc.changes, req)
	if sc.seen > batchEntries {
		time.AfterFunc(time.Second, debug.FreeOSMemory) // An idle process would otherwise keep it for minutes.
	}
	return nil
}

// look scans where events point, or everywhere if they may not tell all.
func (t *Tracker) look(s *Store, sc *scan, conversation string) error {
	// A conversation's first checkpoint is the one that undo returns to, so it takes nothing on trust.
	if where := t.watcher.take(); where != nil && t.epoch == s.meta.Epoch && t.started[conversation] {
		for _, rel := range t.linked {
			where.at(rel)
		}
		for rel := range t.repositories {
			if withinAny(rel, sc.history) {
				where.at(rel).deep = true
				delete(t.repositories, rel)
			}
		}
		if err := s.scan(sc, where); err != nil {
			return err
		}
		if !slices.ContainsFunc(sc.changes, newlyLinked) {
			t.remember(sc)
			return nil
		}
	}
	all, err := s.stored()
	t.started, t.repositories = map[string]bool{}, map[string]bool{}
	for _, c := range all {
		t.started[c.Conversation] = true
	}
	err = cmp.Or(err, s.scan(sc, nil))
	t.remember(sc)
	return err
}

func (t *Tracker) remember(sc *scan) {
	t.linked = sc.linked
	maps.Copy(t.repositories, sc.repositories)
	sc.repositories = t.repositories // The scan may have seen only some.
}

// newlyLinked reports whether a file has gained a name. Only a look at all the others tells which.
func newlyLinked(c Change) bool {
	return c.After.hardLinked() && c.After.relinked(&c.Before) && !inRepository(c.Path)
}

// configure keeps the settings, by which undo and review must look at the project too.
func (s *Store) configure(settings Settings) error {
	if settings.equal(&s.meta.Settings) {
		return nil
	}
	return s.update(func(_ *bolt.Tx, m *meta) error {
		m.Settings, m.Epoch = settings, rand.Uint64()
		return nil
	})
}
