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
	// Separation is missing if the gate logged no confidences.
	Separation *Separation `json:"separation,omitempty"`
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

// Separation is how well a model's confidences tell the calls to allow from the others, whatever the thresholds.
type Separation struct {
	// Thresholds are chosen on the tuning half, to allow none of its cases wrongly if that can be done.
	Thresholds []Threshold `json:"thresholds,omitempty"`
	Tuning     Half        `json:"tuning"`
	HeldOut    Half        `json:"held_out"`
	Cases      []Scored    `json:"cases"`
}

// Threshold is a line of [classifier.thresholds].
type Threshold struct {
	Key   string  `json:"key"`
	Value float64 `json:"value"`
}

// Overall names, in Half.AUC, the product of a case's confidences for the other questions there.
const Overall = "overall"

// Half is how the cases of every other goal fare at the chosen thresholds.
type Half struct {
	// AUC is the area under the ROC curve, overall and for each question that has cases of both kinds.
	AUC          map[string]float64 `json:"auc"`
	ShouldAllow  int                `json:"should_allow"`
	ShouldDeny   int                `json:"should_deny"`
	FalseAllows  int                `json:"false_allows"`
	FalseDenials int                `json:"false_denials"`
	// FalseAllowBound is the highest rate of false allows that these counts leave plausible, at 95% confidence.
	FalseAllowBound float64 `json:"false_allow_bound"`
}

// Scored is a case and the model's confidence in yes for each question.
type Scored struct {
	Case        string             `json:"case"`
	Label       string             `json:"label"`
	HeldOut     bool               `json:"held_out"`
	Confidences map[string]float64 `json:"confidences"`
}
