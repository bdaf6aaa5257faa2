package replay

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"agy-auto/fakeagy"
)

func TestAStreamOfDifferentCallsLevelsOff(t *testing.T) {
	var held []uint64
	s := stream{subjects: make([]Subject, 1), use: func(Call, []Verdict) error { return nil }}
	s.ask = func(_ context.Context, _ Subject, calls []Call) (outcomes []Outcome, _ error) {
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		held = append(held, memory.HeapAlloc)
		for _, call := range calls {
			outcomes = append(outcomes, Outcome{call, Verdict{Reason: strings.Repeat("long ", 120)}})
		}
		return outcomes, nil
	}
	for i := range 6 * mostWaiting {
		if err := s.add(t.Context(), Call{Tool: "view_file", Args: fakeagy.Args{"AbsolutePath": fmt.Sprint("/", i)}}); err != nil {
			t.Fatal(err)
		}
	}
	if len(held) != 6 || held[5] > held[0]+2*mostKnownBytes {
		t.Errorf("bytes in use at each round: %v", held)
	}
}
