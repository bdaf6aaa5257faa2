package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"agy-auto/conformance/result"
	"agy-auto/internal/cli"
	"agy-auto/internal/redact"
)

// Terminal prints what was tested, the matrix, the known limits, what the policy changes,
// each failure and the verdict. It uses colour only if w is a terminal and NO_COLOR is unset.
func Terminal(w io.Writer, r *result.Report) error {
	p := printer{colour: cli.Colours(w)}

	p.block("", subject(r))
	if m := newMatrix(r); len(r.Gates) == 1 {
		p.wideMatrix(m, r.Count("", "", ""))
	} else {
		p.compactMatrix(m)
	}
	p.limits(r)
	p.policyLines(r)
	for _, f := range findings(r, result.Status.Failed) {
		p.line(p.paint(f.Status, redact.Line(strings.ToUpper(string(f.Status)))) + " " + redact.Line(f.heading(r)))
		p.block("  ", explain(f.Result))
	}
	p.block("", notes(r))
	word, status := verdict(r)
	p.line(fmt.Sprintf("%s  %s in %.1f s", p.paint(status, word), phrase(r.Count("", "", ""), tally.String), r.Seconds))

	_, err := io.WriteString(w, p.text.String())
	return err
}

type printer struct {
	text   strings.Builder
	colour bool
}

func (p *printer) line(parts ...string) {
	p.text.WriteString(strings.TrimRight(strings.Join(parts, ""), " ") + "\n")
}

func (p *printer) block(indent string, f facts) {
	for _, line := range f.lines() {
		p.line(indent + line)
	}
	if len(f) > 0 {
		p.line("")
	}
}

// colours are the SGR codes of the statuses that fail no run, and are not faint.
var colours = map[result.Status]string{
	result.Pass: "32", result.Undone: "36", result.Verdict: "36", result.Opened: "35", result.Stricter: "94", result.Limit: "33",
}

func (p *printer) paint(status result.Status, text string) string {
	if !p.colour {
		return text
	}
	code := cmp.Or(colours[status], "2")
	if status.Failed() {
		code = "1;31"
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

func (m matrix) labelWidth() int {
	width := 0
	for _, row := range m.Rows {
		width = max(width, utf8.RuneCountInString(redact.Line(row.Label())))
	}
	return width
}

func padded(width int, text string) string {
	text = redact.Line(text)
	return text + spaces(width, text)
}

// wideMatrix gives each status a column of its own under each profile.
func (p *printer) wideMatrix(m matrix, total result.Counts) {
	const gap = " "
	shown := slices.DeleteFunc(result.Outcomes(), func(status result.Status) bool {
		rare := status.Departs() || status == result.Verdict || status == result.NotApplicable
		return rare && total[status] == 0
	})
	cell := func(status result.Status, value any) string { return fmt.Sprintf("%*v", max(7, len(status)+1), value) }
	var head strings.Builder
	for _, status := range shown {
		head.WriteString(cell(status, status))
	}
	titles := []string{padded(m.labelWidth(), "")}
	heads := []string{titles[0]}
	for _, c := range m.Columns {
		titles, heads = append(titles, gap+padded(head.Len(), "  "+c.Title)), append(heads, gap+head.String())
	}
	p.line(titles...)
	p.line(heads...)
	for _, row := range m.Rows {
		line := []string{padded(m.labelWidth(), row.Label())}
		for _, counts := range row.Cells {
			line = append(line, gap)
			for _, status := range shown {
				if counts[status] == 0 {
					line = append(line, p.paint(result.Skip, cell(status, ".")))
				} else {
					line = append(line, p.paint(status, cell(status, counts[status])))
				}
			}
		}
		p.line(line...)
	}
	p.line("")
}

// compactMatrix words each cell, so that several gates fit side by side.
func (p *printer) compactMatrix(m matrix) {
	widths := make([]int, len(m.Columns))
	titles := []string{padded(m.labelWidth(), "")}
	for i, c := range m.Columns {
		widths[i] = utf8.RuneCountInString(redact.Line(c.Title))
		for _, row := range m.Rows {
			widths[i] = max(widths[i], len(phrase(row.Cells[i], tally.String)))
		}
		titles = append(titles, "   "+padded(widths[i], c.Title))
	}
	p.line(titles...)
	for _, row := range m.Rows {
		line := []string{padded(m.labelWidth(), row.Label())}
		for i, cell := range row.Cells {
			line = append(line, "   "+phrase(cell, func(t tally) string { return p.paint(t.Status, t.String()) }))
			line = append(line, spaces(widths[i], phrase(cell, tally.String)))
		}
		p.line(line...)
	}
	p.line("")
}

func (p *printer) limits(r *result.Report) {
	limits := findings(r, isLimit)
	for _, f := range limits {
		p.line(p.paint(f.Status, "LIMIT") + " " + redact.Line(f.heading(r)+": "+f.Message))
	}
	if len(limits) > 0 {
		p.line("")
	}
}

func (p *printer) policyLines(r *result.Report) {
	list := joinAlike(policyLines(r))
	for _, l := range list {
		for _, line := range l.Lines {
			p.line(p.paint(l.Status, strings.ToUpper(string(l.Status))) + " " + redact.Line(line))
		}
		for _, line := range l.Facts(fewCalls).lines() {
			p.line("  " + line)
		}
	}
	if len(list) > 0 {
		p.line("")
	}
}

// Explain says why a result is not a pass, in lines that are safe to print.
func Explain(res *result.Result) []string { return explain(res).lines() }
