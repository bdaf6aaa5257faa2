package report

import (
	"fmt"
	"maps"
	"slices"

	"agy-auto/conformance/result"
	"agy-auto/internal/text"
)

// untested names, by cause, the scenarios that were skipped in whole or in part, or that a real host cannot express: a run passes without them.
func untested(r *result.Report) facts {
	scenarios := map[string][]string{}
	for _, res := range r.Results {
		onRealHost := r.Host != nil || isBeside(r, res.Profile)
		if res.Status == result.Skip || (res.Status == result.NotApplicable && onRealHost) {
			scenarios[res.Message] = append(scenarios[res.Message], res.Scenario)
		}
		for _, omitted := range res.Inexpressible {
			if res.Status != result.NotApplicable {
				scenarios[omitted.Why] = append(scenarios[omitted.Why], fmt.Sprintf("%s:%d", res.Scenario, omitted.Line))
			}
		}
		for _, program := range res.Lacks {
			cause := "the lines that need " + program
			scenarios[cause] = append(scenarios[cause], res.Scenario)
		}
	}
	var f facts
	for _, cause := range slices.Sorted(maps.Keys(scenarios)) {
		f.add("not tested", cause+": "+text.Some(union(scenarios[cause], nil)))
	}
	return f
}
