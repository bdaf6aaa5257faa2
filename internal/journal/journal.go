// Package journal keeps private logs of bounded size, which many processes may write at once and a kill cannot spoil.
package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"agy-auto/internal/filelock"
	"agy-auto/internal/text"
)

// Journal is a file of records in JSON, one a line. When it has used half of
// its room it becomes File+".1", replacing the half before it.
type Journal[Record any] struct {
	File     string
	MaxBytes int64
}

// Append adds a record.
func (j Journal[Record]) Append(r Record) error {
	line, err := json.Marshal(r)
	if err != nil {
		return err
	}
	// The lock is a file of its own, since the journal's name moves.
	turn, err := filelock.Create(j.File+".lock", 0, filelock.Exclusive)
	if err != nil {
		return err
	}
	defer turn.Close()
	if info, err := os.Stat(j.File); err == nil && info.Size()+int64(len(line)) >= j.MaxBytes/2 {
		if err := os.Rename(j.File, j.File+".1"); err != nil {
			return err
		}
	}
	f, err := filelock.Create(j.File, os.O_APPEND, filelock.Exclusive)
	if err != nil {
		return err
	}
	defer f.Close()
	if endsMidLine(f) {
		line = append([]byte{'\n'}, line...)
	}
	_, err = f.Write(append(line, '\n'))
	return err
}

// endsMidLine reports whether a kill or a full disk cut the last record short.
func endsMidLine(f *os.File) bool {
	info, err := f.Stat()
	if err != nil || info.Size() == 0 {
		return false
	}
	var last [1]byte
	_, err = f.ReadAt(last[:], info.Size()-1)
	return err != nil || last[0] != '\n'
}

// Read returns the records, oldest first. It passes over a line that was left unfinished.
func (j Journal[Record]) Read() ([]Record, error) {
	lines, done, err := j.Open()
	if err != nil {
		return nil, err
	}
	defer done()
	data, err := io.ReadAll(lines)
	var records []Record
	for line := range bytes.Lines(data) {
		var r Record
		if json.Unmarshal(line, &r) == nil {
			records = append(records, r)
		}
	}
	return records, err
}

// Open returns the lines that have been written so far, oldest first. Writers go on while they are read.
func (j Journal[Record]) Open() (lines io.Reader, done func(), err error) {
	// With the writers' lock, the file cannot move between the two opens. Without one, nothing has been written.
	if turn, err := filelock.Open(j.File+".lock", os.O_RDONLY, filelock.Shared); err == nil {
		defer turn.Close()
	}
	var files []*os.File
	var parts []io.Reader
	done = func() {
		for _, f := range files {
			f.Close()
		}
	}
	for _, name := range []string{j.File + ".1", j.File} {
		f, err := text.Open(name, os.O_RDONLY, 0)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		var size int64
		if err == nil {
			files = append(files, f)
			size, err = f.Seek(0, io.SeekEnd)
		}
		if err != nil {
			done()
			return nil, nil, err
		}
		parts = append(parts, io.NewSectionReader(f, 0, size), strings.NewReader("\n"))
	}
	return io.MultiReader(parts...), done, nil
}
