package finder

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func search(t *testing.T) Search {
	return Search{
		Root: t.TempDir(), Index: t.TempDir() + "/index",
		Wanted: func(name string) bool { return name == "key" }, Skipped: func(name string) bool { return name == "skip" },
	}
}

// The index must never change an answer, whatever happens to the tree or to the index.
func TestAgreesWithAPlainWalk(t *testing.T) {
	s, r := search(t), rand.New(rand.NewPCG(3, 4))
	somewhere := func() string {
		dir := s.Root
		for range 1 + r.IntN(4) {
			dir += "/" + []string{"a", "b", "c", "d\n", "é", "skip", "key"}[r.IntN(7)]
		}
		return dir
	}
	for range 100 {
		_ = os.MkdirAll(somewhere(), 0o755)
	}
	for round := range 60 {
		// Many of these fail, on a path that is taken or missing.
		switch dir := somewhere(); r.IntN(6) {
		case 0:
			_ = os.WriteFile(dir+"/key", nil, 0o644)
		case 1:
			_ = os.Rename(dir, somewhere())
		case 2:
			_ = os.RemoveAll(dir + "/key")
		case 3:
			_ = os.Symlink(s.Root, dir+"/link")
		case 4:
			_ = os.MkdirAll(dir+"/key", 0o755)
		case 5:
			_ = os.Truncate(s.Index, r.Int64N(500))
		}
		var want []string
		_ = filepath.WalkDir(s.Root, func(path string, d fs.DirEntry, _ error) error {
			if s.Wanted(d.Name()) {
				want = append(want, path)
			}
			if d.IsDir() && s.Skipped(d.Name()) {
				return fs.SkipDir
			}
			return nil
		})
		time.Sleep(11 * time.Millisecond) // A tick of the file system's clock.
		got, err := s.run(time.Now().Add(-10 * time.Millisecond))
		slices.Sort(want)
		if slices.Sort(got.Found); err != nil || !slices.Equal(got.Found, want) {
			t.Fatalf("round %d: got %q, %v; want %q", round, got.Found, err, want)
		}
	}
	if _, err := s.run(time.Now().Add(time.Hour)); err != nil {
		t.Fatal(err)
	}
	s.Wanted = func(name string) bool {
		t.Errorf("read %s again", name)
		return false
	}
	_, _ = s.run(time.Now().Add(time.Hour))
}

func TestBudget(t *testing.T) {
	s := search(t)
	for i := range 10 {
		if err := os.Mkdir(fmt.Sprint(s.Root, "/", i), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	for budget, want := range map[int]error{9: ErrBudget, 10: nil} {
		s.Budget = budget
		if _, err := s.Run(); !errors.Is(err, want) {
			t.Errorf("budget %d: %v", budget, err)
		}
	}
}
