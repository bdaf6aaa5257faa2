package spec

import (
	"math/rand/v2"
	"slices"
	"testing"

	"agy-auto/internal/fspath"
)

// A mount covers the earlier ones at and below its path, so the last one on the way to a path decides.
func shownAt(path string, mounts []Rule) (Access, string) {
	for _, r := range slices.Backward(mounts) {
		if fspath.Within(path, r.Path) {
			return r.Access, r.Path
		}
	}
	return Absent, "/"
}

func TestMountingBeyondABaseShowsWhatTheLayoutAloneWould(t *testing.T) {
	paths := []string{"/", "/a", "/a/b", "/a/b/c", "/a/b-c", "/a/d", "/a-b", "/e", "/e/f"}
	files := Resolver{}
	for _, path := range paths {
		files[path] = node{exists: true, dir: true}
	}
	random := rand.New(rand.NewPCG(1, 2))
	some := func() (picked []string) {
		for range random.IntN(4) {
			picked = append(picked, paths[random.IntN(len(paths))])
		}
		return picked
	}
	extended, refused := 0, 0
	for range 20_000 {
		begun := Spec{Read: some()}
		whole := Spec{Read: some(), Write: some(), Protected: some(), Hidden: some()}
		if random.IntN(2) == 0 {
			whole.Read = append(whole.Read, begun.Read...)
		}
		base, layout := files.Layout(&begun), files.Layout(&whole)
		rest, ok := layout.Beyond(base)
		if !ok {
			refused++
			continue
		}
		extended++
		for _, path := range paths {
			got, gotBy := shownAt(path, slices.Concat(base.Rules, rest))
			if want, by := layout.At(path); got != want || gotBy != by {
				t.Fatalf("%s has access %d by %s, want %d by %s\nbase %+v\nwhole %+v", path, got, gotBy, want, by, begun, whole)
			}
		}
	}
	if extended < 10_000 || refused < 500 {
		t.Errorf("%d were extended and %d refused, so one of the two is barely tested", extended, refused)
	}
}
