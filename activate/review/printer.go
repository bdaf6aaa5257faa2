package review

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"agy-auto/internal/cli"
	"agy-auto/internal/redact"
	"agy-auto/internal/text"
)

// style is the parameter of a terminal's escape sequence.
type style string

const (
	plain  style = ""
	bold   style = "1"
	dim    style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
	alarm  style = "1;31"
)

// span is a part of a line. Its text may be anyone's: a printer sends no control character of it to the terminal.
type span struct {
	style style
	text  string
}

type printer struct {
	*bufio.Writer
	colour bool
}

func newPrinter(w io.Writer) printer { return printer{bufio.NewWriter(w), cli.Colours(w)} }

func (p printer) line(spans ...span) {
	for _, s := range spans {
		p.write(s.style, redact.Line(s.text))
	}
	_ = p.WriteByte('\n') // Flush reports it.
}

func (p printer) write(s style, safe string) {
	if p.colour && s != plain && safe != "" {
		safe = "\x1b[" + string(s) + "m" + safe + "\x1b[0m"
	}
	_, _ = p.WriteString(safe) // Flush reports it.
}

func (p printer) sayf(format string, args ...any) { p.line(span{plain, fmt.Sprintf(format, args...)}) }

func (p printer) heading(s style, title, remark string) {
	p.line()
	p.line(span{s, title}, span{plain, remark})
}

// offer shows something to type or to paste.
func (p printer) offer(lead, command string) { p.line(span{plain, lead}, span{cyan, command}) }

// verb is how a list names a Status.
type verb struct {
	status Status
	span
}

// mostRows is about a screen.
const mostRows = 30

// files lists the paths. If they are too many for that, it counts those of each directory.
func (p printer) files(files []File, verbs []verb) {
	groups := slices.Collect(slices.Chunk(files, 1))
	if len(files) > mostRows {
		groups = byDirectory(files)
	}
	for i, group := range groups {
		switch {
		case i == mostRows:
			p.line(span{dim, "  and " + count(len(slices.Concat(groups[i:]...)), "more file")})
			return
		case len(group) > 1:
			p.line(span{plain, fmt.Sprintf("  %-9s %s/", "", commonDir(pathsOf(group)))}, span{dim, "  " + tally(group, verbs)},
				outsiders(group))
		default:
			p.file(group[0], verbs)
		}
	}
}

// byDirectory groups the files by the first name in which their paths differ. A directory with too many of those is one group.
func byDirectory(files []File) (groups [][]File) {
	skip := len(strings.TrimPrefix(commonDir(pathsOf(files))+"/", "./"))
	places := map[string]int{}
	for _, f := range files {
		name, _, _ := strings.Cut(f.Path[skip:], "/")
		if _, seen := places[name]; !seen {
			places[name], groups = len(groups), append(groups, nil)
		}
		groups[places[name]] = append(groups[places[name]], f)
	}
	if len(groups) > mostRows && skip > 0 {
		return [][]File{files}
	}
	if len(groups) > mostRows { // The largest must not be among those left out.
		slices.SortStableFunc(groups, func(a, b []File) int { return cmp.Compare(len(b), len(a)) })
	}
	return groups
}

func pathsOf(files []File) []string {
	paths := make([]string, len(files))
	for i := range files {
		paths[i] = files[i].Path
	}
	return paths
}

const notByAgent = "changed outside the agent's calls"

func outsiders(files []File) span {
	if n := countFunc(files, func(f *File) bool { return !f.ByAgent }); n > 0 {
		return span{yellow, fmt.Sprintf("  %d %s", n, notByAgent)}
	}
	return span{}
}

func (p printer) file(f File, verbs []verb) {
	v := verbs[slices.IndexFunc(verbs, func(v verb) bool { return v.status == f.Status })]
	spans := []span{{v.style, fmt.Sprintf("  %-9s ", v.text)}, {plain, f.name()}}
	if f.Note != "" {
		spans = append(spans, span{dim, "  " + redact.Text(f.Note)})
	}
	if !f.Covered {
		spans = append(spans, span{yellow, "  no checkpoint covers it"})
	}
	if !f.ByAgent {
		spans = append(spans, span{yellow, "  " + notByAgent})
	}
	p.line(spans...)
}

func (f *File) name() string {
	if f.isDir() {
		return f.Path + "/"
	}
	return f.Path
}

func someOf(files []File) string {
	var names []string
	for _, f := range files {
		names = append(names, f.name())
	}
	return text.Some(names)
}

func tally(files []File, verbs []verb) string {
	var parts []string
	for _, v := range verbs {
		if n := countFunc(files, func(f *File) bool { return f.Status == v.status }); n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", v.text))
		}
	}
	return strings.Join(parts, ", ")
}

func countFunc(files []File, counts func(*File) bool) (n int) {
	for i := range files {
		if counts(&files[i]) {
			n++
		}
	}
	return n
}

func count(n int, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return fmt.Sprint(n, " ", thing)
}

func when(t time.Time) string {
	t, now := t.Local(), time.Now()
	if t.YearDay() == now.YearDay() && t.Year() == now.Year() {
		return t.Format("today 15:04:05")
	}
	return t.Format("Jan _2 15:04:05")
}

// brief is a call on one line of a list.
func brief(call string) string { return redact.Cut(call, 80) }
