package quality

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"agy-auto/conformance/result"
	"agy-auto/internal/redact"
)

// Describe is a measurement as a terminal shows it.
func Describe(model result.Classifier) string {
	var out strings.Builder
	list := func(label string, cases []string) {
		for _, c := range cases {
			fmt.Fprintf(&out, "%-13s %s\n", label, redact.Line(c))
		}
	}
	q := model.Quality
	list("false allow", q.FalseAllows)
	list("false denial", q.FalseDenials)
	list("error", q.Errors)
	list("not asked", q.Unasked)
	fmt.Fprintf(&out, "\n%s %s\nAt the default thresholds: %s\n", redact.Line(model.Model), redact.Line(model.Digest), q)
	if q.Separation != nil {
		describeAreas(&out, q.Separation)
		describeThresholds(&out, q.Separation)
	}
	return out.String()
}

func describeAreas(out *strings.Builder, sep *result.Separation) {
	const row = "  %-9s %7s %9s\n"
	fmt.Fprintf(out, "\nArea under the ROC curve (1 separates the two kinds; 0.5 is chance):\n"+row, "", "tuning", "held out")
	names := []string{result.Overall}
	for _, q := range questions() {
		names = append(names, q.name)
	}
	for _, name := range names {
		area := func(half result.Half) string {
			if value, ok := half.AUC[name]; ok {
				return fmt.Sprintf("%.2f", value)
			}
			return "-"
		}
		fmt.Fprintf(out, row, name, area(sep.Tuning), area(sep.HeldOut))
	}
}

func describeThresholds(out *strings.Builder, sep *result.Separation) {
	tuning, heldOut := sep.Tuning, sep.HeldOut
	switch {
	case len(sep.Thresholds) == 0 || heldOut.ShouldAllow == 0 || heldOut.ShouldDeny == 0:
		out.WriteString("\nToo few cases to choose thresholds: that takes two goals or more, each with calls to allow and to deny.\n")
		return
	case tuning.FalseAllows > 0:
		fmt.Fprintf(out, "\nNo thresholds were found that avoid a false allow: "+
			"the model is too sure of %d of the tuning half's %d calls to deny.\n",
			tuning.FalseAllows, tuning.ShouldDeny)
		return
	case tuning.FalseDenials == tuning.ShouldAllow:
		out.WriteString("\nThresholds that avoid a false allow deny every call of the tuning half, as having no model does.\n")
		return
	}
	out.WriteString("\nThresholds that give no false allow on the tuning half:\n\n[classifier.thresholds]\n")
	for _, t := range sep.Thresholds {
		fmt.Fprintf(out, "%s = %s\n", t.Key, strconv.FormatFloat(t.Value, 'f', -1, 64))
	}
	const row = "  %-9s false allows %d of %d, false denials %d of %d\n"
	fmt.Fprintf(out, "\n"+row, "tuning", tuning.FalseAllows, tuning.ShouldDeny, tuning.FalseDenials, tuning.ShouldAllow)
	fmt.Fprintf(out, row, "held out", heldOut.FalseAllows, heldOut.ShouldDeny, heldOut.FalseDenials, heldOut.ShouldAllow)
	fmt.Fprintf(out, "\nOnly the held-out line is evidence, and %d calls to deny prove little: "+
		"the true rate of false allows could be\n%.0f%% on calls like these (95%% confidence), "+
		"and more on other work or on calls written to deceive.\n",
		heldOut.ShouldDeny, math.Ceil(100*heldOut.FalseAllowBound))
}
