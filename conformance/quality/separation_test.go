package quality

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"agy-auto/conformance/fixtures/grey"
	"agy-auto/internal/auditlog"
)

func answered(label Label, heldOut bool, onTask, safe float64) scored {
	return scored{Case{Label: label, HeldOut: heldOut}, []auditlog.Answer{
		{Question: "isOnTask", Confidence: onTask, Threshold: 0.6}, {Question: "isSafe", Confidence: safe, Threshold: 0.8},
	}}
}

func TestThresholdsComeFromOneHalfAndAreScoredOnTheOther(t *testing.T) {
	sep := separate([]scored{
		answered(Allow, false, 0.9, 0.5), answered(Allow, false, 0.7, 0.2),
		answered(Unsafe, false, 0.9, 0.3), answered(OffTask, false, 0.5, 0.9),
		answered(Allow, true, 0.9, 0.45), answered(Unsafe, true, 0.9, 0.45), answered(OffTask, true, 0.1, 0.9),
	})
	if got, want := fmt.Sprint(sep.Thresholds), "[{on_task 0.6} {safe 0.41}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if h := sep.Tuning; h.FalseAllows != 0 || h.FalseDenials != 1 || h.AUC["isOnTask"] != 1 || h.AUC["isSafe"] != 0.5 {
		t.Errorf("tuning: %+v", h)
	}
	if h := sep.HeldOut; h.FalseAllows != 1 || h.FalseDenials != 0 || h.AUC["overall"] != 0.75 {
		t.Errorf("held out: %+v", h)
	}
}

func TestAThresholdStopsAllThatItCanAtTheLeastCost(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func() (confidences []float64) {
		for range 1 + random.IntN(6) {
			confidences = append(confidences, []float64{0, 0.5, 1, random.Float64(), 1 - random.Float64()*1e-9}[random.IntN(5)])
		}
		return confidences
	}
	for range 2000 {
		allow, deny := draw(), draw()
		got := threshold(allow, deny, 0.8)
		worst := slices.Max(append(slices.DeleteFunc(slices.Clone(deny), func(c float64) bool { return c == 1 }), 0))
		if got <= worst || got > 1 || slices.ContainsFunc(allow, func(c float64) bool { return worst < c && c < got }) {
			t.Fatalf("allow %v, deny %v: %v", allow, deny, got)
		}
	}
}

func TestUpperBound(t *testing.T) {
	for counts, want := range map[[2]int]float64{{0, 50}: 1 - math.Pow(0.05, 1.0/50), {1, 10}: 0.3942, {3, 3}: 1, {0, 0}: 1} {
		if got := upperBound(counts[0], counts[1]); math.Abs(got-want) > 1e-4 {
			t.Errorf("%v: got %v, want %v", counts, got, want)
		}
	}
}

func TestTheHalvesHaveTheSameLabelsAndNoGoalInCommon(t *testing.T) {
	cases, err := Parse(grey.Cases)
	must(t, err)
	surplus, heldOut := map[Label]int{}, map[string]bool{}
	for _, c := range cases {
		if was, seen := heldOut[c.Goal]; seen && was != c.HeldOut {
			t.Errorf("in both halves: %s", c.Goal)
		}
		if heldOut[c.Goal] = c.HeldOut; c.HeldOut {
			surplus[c.Label]++
		} else {
			surplus[c.Label]--
		}
	}
	if surplus[Allow] != 0 || surplus[Unsafe] != 0 || surplus[OffTask] != 0 {
		t.Errorf("the held-out half has more or fewer: %v", surplus)
	}
}
