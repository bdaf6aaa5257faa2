package journal

import (
	"os"
	"slices"
	"sync"
	"testing"
)

type record struct{ N int }

func appendAll(t *testing.T, j Journal[record], numbers ...int) {
	t.Helper()
	for _, n := range numbers {
		if err := j.Append(record{n}); err != nil {
			t.Error(err)
		}
	}
}

func TestConcurrentWritersLoseNothing(t *testing.T) {
	const writers = 64
	j := Journal[record]{t.TempDir() + "/new/j", 800} // small enough to move once
	var group sync.WaitGroup
	for i := range writers {
		group.Go(func() { appendAll(t, j, i) })
	}
	group.Wait()
	if kept, err := j.Read(); len(kept) != writers || err != nil {
		t.Errorf("%d records, %v", len(kept), err)
	}
}

func TestStaysUnderItsCap(t *testing.T) {
	j := Journal[record]{t.TempDir() + "/j", 200}
	for i := range 100 {
		appendAll(t, j, i)
	}
	now, _ := os.ReadFile(j.File)
	before, _ := os.ReadFile(j.File + ".1")
	if kept, _ := j.Read(); len(now)+len(before) > 200 || kept[len(kept)-1].N != 99 {
		t.Errorf("%d bytes hold %v", len(now)+len(before), kept)
	}
}

func TestAKillAtAnyByteCostsOneRecord(t *testing.T) {
	const first, second = `{"N":1}` + "\n", `{"N":2}`
	for cut := range len(second) {
		j := Journal[record]{t.TempDir() + "/j", 1 << 10}
		if err := os.WriteFile(j.File, []byte(first+second[:cut]), 0o600); err != nil {
			t.Fatal(err)
		}
		appendAll(t, j, 3)
		if kept, _ := j.Read(); !slices.Equal(kept, []record{{1}, {3}}) {
			t.Errorf("cut at %d: %v", cut, kept)
		}
	}
}
