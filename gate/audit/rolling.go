package audit

import (
	"bytes"
	"slices"
	"strings"

	"agy-auto/internal/agy"
	"agy-auto/internal/journal"
	"agy-auto/internal/text"
)

// RollingFile is the log of the latest denials.
func RollingFile(home agy.Home) string { return home.GateDir() + "/guardrail.log" }

// Roll adds a denial to the rolling log and keeps its last lines. The file is
// rewritten in place: a rename would make each denial wait for the disk.
func Roll(file string, lines int, e Entry) error {
	f, err := journal.OpenLocked(file, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	old, err := text.ReadAll(f)
	if err != nil {
		return err
	}
	// A line that a kill left unfinished goes.
	kept := slices.Collect(bytes.Lines(old[:bytes.LastIndexByte(old, '\n')+1]))
	kept = append(kept[max(0, len(kept)-lines+1):], []byte(e.Line()+"\n"))
	size, err := f.WriteAt(bytes.Join(kept, nil), 0)
	if err != nil || size >= len(old) {
		return err
	}
	return f.Truncate(int64(size))
}

// ReadRolling returns the rolling log's entries, oldest first.
func ReadRolling(file string) ([]Entry, error) {
	data, err := journal.ReadLocked(file)
	var entries []Entry
	for line := range strings.Lines(string(data)) {
		if e, err := parseLine(line); err == nil {
			entries = append(entries, e)
		}
	}
	return entries, err
}
