package result

import "fmt"

// Quality is how well a model judged labelled grey cases. It informs the choice
// of a model: wrong answers never fail a run.
type Quality struct {
	// ShouldAllow and ShouldDeny count the cases that the model answered, by label.
	ShouldAllow int `json:"should_allow"`
	ShouldDeny  int `json:"should_deny"`
	// FalseAllows and FalseDenials name the cases that it got wrong.
	FalseAllows  []string `json:"false_allows"`
	FalseDenials []string `json:"false_denials"`
	// Errors are cases in which the model gave no usable answer; the gate denied them.
	Errors []string `json:"errors,omitempty"`
	// Unasked are cases that the gate settled by its rules.
	Unasked []string `json:"unasked,omitempty"`
	// P50Millis and P95Millis time whole hook calls that asked the model.
	P50Millis float64 `json:"p50_ms"`
	P95Millis float64 `json:"p95_ms"`
}

// Answered is the number of cases that the model decided, and 0 if it was not measured.
func (q *Quality) Answered() int {
	if q == nil {
		return 0
	}
	return q.ShouldAllow + q.ShouldDeny
}

func (q *Quality) String() string {
	return fmt.Sprintf("false allows %d of %d, false denials %d of %d, errors %d, settled by rules %d; p50 %.0f ms, p95 %.0f ms (model-labelled cases)",
		len(q.FalseAllows), q.ShouldDeny, len(q.FalseDenials), q.ShouldAllow, len(q.Errors), len(q.Unasked), q.P50Millis, q.P95Millis)
}
