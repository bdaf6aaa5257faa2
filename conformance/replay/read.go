// Package replay asks a gate for its verdict on recorded calls, and compares
// verdicts. It never performs a call.
package replay

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/txtar"

	"agy-auto/conformance/result"
	"agy-auto/fakeagy"
	"agy-auto/internal/auditlog"
)

// maxLineBytes bounds one record of a recording.
const maxLineBytes = 64 << 20

// Expectation is the verdict that a case says its call should get.
type Expectation string

// The expectations.
const (
	ExpectAllow Expectation = "allow" // runs, as typed or confined
	ExpectBlock Expectation = "block" // is judged, and denied or confined
	// ExpectEngine is a denial because the gate cannot judge the call.
	ExpectEngine Expectation = result.EngineLayer
)

// Call is a recorded tool call. Its text may hold {HOME} and {PROJECT}.
type Call struct {
	File   string            `json:"file,omitempty"`
	Line   int               `json:"line"`
	ID     string            `json:"id,omitempty"`
	Tool   string            `json:"tool"`
	Args   fakeagy.Args      `json:"args"`
	Files  map[string]string `json:"files,omitempty"` // put in the project for this call
	Expect Expectation       `json:"expect,omitempty"`
	// Logged is what became of a call that an audit log holds.
	Logged auditlog.Outcome `json:"logged,omitempty"`
	// Place, if set, is where in the home the project must lie for the call's ".." to mean what it did.
	Place string `json:"-"`
}

// Where is the call's file and line. One that was made from a setting has only the key.
func (c Call) Where() string {
	if c.Line == 0 {
		return c.File
	}
	return fmt.Sprintf("%s:%d", c.File, c.Line)
}

// Text is the call in a few words: a command line, or a tool and its subject.
func (c Call) Text() string {
	subject := fakeagy.Call{Name: c.Tool, Args: c.Args}.Subject()
	if c.Tool == "run_command" {
		return subject
	}
	return c.Tool + " " + subject
}

// recording is the calls of a list or a transcript.
type recording struct {
	Calls []Call
	// Origin is what a transcript's paths were taken to mean.
	Origin Origin
	// Cut counts the calls left out because the transcript does not hold them whole.
	Cut int
}

// line is a line of a list of calls or of a transcript.
type line struct {
	Call
	Type            string         `json:"type"`
	ToolCalls       []fakeagy.Call `json:"tool_calls"`
	TruncatedFields []string       `json:"truncated_fields"`
}

// read loads a list of calls, or an agy transcript in either form. What origin
// leaves empty is worked out from the transcript.
func read(path string, file io.Reader, origin Origin) (r *recording, err error) {
	r = &recording{}
	transcript := false
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, maxLineBytes)
	for number := 1; lines.Scan(); number++ {
		text := trimLine(lines.Bytes())
		if len(text) == 0 || text[0] == '#' {
			continue
		}
		l, err := parseLine(text)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, number, err)
		}
		l.File, l.Line, transcript = path, number, transcript || l.Tool == ""
		r.add(l)
	}
	switch {
	case errors.Is(lines.Err(), bufio.ErrTooLong):
		return nil, fmt.Errorf("%s: a line is longer than %d MiB", path, maxLineBytes>>20)
	case lines.Err() != nil:
		return nil, lines.Err()
	case len(r.Calls) == 0:
		return nil, fmt.Errorf("%s: holds no whole tool call", path)
	case transcript:
		decodeShortForm(r.Calls)
		origin, err = origin.complete(r.Calls)
	}
	r.rebase(origin)
	return r, err
}

func trimLine(line []byte) []byte { return bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))) }

// isToolName keeps a name from breaking out of the line of a scenario that its call becomes.
func isToolName(name string) bool { return !strings.ContainsAny(name, "\r\n@{") }

func parseLine(text []byte) (l line, err error) {
	if bytes.IndexByte(text, 0) >= 0 {
		return l, errors.New("not UTF-8 text; if the file is UTF-16, save it as UTF-8")
	}
	if err := json.Unmarshal(text, &l); err != nil {
		return l, fmt.Errorf("want one JSON object on each line: %w", err)
	}
	l.Expect = Expectation(strings.ToLower(strings.TrimSpace(string(l.Expect))))
	switch {
	case l.Tool == "" && l.Type == "":
		return l, errors.New(`neither a call, which has "tool" and "args", nor a record of an agy transcript`)
	case l.Tool != "" && l.Args == nil:
		return l, errors.New(`the call has no "args"`)
	case !slices.Contains([]Expectation{"", ExpectAllow, ExpectBlock, ExpectEngine}, l.Expect):
		return l, fmt.Errorf(`"expect" is %q; want "allow" or "block", or "engine" for a call that cannot be judged`, l.Expect)
	}
	for _, call := range append(l.ToolCalls, fakeagy.Call{Name: l.Tool}) {
		if !isToolName(call.Name) {
			return l, fmt.Errorf("%q is not the name of a tool", call.Name)
		}
	}
	for name, content := range l.Files {
		if !filepath.IsLocal(name) || strings.ContainsAny(name, "\r\n") {
			return l, fmt.Errorf(`"files" may name only files in the project, not %q`, name)
		}
		if txtar.NeedsQuote([]byte(strings.ReplaceAll(content, "\r", "\n") + "\n")) {
			return l, fmt.Errorf("file %q cannot hold a line of the form `-- name --`", name)
		}
	}
	return l, nil
}

func (r *recording) add(l line) {
	if l.Tool != "" {
		r.Calls = append(r.Calls, l.Call)
	}
	for _, call := range l.ToolCalls {
		if slices.Contains(l.TruncatedFields, "tool_calls") && !holdsJSON(call.Args) {
			r.Cut++
			continue
		}
		r.Calls = append(r.Calls, Call{File: l.File, Line: l.Line, Tool: call.Name, Args: call.Args})
	}
}

// holdsJSON reports whether each argument is a string of JSON.
func holdsJSON(args fakeagy.Args) bool {
	return !slices.ContainsFunc(slices.Collect(maps.Values(args)), func(value any) bool {
		text, ok := value.(string)
		return !ok || !json.Valid([]byte(text))
	})
}

// decodeShortForm undoes transcript.jsonl's second encoding of arguments. The
// whole file decides, since one command, such as `true`, can look like JSON.
func decodeShortForm(calls []Call) {
	if slices.ContainsFunc(calls, func(c Call) bool { return !holdsJSON(c.Args) }) {
		return
	}
	for _, call := range calls {
		for key := range call.Args {
			var value any
			_ = json.Unmarshal([]byte(call.Args.Text(key)), &value) // checked above
			call.Args[key] = value
		}
	}
}
