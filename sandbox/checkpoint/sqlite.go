package checkpoint

import (
	"os"
	"strings"
)

// A SQLite database is several files, which mean something only together.
var sqliteSuffixes = [...]string{"-wal", "-journal", "-shm", ""}

// sqliteFiles returns all the names that the database could have of which rel may be a part.
func sqliteFiles(rel string) (files []string) {
	for _, suffix := range sqliteSuffixes {
		if database, ok := strings.CutSuffix(rel, suffix); ok {
			for _, suffix := range sqliteSuffixes {
				files = append(files, database+suffix)
			}
			break
		}
	}
	return files
}

func isSQLite(file *os.File) bool {
	const magic = "SQLite format 3\x00"
	if strings.HasSuffix(file.Name(), "-wal") || strings.HasSuffix(file.Name(), "-journal") {
		return true
	}
	var start [len(magic)]byte
	_, _ = file.ReadAt(start[:], 0) // A short file is no database.
	return string(start[:]) == magic
}
