package audit

import "agy-auto/internal/journal"

// Journal is the record of every call, in [audit] dir.
type Journal struct{ file journal.Journal[Entry] }

// Full returns the journal in dir.
func Full(dir string, maxMB int) Journal {
	return Journal{journal.Journal[Entry]{File: dir + "/audit.jsonl", MaxBytes: int64(maxMB) << 20}}
}

// Append adds an entry.
func (j Journal) Append(e Entry) error { return j.file.Append(e.sanitised()) }

// Read returns the entries, oldest first.
func (j Journal) Read() ([]Entry, error) { return j.file.Read() }
