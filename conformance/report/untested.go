package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"agy-auto/conformance/result"
)

// untested names, by cause, the scenarios that were skipped in whole or in part: a run passes without them.
func untested(r *result.Report) facts {
	scenarios := map[string][]string{}
	for _, res := range r.Results {
		if res.Status == result.Skip {
			scenarios[res.Message] = append(scenarios[res.Message], res.Scenario)
		}
		for _, program := range res.Lacks {
			cause := "the lines that need " + program
			scenarios[cause] = append(scenarios[cause], res.Scenario)
		}
	}
	const shown = 3
	var f facts
	for _, cause := range slices.Sorted(maps.Keys(scenarios)) {
		names := union(scenarios[cause], nil)
		list := strings.Join(names[:min(len(names), shown)], ", ")
		if len(names) > shown {
			list += fmt.Sprintf(" and %d more", len(names)-shown)
		}
		f.add("not tested", cause+": "+list)
	}
	return f
}
