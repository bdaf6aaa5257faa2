package transcript

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"os"
	"strings"
	"time"

	"agy-auto/internal/text"
)

const (
	// window is how far back a transcript is read when there is no mark to read from.
	// It keeps the cost of a call the same however long the conversation has run.
	window = 4 << 20
	// opening is how far into a transcript its first request is looked for.
	opening = 256 << 10
)

const userInput = "USER_INPUT"

// record is one line of a transcript.
type record struct {
	Source    string    `json:"source"`
	Type      string    `json:"type"`
	CreatedAt time.Time `json:"created_at"`
	Content   string    `json:"content"`
}

// request is something that the user typed.
type request struct {
	text string
	at   time.Time
}

// parseRequest returns what the user typed in a line, if anything. The source
// alone proves little: a command that the user ran is theirs, its output is
// not, and agy appends metadata and expanded skills after the closing tag.
func parseRequest(line []byte) (request, bool) {
	var r record
	if !bytes.Contains(line, []byte(`"USER_EXPLICIT"`)) || json.Unmarshal(line, &r) != nil {
		return request{}, false
	}
	if r.Source != "USER_EXPLICIT" || r.Type != userInput {
		return request{}, false
	}
	typed, opened := strings.CutPrefix(strings.TrimSpace(r.Content), "<USER_REQUEST>")
	typed, _, closed := strings.Cut(typed, "</USER_REQUEST>")
	return request{text: typed, at: r.CreatedAt}, opened && closed
}

// log is an open transcript, as long as it was when it was opened.
type log struct {
	*os.File
	size int64
}

func open(path string) (log, error) {
	file, size, err := text.OpenRegular(path)
	return log{file, size}, err
}

// lines yields the lines that start at or after offset from, and before offset to. Each is valid until the next.
func (l log) lines(from, to int64) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		at := max(from-1, 0) // The byte before from shows whether a line starts there.
		reader := bufio.NewReaderSize(io.NewSectionReader(l, at, l.size-at), 32<<10)
		for at < to {
			line, err := readLine(reader)
			if at >= from && !yield(line) || err != nil {
				return
			}
			at += int64(len(line))
		}
	}
}

// readLine is ReadBytes, but copies only a line that is longer than the buffer.
func readLine(reader *bufio.Reader) ([]byte, error) {
	line, err := reader.ReadSlice('\n')
	if !errors.Is(err, bufio.ErrBufferFull) {
		return line, err
	}
	line = bytes.Clone(line)
	rest, err := reader.ReadBytes('\n')
	return append(line, rest...), err
}

// recently is the offset at which the window starts.
func (l log) recently() int64 { return max(l.size-window, 0) }

// endsRecordAt reports whether offset can once have been the end of this file.
func (l log) endsRecordAt(offset int64) bool {
	if offset == 0 || offset == l.size {
		return true
	}
	var last [1]byte
	_, err := l.ReadAt(last[:], offset-1)
	return err == nil && last[0] == '\n'
}

// requests yields those among the lines.
func (l log) requests(from, to int64) iter.Seq[request] {
	return func(yield func(request) bool) {
		for line := range l.lines(from, to) {
			if r, ok := parseRequest(line); ok && !yield(r) {
				return
			}
		}
	}
}
