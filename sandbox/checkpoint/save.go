package checkpoint

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"
	"golang.org/x/sync/errgroup"
)

// A checkpoint is written in batches, which bounds its memory and keeps a killed one's progress.
// It exists once the last has been committed.
const (
	batchEntries = 16 << 10
	batchBytes   = 32 << 20
	// copiers wait for the disk more than for a processor.
	copiers = 8
)

// save writes a scan's changes as the next checkpoint.
func (s *Store) save(sc *scan, next Checkpoint) error {
	if err := s.noteStashes(sc.repositories); err != nil {
		return err
	}
	databases, err := s.saveBatches(sc.ctx, sc.changes, next, true)
	if err != nil || len(databases) == 0 {
		return err
	}
	files, where, again := opener{project: s.project}, &marks{}, *sc
	defer files.close()
	for _, database := range databases {
		defer lockSQLite(&files, database)()
		for _, rel := range sqliteFiles(database) {
			where.at(rel).written = true
		}
	}
	again.onlyIfQuick = false
	if err = s.scan(&again, where); err == nil {
		_, err = s.saveBatches(sc.ctx, again.changes, next, false)
	}
	return err
}

// saveBatches finishes the checkpoint, unless it was told to put databases off and returns some.
func (s *Store) saveBatches(ctx context.Context, changes []Change, next Checkpoint, putOff bool) (databases []string, err error) {
	for more := true; more; {
		b := s.nextBatch(changes)
		changes = changes[len(b.changes):]
		more = len(changes) > 0
		if err = b.copyFiles(ctx, putOff); err == nil {
			databases = append(databases, slices.DeleteFunc(b.databases, func(database string) bool { return database == "" })...)
			err = s.update(func(tx *bolt.Tx, m *meta) error {
				if err := b.write(tx, m); err != nil || more || len(databases) > 0 {
					return err
				}
				return s.finish(tx, m, next)
			})
		}
		if err != nil {
			b.discard()
			return nil, err
		}
		if err := s.publish(s.db); err != nil {
			return nil, err
		}
	}
	return slices.Compact(databases), nil
}

func unsavedBytes(e *Entry) int64 {
	if e.Kind == File && e.content == 0 {
		return e.Size
	}
	return 0
}

// batch is the changes of one transaction. Its other lists have an element for each.
type batch struct {
	store   *Store
	changes []Change
	// inline holds the bytes that go into the database.
	inline [][]byte
	// databases names the SQLite database of a file that was put off, to be saved under SQLite's locks.
	databases []string
}

func (s *Store) nextBatch(changes []Change) *batch {
	size, count := int64(0), 0
	for ; count < min(len(changes), batchEntries) && size < batchBytes; count++ {
		size += unsavedBytes(&changes[count].After)
	}
	return &batch{s, slices.Clone(changes[:count]), make([][]byte, count), make([]string, count)}
}

// content is the name that the bytes of change i get, if it has new ones.
func (b *batch) content(i int) uint64 { return b.store.meta.LastContent + uint64(i) + 1 }

// discard gives back the disk space of a batch that failed, perhaps for lack of it.
func (b *batch) discard() {
	for i := range b.changes {
		os.Remove(b.store.contentFile(b.content(i)))
	}
}

// copyFiles completes the new versions of files. Each copier takes a run of them, so that it seldom changes directory.
func (b *batch) copyFiles(ctx context.Context, putOff bool) error {
	group, ctx := errgroup.WithContext(ctx)
	share := (len(b.changes) + copiers - 1) / copiers
	for start := 0; start < len(b.changes); start += share {
		group.Go(func() (err error) {
			files := opener{project: b.store.project}
			defer files.close()
			for i := start; i < min(start+share, len(b.changes)) && err == nil; i++ {
				err = cmp.Or(b.copyFile(&files, i, putOff), context.Cause(ctx))
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if slices.ContainsFunc(b.changes, func(c Change) bool { return c.After.Kind == File && c.After.Size > largestInline }) {
		return b.store.lock.Sync() // The lock is the directory that names such files.
	}
	return nil
}

func (b *batch) copyFile(files *opener, i int, putOff bool) error {
	c := &b.changes[i]
	if c.After.Kind != File || c.After.content != 0 {
		return nil
	}
	file, now, err := files.open(c.Path)
	if vanished(err) || errors.Is(err, os.ErrPermission) {
		c.After = Entry{} // It has changed again, and the next scan will see how.
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	if putOff && isSQLite(file, now.Size) {
		*c, b.databases[i] = Change{Path: c.Path}, sqliteDatabase(c.Path)
		return nil
	}
	now.ByAgent, now.content = c.After.ByAgent, b.content(i)
	c.After = now
	b.inline[i], err = b.store.capture(file, &c.After)
	return err
}

// versionCost is about what a version takes in the database, beside its contents.
const versionCost = 200

func (b *batch) write(tx *bolt.Tx, m *meta) (err error) {
	present, past, contents := bucket(tx, presentBucket), bucket(tx, pastBucket), bucket(tx, contentsBucket)
	contents.FillPercent = 1 // Its keys only grow.
	id := m.Latest + 1
	for i := 0; i < len(b.changes) && err == nil; i++ {
		rel, was, now := b.changes[i].Path, &b.changes[i].Before, &b.changes[i].After
		if was.Kind != Absent && was.since < id {
			was.endedByAgent = now.ByAgent
			err = past.Put(pastKey(rel, id), was.encode())
		}
		if was.Kind != Absent && now.Kind == Absent {
			err = cmp.Or(err, present.Delete(pathKey(rel)))
		}
		if now.Kind == Absent {
			continue
		}
		now.since = id
		err = cmp.Or(err, present.Put(pathKey(rel), now.encode()))
		if m.Bytes += versionCost; now.content > m.LastContent {
			m.Bytes += now.Size
		}
		if len(b.inline[i]) > 0 {
			err = cmp.Or(err, contents.Put(numberKey(now.content), b.inline[i]))
		}
	}
	m.LastContent, m.Unfinished = m.LastContent+uint64(len(b.changes)), true
	return err
}

// finish lists the checkpoint, and gives the one before it the call that followed.
func (s *Store) finish(tx *bolt.Tx, m *meta, next Checkpoint) (err error) {
	list := bucket(tx, checkpointsBucket)
	var previous Checkpoint
	if last := readCall(s.dir); last.After == m.Latest && json.Unmarshal(list.Get(numberKey(m.Latest)), &previous) == nil {
		previous.Call = cmp.Or(last.Text, previous.Call)
		err = putJSON(list, numberKey(m.Latest), previous)
	}
	m.Latest, m.Unfinished = m.Latest+1, false
	next.ID, next.Time = m.Latest, time.Now().UTC()
	return cmp.Or(err, putJSON(list, numberKey(next.ID), next))
}

// restamp spares the next scan the reading of these files.
func (s *Store) restamp(changes []Change) error {
	for batch := range slices.Chunk(changes, batchEntries) {
		err := s.update(func(tx *bolt.Tx, _ *meta) (err error) {
			for _, c := range batch {
				err = cmp.Or(err, bucket(tx, presentBucket).Put(pathKey(c.Path), c.After.encode()))
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
