package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode/utf16"

	"golang.org/x/term"
)

// Colours reports whether w is a terminal whose user wants colour.
func Colours(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// PrintJSON prints what a --json flag asks for.
func PrintJSON(value any) error { return WriteJSON(os.Stdout, value) }

// WriteJSON writes a value, indented. It escapes more than JSON needs: all that could act on a terminal.
func WriteJSON(w io.Writer, value any) error {
	text, err := safeJSON(value, "")
	if err == nil {
		_, err = io.WriteString(w, text)
	}
	return err
}

func safeJSON(value any, indent string) (string, error) {
	var text, safe strings.Builder
	out := json.NewEncoder(&text)
	out.SetEscapeHTML(false)
	out.SetIndent(indent, "  ")
	err := out.Encode(value)
	safe.Grow(text.Len())
	for _, r := range text.String() {
		if r == '\n' || strconv.IsPrint(r) {
			safe.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&safe, `\u%04x`, unit)
		}
	}
	return safe.String(), err
}

// JSONList writes an array as WriteJSON would, one item at a time.
type JSONList struct {
	Out io.Writer

	started bool
	err     error
}

// Add writes an item. End reports if that failed.
func (l *JSONList) Add(item any) {
	text, err := safeJSON(item, "  ")
	before := "[\n  "
	if l.started {
		before = ",\n  "
	}
	_, writeErr := io.WriteString(l.Out, before+strings.TrimSuffix(text, "\n"))
	l.started, l.err = true, cmp.Or(l.err, err, writeErr)
}

// End closes the array.
func (l *JSONList) End() error {
	end := "[]\n"
	if l.started {
		end = "\n]\n"
	}
	_, err := io.WriteString(l.Out, end)
	return cmp.Or(l.err, err)
}
