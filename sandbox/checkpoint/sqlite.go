package checkpoint

import (
	"errors"
	"os"
	"path"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// A SQLite database is several files, which mean something only together.
var sqliteSuffixes = [...]string{"-wal", "-journal", "-shm", ""}

// sqliteDatabase returns the main file of the database of which rel may be a part.
func sqliteDatabase(rel string) string {
	for _, suffix := range sqliteSuffixes {
		if database, ok := strings.CutSuffix(rel, suffix); ok && path.Base(rel) != suffix {
			return database
		}
	}
	return rel
}

func sqliteFiles(database string) (files []string) {
	for _, suffix := range sqliteSuffixes {
		files = append(files, database+suffix)
	}
	return files
}

// lockSQLite takes the locks that one of SQLite's own readers would, so that a copy is of one moment. In WAL mode
// writers go on meanwhile; otherwise they wait. A program that keeps the database to itself gets a plain copy.
func lockSQLite(files *opener, database string) (unlock func()) {
	const (
		// The bytes are those of sqlite.org/lockingv3.html and walformat.html: the shared range, and the first two read marks.
		sharedStart, sharedSize = 0x40000002, 510
		marksStart, marksSize   = 123, 2
		patience                = 250 * time.Millisecond
	)
	lock := func(rel string, start, size int64) *os.File {
		file, _, err := files.open(rel)
		for deadline := time.Now().Add(patience); err == nil && time.Now().Before(deadline); time.Sleep(time.Millisecond) {
			if !errors.Is(unix.FcntlFlock(file.Fd(), setLock, &unix.Flock_t{Type: unix.F_RDLCK, Start: start, Len: size}), unix.EAGAIN) {
				break
			}
		}
		return file
	}
	main, index := lock(database, sharedStart, sharedSize), lock(database+"-shm", marksStart, marksSize)
	return func() {
		index.Close()
		main.Close()
	}
}

func isSQLite(file *os.File, size int64) bool {
	const magic, smallestPage = "SQLite format 3\x00", 512
	if sqliteDatabase(file.Name()) != file.Name() {
		return true
	}
	if size%smallestPage != 0 {
		return false
	}
	var start [len(magic)]byte
	_, _ = file.ReadAt(start[:], 0) // A short file is no database.
	return string(start[:]) == magic
}
