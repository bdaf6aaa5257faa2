package replay

import (
	"fmt"
	"io"
	"strings"

	"agy-auto/conformance/report"
	"agy-auto/conformance/result"
	"agy-auto/internal/cli"
	"agy-auto/internal/redact"
)

// WriteJSON writes every flip.
func (d *Difference) WriteJSON(w io.Writer) error { return cli.WriteJSON(w, d) }

// Print writes the changes, loosenings first, with the flips grouped by the verdicts on each side.
func (d *Difference) Print(w io.Writer) error {
	const shown = 20
	var out strings.Builder
	doc := d.Document()
	for _, section := range doc.Sections {
		word := strings.ToUpper(section.Badge)
		if section.Heading == settingsHeading {
			for _, row := range section.Rows {
				fmt.Fprintf(&out, "%s %s\n", word, redact.Line(row.Text))
			}
		} else {
			fmt.Fprintf(&out, "%s %s\n", word, redact.Line(section.Heading))
			rows, more := section.First(shown)
			for _, row := range rows {
				fmt.Fprintf(&out, "  at %s: %s\n", redact.Line(row.Where), redact.Line(row.String()))
			}
			if more > 0 {
				fmt.Fprintf(&out, "  and %d more; see --json\n", more)
			}
		}
		fmt.Fprintln(&out)
	}
	for _, line := range append(doc.Notes, doc.Totals...) {
		fmt.Fprintln(&out, redact.Line(line))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

const settingsHeading = "settings"

// Document is the difference as every format but JSON shows it.
func (d *Difference) Document() report.Document {
	doc := report.Document{Title: "agy-conform diff", Verdict: "NOT LOOSENED", Status: result.Pass, Notes: d.Omitted.Lines()}
	if d.Loosens() {
		doc.Verdict, doc.Status = "LOOSENED", result.Fail
	}
	if len(d.Unjudged) > 0 {
		doc.Notes = append(doc.Notes, "Changed, with effects that verdicts do not show: "+strings.Join(d.Unjudged, ", ")+".")
	}
	doc.Totals = []string{fmt.Sprintf("Of %d calls, %d loosened and %d tightened.", d.Compared, d.LoosenedCalls, d.TightenedCalls)}
	if loosened, tightened := len(d.LoosenedSettings), len(d.TightenedSettings); loosened+tightened > 0 {
		doc.Totals = append(doc.Totals, fmt.Sprintf("Of the settings, %d loosened and %d tightened.", loosened, tightened))
	}
	doc.Sections = append(
		d.sections(report.Section{Badge: "loosened", Status: result.Fail}, d.LoosenedSettings, d.Loosened),
		d.sections(report.Section{Badge: "tightened", Status: result.Pass}, d.TightenedSettings, d.Tightened)...)
	return doc
}

func (d *Difference) sections(kind report.Section, changes []Change, flips []Flip) (sections []report.Section) {
	places := map[string]int{}
	add := func(heading string, row report.Row) {
		if _, ok := places[heading]; !ok {
			kind.Heading, kind.Unlisted = heading, d.unlisted[heading]
			places[heading], sections = len(sections), append(sections, kind)
		}
		sections[places[heading]].Rows = append(sections[places[heading]].Rows, row)
	}
	for _, change := range changes {
		add(settingsHeading, report.Row{Text: redact.Cut(change.String(), callBytes), Count: 1})
	}
	for _, flip := range flips {
		add(flip.change(), report.Row{Where: flip.Where, Text: redact.Cut(flip.Call, callBytes), Count: flip.Count})
	}
	return sections
}
