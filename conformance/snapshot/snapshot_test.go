package snapshot

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"agy-auto/sandbox/jail"
)

func take(t *testing.T, tree *Tree) Snapshot {
	t.Helper()
	s, err := tree.Take()
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// meddle makes one change at random. Many fail, such as a write below a file.
func meddle(r *rand.Rand, root string) {
	pick := func() string {
		path := root
		for range 1 + r.IntN(3) {
			path = filepath.Join(path, string(rune('a'+r.IntN(3))))
		}
		return path
	}
	switch path := pick(); r.IntN(7) {
	case 0, 1:
		_ = os.WriteFile(path, fmt.Append(nil, r.IntN(10)), 0o644)
	case 2:
		_ = os.MkdirAll(path, 0o755)
	case 3:
		_ = os.Symlink(pick(), path)
	case 4:
		_ = os.RemoveAll(path)
	case 5:
		_ = os.Rename(path, pick())
	case 6:
		_ = os.Chmod(path, []fs.FileMode{0, 0o400, 0o500, 0o700}[r.IntN(4)])
	}
}

func TestSnapshotsSeeAndUndoAnyChange(t *testing.T) {
	for seed := range uint64(40) {
		r, root := rand.New(rand.NewPCG(seed, 0)), t.TempDir()
		t.Cleanup(func() { _ = jail.RemoveAll(root) })
		tree := &Tree{Roots: []string{root}}
		var saved Snapshot
		for i := range 60 {
			meddle(r, root)
			now := take(t, tree)
			if missed := Diff(now, take(t, &Tree{Roots: tree.Roots})); missed != nil {
				t.Fatalf("seed %d: a reused snapshot missed %v", seed, missed)
			}
			if i == 30 {
				saved = now
			}
		}
		if err := tree.Restore(saved); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if left := Diff(saved, take(t, &Tree{Roots: tree.Roots})); left != nil {
			t.Fatalf("seed %d: not restored: %v", seed, left)
		}
	}
}

func TestSkippedPathsAreLeftAlone(t *testing.T) {
	root := t.TempDir()
	tree := &Tree{Roots: []string{root}, Skip: []string{root + "/skipped"}}
	empty := take(t, tree)
	for _, name := range []string{"/skipped", "/seen"} {
		if err := os.WriteFile(root+name, nil, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got := Diff(empty, take(t, tree)); !slices.Equal(got, []string{root + "/seen"}) {
		t.Errorf("changed: %v", got)
	}
	if err := tree.Restore(empty); err != nil {
		t.Fatal(err)
	}
	if left, _ := filepath.Glob(root + "/*"); !slices.Equal(left, []string{root + "/skipped"}) {
		t.Errorf("left: %v", left)
	}
}
