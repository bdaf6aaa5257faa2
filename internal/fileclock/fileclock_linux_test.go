package fileclock

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAChangeShowsInItsTime(t *testing.T) {
	file := t.TempDir() + "/file"
	change := func() int64 {
		var info unix.Stat_t
		if err := os.WriteFile(file, []byte("x"), 0o600); err != nil || unix.Stat(file, &info) != nil {
			t.Fatal("the file cannot be written:", err)
		}
		return info.Ctim.Nano()
	}
	for range 20 {
		before := Now()
		first := change()
		Outwait(first)
		if second := change(); first < before || second <= first {
			t.Fatalf("after %d, two changes got the times %d and %d", before, first, second)
		}
	}
}

func TestARoundedTimeIsOutwaited(t *testing.T) {
	for range 5 {
		rounded := Now() / int64(Tick) * int64(Tick)
		if Outwait(rounded); Now() < rounded+int64(Tick) {
			t.Fatal("a write could still be rounded to the same time")
		}
	}
}
