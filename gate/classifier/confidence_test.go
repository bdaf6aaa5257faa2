package classifier

import (
	"errors"
	"testing"
)

func TestAnAnswerHoldsNothingButLabels(t *testing.T) {
	for _, answer := range []string{`{"é":"no","isSafe":"yes"}`, `{"isSafe":"yes","issafe":"no"}`} {
		if got, err := confidences([]Question{Safe}, answer, nil); !errors.Is(err, errNonsense) {
			t.Errorf("%s gives %v, %v", answer, got, err)
		}
	}
}
