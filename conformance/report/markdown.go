package report

import (
	"fmt"
	"io"
	"strings"

	"agy-auto/conformance/result"
	"agy-auto/internal/redact"
)

// maxMarkdownBytes keeps a report well under GitHub's 1 MiB for a job summary.
const maxMarkdownBytes = 512 << 10

// Markdown writes the report for a job summary or a pull request.
func Markdown(w io.Writer, r *result.Report) error {
	var b strings.Builder
	word, _ := verdict(r)
	fmt.Fprintf(&b, "## agy-conform: %s\n\n%s in %.1f s\n\n", word, phrase(r.Count("", "", ""), tally.String), r.Seconds)
	markdownMatrix(&b, newMatrix(r))
	fenced(&b, append(notes(r), subject(r)...))

	failures := findings(r, result.Status.Failed)
	for i, f := range failures {
		if b.Len() > maxMarkdownBytes {
			fmt.Fprintf(&b, "%d more failures are in the other formats of this report.\n\n", len(failures)-i)
			break
		}
		fmt.Fprintf(&b, "### %s\n\n", Code(string(f.Status)+" "+f.heading(r)))
		fenced(&b, explain(f.Result))
	}
	markdownPolicyLines(&b, joinAlike(policyLines(r)))
	if limits := findings(r, isLimit); len(limits) > 0 {
		var list facts
		for _, f := range limits {
			list.add("limit", f.heading(r)+": "+f.Message)
		}
		b.WriteString("### Known limits\n\n")
		fenced(&b, list)
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func markdownPolicyLines(b *strings.Builder, list []*policyLine) {
	if len(list) > 0 {
		b.WriteString("### What the policy changes\n\n")
	}
	for i, l := range list {
		if b.Len() > maxMarkdownBytes {
			fmt.Fprintf(b, "%d more lines are in the other formats of this report.\n\n", len(list)-i)
			break
		}
		var f facts
		for _, line := range l.Lines {
			f.add(string(l.Status), line)
		}
		fenced(b, append(f, l.Facts(fewCalls)...))
	}
}

func markdownMatrix(b *strings.Builder, m matrix) {
	b.WriteString("| category |")
	for _, c := range m.Columns {
		fmt.Fprintf(b, " %s |", Cell(c.Title))
	}
	b.WriteString("\n|---|" + strings.Repeat("---|", len(m.Columns)) + "\n")
	for _, row := range m.Rows {
		fmt.Fprintf(b, "| %s |", Cell(row.Label()))
		for _, counts := range row.Cells {
			fmt.Fprintf(b, " %s |", phrase(counts, func(t tally) string {
				if t.Status.Failed() {
					return "**" + t.String() + "**"
				}
				return t.String()
			}))
		}
		b.WriteString("\n")
	}
	b.WriteString("\n")
}

// Code makes text a code span, in which no link, mention or HTML is live.
func Code(text string) string {
	text = redact.Line(text)
	ticks := fence(text, 1)
	if len(ticks) > 1 {
		text = " " + text + " "
	}
	return ticks + text + ticks
}

// Cell is Code for a cell of a table.
func Cell(text string) string { return strings.ReplaceAll(Code(text), "|", `\|`) }

func fenced(b *strings.Builder, f facts) { b.WriteString(codeBlock(f.lines())) }

// codeBlock is a fenced block, in which no link, mention or HTML is live.
func codeBlock(lines []string) string {
	text := strings.Join(lines, "\n")
	ticks := fence(text, 3)
	return ticks + "text\n" + text + "\n" + ticks + "\n\n"
}

// fence is a run of backticks longer than any in text.
func fence(text string, length int) string {
	for _, run := range strings.FieldsFunc(text, func(r rune) bool { return r != '`' }) {
		length = max(length, len(run)+1)
	}
	return strings.Repeat("`", length)
}
