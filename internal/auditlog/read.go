package auditlog

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"slices"
	"strings"

	"agy-auto/internal/redact"
)

// maxLine is more than the gate writes.
const maxLine = 4 << 20

// entryStart begins every entry that the gate writes. No string holds it, since its quotes would be escaped.
const entryStart = `{"version":`

// Reader streams the entries of a log, or of several that were joined.
type Reader struct {
	// Unread counts what was passed over: lines that a crash cut short, that are no entry, or that are of a later format.
	// FirstUnread is the line of the first.
	Unread, FirstUnread int
	// Err is why the reading ended early.
	Err error

	source io.Reader
}

// NewReader reads entries from source.
func NewReader(source io.Reader) *Reader { return &Reader{source: source} }

// All yields each entry with the number of its line.
func (r *Reader) All() iter.Seq2[int, *Entry] {
	return func(yield func(int, *Entry) bool) {
		lines := bufio.NewReaderSize(r.source, maxLine)
		for number := 1; ; number++ {
			line, err := lines.ReadSlice('\n')
			if errors.Is(err, bufio.ErrBufferFull) {
				r.passOver(number)
			}
			for errors.Is(err, bufio.ErrBufferFull) {
				line = nil
				_, err = lines.ReadSlice('\n')
			}
			for _, e := range parseLine(line) {
				if e == nil {
					r.passOver(number)
				} else if !yield(number, e) {
					return
				}
			}
			if err != nil {
				if !errors.Is(err, io.EOF) {
					r.Err = err
				}
				return
			}
		}
	}
}

func (r *Reader) passOver(line int) {
	if r.Unread++; r.Unread == 1 {
		r.FirstUnread = line
	}
}

// Resembles reports whether a line is an entry, or the start of one.
func Resembles(line []byte) bool {
	whole := func(e *Entry) bool { return e != nil }
	return bytes.HasPrefix(trim(line), []byte(entryStart)) || slices.ContainsFunc(parseLine(line), whole)
}

func trim(line []byte) []byte { return bytes.Trim(line, " \t\r\n\x00\x1a\ufeff") }

// parseLine returns nil for each part that is no entry. A line has several parts where
// a file that lacked its last newline was joined to the next.
func parseLine(line []byte) (entries []*Entry) {
	if line = trim(line); len(line) == 0 || line[0] == '#' {
		return nil
	}
	if e := parse(line); e != nil {
		return []*Entry{e}
	}
	for len(line) > 0 {
		end := bytes.Index(line[1:], []byte(entryStart)) + 1
		if end == 0 {
			end = len(line)
		}
		entries, line = append(entries, parse(trim(line[:end]))), line[end:]
	}
	return entries
}

func parse(text []byte) *Entry {
	e := &Entry{}
	outcomes := []Outcome{Allowed, Denied, WouldDeny, Withheld}
	if json.Unmarshal(text, e) != nil || e.Version != Version || !slices.Contains(outcomes, e.Outcome) {
		return nil
	}
	// Earlier releases left only these marks.
	if e.Args == nil && e.Altered == "" {
		e.Altered = AlterationOf(e.Call)
	}
	return e
}

// AlterationOf tells from the marks in a logged text whether it was altered.
func AlterationOf(text string) Alteration {
	switch {
	case strings.HasSuffix(text, "…"):
		return Cut
	case strings.Contains(text, redact.Mask):
		return Redacted
	}
	return ""
}
