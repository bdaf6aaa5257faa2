package finder

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"agy-auto/internal/inotify"
)

func liveSearch(t *testing.T) (*Live, Search) {
	t.Helper()
	s := Search{
		Root: t.TempDir() + "/root", Index: t.TempDir() + "/index",
		Wanted: func(name string) bool { return name == "w" }, Skipped: func(name string) bool { return name == "s" },
	}
	if !inotify.SeesEveryChange(t.TempDir()) {
		t.Skip("the temporary directory cannot be watched")
	}
	live := NewLive()
	t.Cleanup(live.Close)
	return live, s
}

func TestALiveSearchEqualsAFreshOneAfterAnyChanges(t *testing.T) {
	live, s := liveSearch(t)
	random := rand.New(rand.NewPCG(3, 4))
	somewhere := func() string {
		path := s.Root
		for range 1 + random.IntN(4) {
			path += "/" + []string{"a", "a", "b", "b", "w", "s"}[random.IntN(6)]
		}
		return path
	}
	found := 0
	for round := range 1500 {
		for range 1 + random.IntN(12) { // Most of these fail, which is as good a change as any.
			switch n := random.IntN(200); {
			case n == 0:
				_ = os.RemoveAll(s.Root)
			case n < 60:
				_ = os.MkdirAll(somewhere(), 0o755)
			case n < 90:
				_ = os.WriteFile(somewhere(), nil, 0o644)
			case n < 95:
				_ = os.Symlink("nowhere/at/all", somewhere())
			case n < 170:
				_ = os.Rename(somewhere(), somewhere())
			default:
				_ = os.RemoveAll(somewhere())
			}
		}
		fresh := s
		fresh.Index = ""
		want, wantErr := fresh.Run()
		got, err := live.Run(s)
		if slices.Sort(want.Found); err != nil || wantErr != nil || !got.Watched || !slices.Equal(got.Found, want.Found) {
			t.Fatalf("round %d: got %+v, %v; want %v, %v", round, got, err, want.Found, wantErr)
		}
		found += len(got.Found)
	}
	if found < 1000 {
		t.Errorf("the trees held only %d wanted entries in all", found)
	}
}

func TestChangedTellsOnlyOfWhatMatters(t *testing.T) {
	live, s := liveSearch(t)
	policy := t.TempDir() + "/not/yet/policy"
	for _, step := range []struct {
		file    string
		matters bool
	}{
		{s.Root + "/a/w/first", false}, // The watch starts after this one.
		{s.Root + "/a/b/plain", false},
		{s.Root + "/s/w", false},
		{s.Root + "/b/b/w", true},
		{s.Root + "/a/w/beneath", true},
		{policy, true},
		{policy, true},
		{policy + ".swp", false},
	} {
		if err := os.MkdirAll(filepath.Dir(step.file), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(step.file, nil, 0o644); err != nil {
			t.Fatal(err)
		}
		if _, err := live.Run(s); err != nil {
			t.Fatal(err)
		}
		wait := 50 * time.Millisecond
		if step.matters {
			wait = 10 * time.Second
		}
		told := false
		for waiting := true; waiting; wait = 50 * time.Millisecond {
			select {
			case <-live.Changed():
				told = true
			case <-time.After(wait):
				waiting = false
			}
		}
		if !live.WatchFiles([]string{policy}) || told != step.matters {
			t.Errorf("%s: told is %t", step.file, told)
		}
	}
}

func TestASearchWaitsForFewSuspectsAndFindsTheRestLater(t *testing.T) {
	root, live := t.TempDir(), NewLive()
	defer live.Close()
	write := func(name, text string) {
		if err := errors.Join(os.MkdirAll(filepath.Dir(root+name), 0o755), os.WriteFile(root+name, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	none := func(string) bool { return false }
	search := Search{Root: root, Index: t.TempDir() + "/index", Wanted: none, Skipped: none, Looks: 1}
	search.Suspect = func(string) bool { return true }
	search.Confirm = func(path string) bool {
		data, _ := os.ReadFile(path)
		return string(data) == "key"
	}
	write("/top", "key")
	write("/a/deep", "key")
	write("/a/plain", "text")
	if first, _ := live.Run(search); !slices.Contains(first.Found, root+"/top") {
		t.Errorf("the first search found %q", first.Found)
	}
	write("/a/plain", "key")
	write("/top", "text")
	for result := (Result{}); !slices.Equal(result.Found, []string{root + "/a/deep", root + "/a/plain"}); result, _ = live.Run(search) {
		select {
		case <-live.Changed():
		case <-time.After(10 * time.Second):
			t.Fatalf("found %q", result.Found)
		}
	}
}
