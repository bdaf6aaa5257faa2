package replay

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agy-auto/internal/auditlog"
)

// Files are recordings, which are read once and as a stream. A folder stands for the audit logs beneath it.
type Files struct {
	Paths []string
	// Origin is what the user says of where the calls were made. An audit entry that names its own needs none.
	Origin Origin

	// Assumed is what a transcript's paths were taken to mean, and Omitted what has been left out so far.
	Assumed Origin
	Omitted Omissions
}

// Omission is why something in a recording was not judged.
type Omission string

// The omissions.
const (
	CutShort    = Omission(auditlog.Cut)
	Redacted    = Omission(auditlog.Redacted)
	NoArguments = Omission("no_arguments")
	Placeholder = Omission("placeholder")
	Unreadable  = Omission("unreadable")
)

// Omitted is how often one Omission occurred, and where first.
type Omitted struct {
	Count int    `json:"count"`
	First string `json:"first"`
}

// Omissions is all that was not judged.
type Omissions map[Omission]Omitted

func (f *Files) omit(why Omission, count int, where string) {
	if f.Omitted == nil {
		f.Omitted = Omissions{}
	}
	if count > 0 {
		f.Omitted[why] = Omitted{f.Omitted[why].Count + count, cmp.Or(f.Omitted[why].First, where)}
	}
}

// Lines has a sentence for each kind.
func (o Omissions) Lines() (lines []string) {
	words := map[Omission]string{
		CutShort:    "calls that were cut short when they were recorded",
		Redacted:    "calls in which a secret was redacted",
		NoArguments: "calls whose arguments the log does not keep",
		Placeholder: "calls that hold {HOME}, {PROJECT} or {ARTIFACTS} as text",
		Unreadable:  "lines that are damaged, no entry, or of a later format",
	}
	for _, why := range slices.Sorted(maps.Keys(o)) {
		lines = append(lines, fmt.Sprintf("Left out: %s: %d, the first at %s.", words[why], o[why].Count, o[why].First))
	}
	return lines
}

// Calls gives use each call that can be judged again as it was made.
func (f *Files) Calls(use func(Call) error) error {
	return f.each(func(file string, content *bufio.Reader) (int, error) {
		if isAuditLog(content) {
			return f.entries(file, content, func(line int, e *auditlog.Entry) error {
				if e.Outcome == auditlog.Withheld { // the command has an entry of its own
					return nil
				}
				call, omission := Logged(e, f.Origin)
				if call.File, call.Line = file, line; omission != "" {
					f.omit(omission, 1, call.Where())
					return nil
				}
				return use(call)
			})
		}
		r, err := read(file, content, f.Origin)
		if err != nil {
			return 0, err
		}
		f.Assumed = cmp.Or(f.Assumed, r.Origin)
		f.omit(CutShort, r.Cut, file+" (transcript_full.jsonl has them whole)")
		for _, call := range r.Calls {
			if err := use(call); err != nil {
				return 0, err
			}
		}
		return len(r.Calls), nil
	}, "whole tool call")
}

// Entries gives use each entry of files that must be audit logs.
func (f *Files) Entries(use func(line int, e *auditlog.Entry)) error {
	return f.each(func(file string, content *bufio.Reader) (int, error) {
		if !isAuditLog(content) {
			return 0, fmt.Errorf("%s is not an audit log in UTF-8: name the audit.jsonl in [audit] dir", file)
		}
		return f.entries(file, content, func(line int, e *auditlog.Entry) error { use(line, e); return nil })
	}, "audit entry")
}

func (f *Files) entries(file string, content io.Reader, use func(int, *auditlog.Entry) error) (count int, err error) {
	reader := auditlog.NewReader(content)
	for line, e := range reader.All() {
		if err := use(line, e); err != nil {
			return count, err
		}
		count++
	}
	f.omit(Unreadable, reader.Unread, fmt.Sprintf("%s:%d", file, reader.FirstUnread))
	if reader.Err != nil {
		return count, fmt.Errorf("%s: %w", file, reader.Err)
	}
	return count, nil
}

// sniffed is how much of a file's start decides what it is.
const sniffed = 256 << 10

// isAuditLog goes by the first line that is whole. A log may start or end with one that is not.
func isAuditLog(content *bufio.Reader) bool {
	start, _ := content.Peek(sniffed) // a shorter file is seen whole
	for line := range bytes.Lines(start) {
		if auditlog.Resembles(line) {
			return true
		}
		if _, err := parseLine(trimLine(line)); err == nil {
			return false
		}
	}
	return false
}

// each passes over empty files, such as a log's lock, unless there is nothing else.
func (f *Files) each(read func(file string, content *bufio.Reader) (int, error), wanted string) error {
	total := 0
	for file, err := range f.names() {
		count := 0
		if err == nil {
			count, err = readFile(file, read)
		}
		if err != nil {
			return err
		}
		total += count
	}
	if total > 0 || len(f.Paths) == 0 {
		return nil
	}
	sentences := append([]string{"holds no " + wanted}, f.Omitted.Lines()...)
	return fmt.Errorf("%s: %s", strings.Join(f.Paths, ", "), strings.Join(sentences, ". "))
}

func readFile(name string, read func(string, *bufio.Reader) (int, error)) (int, error) {
	file, err := os.Open(name)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	var source io.Reader = file
	if strings.HasSuffix(name, ".gz") {
		if source, err = gzip.NewReader(file); err != nil {
			return 0, fmt.Errorf("%s: %w", name, err)
		}
	}
	content := bufio.NewReaderSize(source, sniffed)
	start, err := content.Peek(sniffed)
	if errors.Is(err, io.EOF) && len(trimLine(start)) == 0 {
		return 0, nil
	}
	if bytes.HasPrefix(trimLine(start), []byte("[")) {
		return 0, fmt.Errorf("%s is a JSON array: name the audit.jsonl itself, or put one object on each line with jq -c '.[]'", name)
	}
	return read(name, content)
}

// names yields each file once, so that overlapping arguments count nothing twice.
func (f *Files) names() iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		seen := map[string]bool{}
		for _, path := range f.Paths {
			files, err := logsIn(path)
			if err != nil {
				yield("", err)
				return
			}
			for _, file := range files {
				whole, _ := filepath.Abs(file) // without a working directory, the file cannot be opened either
				if !seen[whole] && !yield(file, nil) {
					return
				}
				seen[whole] = true
			}
		}
	}
}

func logsIn(path string) (files []string, err error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, err
	}
	err = filepath.WalkDir(path+"/", func(file string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && strings.Contains(entry.Name(), ".jsonl") {
			files = append(files, file)
		}
		return err
	})
	return files, err
}
