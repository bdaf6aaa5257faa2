// Package audit keeps a short rolling log of denials, and counts them. No secret and no terminal escape reaches the log.
package audit

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"agy-auto/internal/agy"
	"agy-auto/internal/auditlog"
	"agy-auto/internal/filelock"
	"agy-auto/internal/redact"
	"agy-auto/internal/text"
)

// RollingFile is the log of the latest denials.
func RollingFile(home agy.Home) string { return home.GateDir() + "/guardrail.log" }

// Roll adds a denial to the rolling log and keeps its last lines. The file is
// rewritten in place: a rename would make each denial wait for the disk.
func Roll(file string, lines int, e auditlog.Entry) error {
	f, err := filelock.Create(file, 0, filelock.Exclusive)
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
	kept = append(kept[max(0, len(kept)-lines+1):], []byte(format(e)+"\n"))
	size, err := f.WriteAt(bytes.Join(kept, nil), 0)
	if err != nil || size >= len(old) {
		return err
	}
	return f.Truncate(int64(size))
}

// ReadRolling returns the rolling log's entries, oldest first.
func ReadRolling(file string) ([]auditlog.Entry, error) {
	data, err := readLocked(file)
	var entries []auditlog.Entry
	for line := range strings.Lines(string(data)) {
		if e, err := parseLine(line); err == nil {
			entries = append(entries, e)
		}
	}
	return entries, err
}

func format(e auditlog.Entry) string {
	const maxField = 500
	fields := []string{e.Time.UTC().Format(time.RFC3339), string(e.Outcome), e.Layer, auditlog.Word(e.Rule), auditlog.Word(e.Tool)}
	for _, text := range []string{e.Call, e.Reason, e.Dir, e.Project} {
		fields = append(fields, strconv.Quote(redact.Cut(text, maxField)))
	}
	return strings.Join(fields, " ")
}

func parseLine(line string) (auditlog.Entry, error) {
	e := auditlog.Entry{Version: auditlog.Version}
	var when string
	const required = 7 // older lines end after the reason
	n, err := fmt.Sscanf(line, "%s %s %s %s %s %q %q %q %q",
		&when, &e.Outcome, &e.Layer, &e.Rule, &e.Tool, &e.Call, &e.Reason, &e.Dir, &e.Project)
	if n >= required {
		e.Time, err = time.Parse(time.RFC3339, when)
	}
	e.Altered = auditlog.AlterationOf(e.Call)
	return e, err
}

// readLocked returns a file between two writes. One that does not exist is empty.
func readLocked(name string) ([]byte, error) {
	f, err := filelock.Open(name, os.O_RDONLY, filelock.Shared)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return text.ReadAll(f)
}
