package checkpoint

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime/debug"

	bolt "go.etcd.io/bbolt"

	"agy-auto/internal/agy"
	"agy-auto/internal/filelock"
	"agy-auto/internal/fspath"
	"agy-auto/internal/state"
)

// formatVersion is that of a store.
const formatVersion = 1

// The files of a store, in its project's state directory.
const (
	databaseFile = "/checkpoints.db"
	draftFile    = databaseFile + ".new"
	// contentsDir has a file for each content that is too large for the database.
	contentsDir = "/contents"
	callFile    = "/call.json"
	takenOutDir = "/taken-out"
)

// The buckets of the database.
const (
	// metaBucket has the meta under its own name.
	metaBucket = "meta"
	// checkpointsBucket maps an ID to its Checkpoint.
	checkpointsBucket = "checkpoints"
	// presentBucket maps a pathKey to its latest Entry.
	presentBucket = "present"
	// pastBucket maps a pathKey, a NUL and the first ID that no longer holds the version to an Entry.
	pastBucket = "past"
	// contentsBucket maps an Entry's content to the bytes.
	contentsBucket = "contents"
)

// meta is what a store knows of itself.
type meta struct {
	Version int `json:"version"`
	// Epoch changes when a Tracker can no longer count on what it has seen: the store is new, or has other Settings.
	Epoch    uint64   `json:"epoch"`
	Settings Settings `json:"settings"`
	// Latest is the last complete checkpoint. Unfinished says that versions of the next have been written.
	Latest     ID   `json:"latest"`
	Unfinished bool `json:"unfinished"`
	// Bytes is what counts against Settings.MaxBytes.
	Bytes       int64  `json:"bytes"`
	LastContent uint64 `json:"last_content"`
}

// Store holds one project's checkpoints. No checkpoint can be made while it is open, so do not wait for a person meanwhile.
type Store struct {
	// Git is the program that Plan and Restore ask about history. It must be one that the agent cannot have written.
	Git string

	home    agy.Home
	project string
	dir     string
	lock    *os.File
	db      *bolt.DB
	meta    meta
	// listed spares List a second reading.
	listed []Checkpoint
	// unsaved spares Unsaved and Since a second scan. Any update drops it.
	unsaved *scan
}

// ErrNone says that no checkpoint has been made for what was asked about.
var ErrNone = errors.New("no checkpoint has been made")

// Open waits for a project's store to be free, and opens it.
func Open(home agy.Home, project string) (*Store, error) { return open(home, project, true) }

func open(home agy.Home, project string, wait bool) (*Store, error) {
	if !fspath.Exists(state.ProjectDir(home, project) + databaseFile) {
		return nil, fmt.Errorf("%w in %s", ErrNone, project)
	}
	s, err := lockStore(home, project, wait)
	if err != nil {
		return nil, err
	}
	if err := s.load(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// lockStore returns a store whose database is not open yet.
func lockStore(home agy.Home, project string, wait bool) (*Store, error) {
	s := &Store{home: home, project: project, dir: state.ProjectDir(home, project)}
	err := os.MkdirAll(s.dir+contentsDir, 0o700)
	if err == nil {
		s.lock, err = lockDir(s.dir, wait)
	}
	return s, err
}

// lockDir locks the directory of contents, which unlike the database is never replaced.
func lockDir(dir string, wait bool) (*os.File, error) {
	mode := filelock.Exclusive
	if !wait {
		mode |= filelock.NoWait
	}
	return filelock.Open(dir+contentsDir, os.O_RDONLY, mode)
}

func openDatabase(file string, options bolt.Options) (*bolt.DB, error) {
	options.NoStatistics = true
	db, err := bolt.Open(file, 0o600, &options)
	if err == nil {
		db.AllocSize = 1 << 20 // The default of 16 MB would dwarf a small limit.
	}
	return db, err
}

// openDraft starts a database under another name, since bbolt cannot open one that a kill left half made.
// Nothing counts on a draft, so its transactions do not wait for the disk.
func (s *Store) openDraft() (*bolt.DB, error) {
	os.Remove(s.dir + draftFile)
	// The mapping has room for a batch, since bbolt copies all of a transaction each time that it maps anew.
	return openDatabase(s.dir+draftFile, bolt.Options{NoSync: true, NoGrowSync: true, InitialMmapSize: 2 * batchBytes})
}

// publish makes a draft the store's database. It does nothing to one that is in place.
func (s *Store) publish(db *bolt.DB) error {
	if !db.NoSync {
		return nil
	}
	if err := db.Sync(); err != nil {
		return err
	}
	if err := os.Rename(s.dir+draftFile, s.dir+databaseFile); err != nil {
		return err
	}
	db.NoSync, db.NoGrowSync = false, false
	return state.SyncDir(s.dir)
}

// create starts a database, which the first checkpoint will publish.
func (s *Store) create() (err error) {
	if s.db, err = s.openDraft(); err != nil {
		return err
	}
	s.meta = meta{Version: formatVersion, Epoch: rand.Uint64()}
	return s.update(func(tx *bolt.Tx, _ *meta) error {
		for _, name := range [...]string{metaBucket, checkpointsBucket, presentBucket, pastBucket, contentsBucket} {
			if _, err := tx.CreateBucket([]byte(name)); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Store) load() (err error) {
	defer s.survive(&err, debug.SetPanicOnFault(true))
	if !fspath.Exists(s.dir + databaseFile) {
		return s.create()
	}
	if s.db, err = openDatabase(s.dir+databaseFile, bolt.Options{}); err != nil {
		return fmt.Errorf("opening the store in %s: %w", s.dir, err)
	}
	err = s.view(func(tx *bolt.Tx) error {
		return json.Unmarshal(bucket(tx, metaBucket).Get([]byte(metaBucket)), &s.meta)
	})
	if err == nil && s.meta.Version > formatVersion {
		err = fmt.Errorf("the store in %s has format %d, and this agy-auto reads up to %d", s.dir, s.meta.Version, formatVersion)
	}
	return err
}

// Project is the directory whose checkpoints these are.
func (s *Store) Project() string { return s.project }

// Close frees the store.
func (s *Store) Close() {
	if s.db != nil {
		_ = s.db.Close() // Every transaction that counts has been synced.
	}
	s.lock.Close()
}

// survive makes an error of the panic or the memory fault with which bbolt meets a damaged file.
func (s *Store) survive(err *error, panickedOnFault bool) {
	debug.SetPanicOnFault(panickedOnFault)
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the store is damaged (%v); move %s away to start a new one", cause, s.dir)
	}
}

func (s *Store) view(read func(*bolt.Tx) error) (err error) {
	defer s.survive(&err, debug.SetPanicOnFault(true))
	return s.db.View(read)
}

// update commits what write does together with its changes to the meta, or neither.
func (s *Store) update(write func(*bolt.Tx, *meta) error) (err error) {
	defer s.survive(&err, debug.SetPanicOnFault(true))
	next := s.meta
	s.unsaved = nil
	err = s.db.Update(func(tx *bolt.Tx) error {
		if err := write(tx, &next); err != nil {
			return err
		}
		return putJSON(bucket(tx, metaBucket), []byte(metaBucket), &next)
	})
	if err == nil {
		s.meta = next
	}
	return err
}

func bucket(tx *bolt.Tx, name string) *bolt.Bucket { return tx.Bucket([]byte(name)) }

func putJSON(b *bolt.Bucket, key []byte, value any) error {
	data, err := json.Marshal(value)
	return cmp.Or(err, b.Put(key, data))
}

func numberKey[N ~uint64](n N) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }
