package checkpoint

import (
	"errors"
	"fmt"
	"os"
	"testing"
)

func (f *fixture) populate(files, size int) {
	for i := range files {
		f.write(fmt.Sprintf("d%d/d%d/f%d", i/2000, i/20, i), filler(i, size))
	}
}

func BenchmarkSave(b *testing.B) {
	for _, files := range []int{200, 200_000} {
		f := newFixture(b, true)
		f.populate(files, 1000)
		f.save()
		b.Run(fmt.Sprint(files, " files/unchanged"), func(b *testing.B) {
			for b.Loop() {
				f.must(f.trySave())
			}
		})
		b.Run(fmt.Sprint(files, " files/five changed"), func(b *testing.B) {
			for round := 0; b.Loop(); round++ {
				for i := range 5 {
					f.write(fmt.Sprintf("d0/d%d/f%d", i, 20*i), filler(round, 4000))
				}
				f.must(f.trySave())
			}
		})
		b.Run(fmt.Sprint(files, " files/unwatched"), func(b *testing.B) {
			for b.Loop() {
				f.must(NewTracker(f.home, f.project, false).Save(b.Context(), f.req, nil))
			}
		})
	}
}

func BenchmarkFirstGigabyte(b *testing.B) {
	for _, files := range []int{1000, 100_000} {
		b.Run(fmt.Sprint(files, " files"), func(b *testing.B) {
			f := newFixture(b, true)
			f.populate(files, 1<<30/files)
			for b.Loop() {
				f.must(os.RemoveAll(f.dir()))
				f.must(f.trySave())
			}
		})
	}
}

func BenchmarkFirst(b *testing.B) {
	for _, files := range []int{20, 50_000} {
		b.Run(fmt.Sprint(files, " files"), func(b *testing.B) {
			f := newFixture(b, false)
			f.populate(files, 100)
			for b.Loop() {
				f.must(os.RemoveAll(f.dir()))
				f.must(f.trySave())
			}
		})
	}
}

func BenchmarkReviewAndUndo(b *testing.B) {
	f := newFixture(b, false)
	f.populate(50_000, 100)
	first := f.save()
	b.Run("review", func(b *testing.B) {
		f.write("d0/d0/f0", "edited")
		for b.Loop() {
			f.with(func(s *Store) {
				_, err := s.Since(first)
				_, unsavedErr := s.Unsaved()
				f.must(errors.Join(err, unsavedErr))
			})
		}
	})
	b.Run("undo", func(b *testing.B) {
		for b.Loop() {
			f.write("d0/d0/f0", "edited")
			f.with(func(s *Store) {
				_, err := s.Plan(first, nil)
				f.must(err)
			})
			f.restore(first)
		}
	})
}
