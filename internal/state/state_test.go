package state

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestKeyKeepsFieldsApart(t *testing.T) {
	seen := map[string]bool{}
	for _, fields := range [][]string{{}, {""}, {"", ""}, {"ab"}, {"a", "b"}, {"ab", ""}, {"a\x00b"}} {
		if seen[Key(fields...)] {
			t.Errorf("%q shares its key", fields)
		}
		seen[Key(fields...)] = true
	}
}

func TestContentsSeesAnEditThatKeepsSizeAndTime(t *testing.T) {
	for _, size := range []int{10, maxHashed + 1} {
		paths, data, then := []string{filepath.Join(t.TempDir(), "script")}, make([]byte, size), time.Unix(1e9, 0)
		save := func() string {
			must(t, os.WriteFile(paths[0], data, 0o600))
			must(t, os.Chtimes(paths[0], then, then))
			return Contents(paths)
		}
		absent, first := Contents(paths), save()
		if again := Contents(paths); first == absent || first != again {
			t.Errorf("size %d: absent %s, present %s, again %s", size, absent, first, again)
		}
		time.Sleep(20 * time.Millisecond) // the kernel's file clock ticks coarsely
		data[size-1]++
		if save() == first {
			t.Errorf("size %d: the edit went unseen", size)
		}
	}
}

func TestContentsDoesNotWaitOnAPipe(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	must(t, syscall.Mkfifo(pipe, 0o600))
	if got := content(pipe); got != "not a file" {
		t.Error(got)
	}
}

func TestSweepRemovesOnlyWhatIsOld(t *testing.T) {
	dir, now := t.TempDir(), time.Now()
	for name, written := range map[string]time.Time{"old": now.Add(-2 * time.Hour), "new": now} {
		must(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
		must(t, os.Chtimes(filepath.Join(dir, name), written, written))
	}
	for range 100 * sweepOdds {
		Tidy(dir, now.Add(-time.Hour))
	}
	if left, _ := os.ReadDir(dir); len(left) != 1 || left[0].Name() != "new" {
		t.Errorf("left: %v", left)
	}
}
