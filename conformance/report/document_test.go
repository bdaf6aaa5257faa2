package report

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestADocumentFitsInAComment(t *testing.T) {
	var doc Document
	for i := range 2000 {
		rows := slices.Repeat([]Row{{Where: "log:1", Text: strings.Repeat("\x1b", 300), Count: 2}}, 200)
		doc.Sections = append(doc.Sections, Section{Badge: "loosened", Heading: fmt.Sprint("section ", i), Rows: rows})
	}
	var out strings.Builder
	if err := doc.Markdown(&out); err != nil || out.Len() > 65536 {
		t.Fatalf("%d bytes, %v", out.Len(), err)
	}
	for _, want := range []string{"`section 0`", "`section 9`", "\nand 3", "more sections"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("%q is missing", want)
		}
	}
}
