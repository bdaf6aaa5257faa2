package report

import (
	_ "embed" // the page's body
	"fmt"
	"io"
	"strings"

	"agy-auto/conformance/result"
	"agy-auto/internal/redact"
)

// Document is a list of findings that is not a run's, such as a diff. Its most important section comes first.
type Document struct {
	Title, Verdict string
	Status         result.Status
	// Totals are the program's own words. All other text may be anyone's, and stays text.
	Totals   []string
	Notes    []string
	Sections []Section
}

// Section is findings of one kind. Unlisted counts those that have no row.
type Section struct {
	Badge, Heading string
	Status         result.Status
	Rows           []Row
	Unlisted       int
}

// Row is a finding that occurs Count times.
type Row struct {
	Where, Text string
	Count       int
}

func (r Row) String() string {
	if r.Count > 1 {
		return fmt.Sprintf("%s  (%d times)", r.Text, r.Count)
	}
	return r.Text
}

// First returns up to n rows, and how many findings they leave out.
func (s Section) First(n int) (rows []Row, more int) {
	rows, more = s.Rows[:min(n, len(s.Rows))], s.Unlisted
	for _, row := range s.Rows[len(rows):] {
		more += row.Count
	}
	return rows, more
}

// maxCommentBytes is under GitHub's 65,536 characters for a comment on a pull request.
const maxCommentBytes = 60_000

// Markdown writes as much of the document as a comment on a pull request can hold.
func (d Document) Markdown(w io.Writer) error {
	var b strings.Builder
	fmt.Fprintf(&b, "## %s: %s\n\n%s\n\n", d.Title, d.Verdict, strings.Join(d.Totals, " "))
	if len(d.Notes) > 0 {
		b.WriteString(block(d.Notes))
	}
	for i, s := range d.Sections {
		// Each section leaves room for the next ones.
		room := (maxCommentBytes - b.Len()) / min(len(d.Sections)-i, 4)
		text := s.markdown(100)
		for rows := 50; len(text) > room && rows > 0; rows /= 2 {
			text = s.markdown(rows)
		}
		if b.Len()+len(text) > maxCommentBytes {
			fmt.Fprintf(&b, "%d more sections are in the other formats of this report.\n", len(d.Sections)-i)
			break
		}
		b.WriteString(text)
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func (s Section) markdown(limit int) string {
	rows, more := s.First(limit)
	var lines []string
	for _, row := range rows {
		if row.Where == "" {
			lines = append(lines, row.String())
		} else {
			lines = append(lines, "at "+row.Where+": "+row.String())
		}
	}
	if more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return fmt.Sprintf("### %s: %s\n\n%s", strings.ToUpper(s.Badge[:1])+s.Badge[1:], Code(s.Heading), block(lines))
}

// block shows each of lines on one line, cut short if need be.
func block(lines []string) string {
	shown := make([]string, len(lines))
	for i, line := range lines {
		shown[i] = abridged(redact.Line(line))[0]
	}
	return codeBlock(shown)
}

//go:embed document.html
var documentHTML string

// HTML writes the document as one page that loads nothing else and runs no script.
func (d Document) HTML(w io.Writer) error {
	return Page{Title: d.Verdict + " · " + d.Title, Body: documentHTML}.Write(w, d)
}
