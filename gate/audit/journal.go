package audit

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"agy-auto/internal/state"
)

// Journal is a file of entries in JSON, one a line. When it has used half of
// its room it becomes File+".1", replacing the half before it.
type Journal struct {
	File     string
	MaxBytes int64
}

// Full is the journal of every call, in [audit] dir.
func Full(dir string, maxMB int) Journal { return Journal{dir + "/audit.jsonl", int64(maxMB) << 20} }

// Run is the journal of the denials in one `agy-auto run`.
func Run(stateDir, id string) Journal {
	return Journal{stateDir + "/runs/" + state.Key(id), 64 << 20}
}

// RunDenials returns the denials of a run that has ended, and forgets them.
func RunDenials(stateDir, id string) ([]Entry, error) {
	journal := Run(stateDir, id)
	entries, err := journal.Read()
	for _, suffix := range []string{"", ".1", ".lock"} {
		_ = os.Remove(journal.File + suffix) // most runs have none
	}
	state.Sweep(filepath.Dir(journal.File), time.Now().Add(-30*24*time.Hour))
	return entries, err
}

// Append adds an entry.
func (j Journal) Append(e Entry) error {
	line, err := json.Marshal(e.sanitised())
	if err != nil {
		return err
	}
	// The lock is a file of its own, since the journal's name moves.
	turn, err := openLocked(j.File+".lock", 0)
	if err != nil {
		return err
	}
	defer turn.Close()
	if info, err := os.Stat(j.File); err == nil && info.Size()+int64(len(line)) >= j.MaxBytes/2 {
		if err := os.Rename(j.File, j.File+".1"); err != nil {
			return err
		}
	}
	f, err := openLocked(j.File, os.O_APPEND)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = f.Write(append(line, '\n'))
	return err
}

// Read returns the entries, oldest first. It passes over a line that a kill left unfinished.
func (j Journal) Read() ([]Entry, error) {
	var entries []Entry
	for _, file := range []string{j.File + ".1", j.File} {
		data, err := readLocked(file)
		if err != nil {
			return nil, err
		}
		for line := range bytes.Lines(data) {
			var e Entry
			if json.Unmarshal(line, &e) == nil {
				entries = append(entries, e)
			}
		}
	}
	return entries, nil
}
