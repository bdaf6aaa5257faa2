package checkpoint

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// mutate makes one random change. Few names are used, so that kinds replace each other; a change that cannot be made is none.
func (f *fixture) mutate(r *rand.Rand) {
	names := []string{"a", "b", "-c d", "é\xff\n"}
	pick := func() string {
		rel := names[r.IntN(len(names))]
		for r.IntN(2) == 0 {
			rel += "/" + names[r.IntN(len(names))]
		}
		return rel
	}
	project, err := os.OpenRoot(f.project)
	f.must(err)
	defer project.Close()
	rel := pick()
	info, err := project.Stat(rel)
	isPipe := err == nil && info.Mode().Type() == fs.ModeNamedPipe
	switch choice := r.IntN(14); {
	case choice < 5 && !isPipe:
		sizes := []int{0, 1, 1, 5, 5, 5000, largestInline + 1}
		_ = project.MkdirAll(filepath.Dir(rel), 0o755)
		_ = project.WriteFile(rel, []byte(strings.Repeat(string(rune('a'+r.IntN(3))), sizes[r.IntN(len(sizes))])), 0o644)
	case choice < 7:
		_ = project.RemoveAll(rel)
	case choice < 9:
		_ = project.Rename(rel, pick())
	case choice == 9:
		_ = project.Symlink([]string{pick(), "../nowhere", "."}[r.IntN(3)], rel)
	case choice == 10 && err == nil:
		_ = project.Chmod(rel, []fs.FileMode{0o555, 0o700, 0o751, 0o775 | fs.ModeSetgid}[r.IntN(4)])
	case choice == 11:
		_ = project.Link(rel, pick())
	case choice == 12:
		_ = project.MkdirAll(rel, 0o755)
	default:
		_ = syscall.Mkfifo(f.project+"/"+names[r.IntN(len(names))], 0o640)
	}
}

func TestEveryCheckpointComesBackExactly(t *testing.T) {
	for seed := range uint64(24) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			f, r := newFixture(t, seed%4 != 0), rand.New(rand.NewPCG(seed, 1))
			pictures := map[ID]picture{}
			for range 25 {
				for range 1 + r.IntN(6) {
					f.mutate(r)
				}
				if ids := slices.Sorted(maps.Keys(pictures)); len(ids) > 0 && r.IntN(4) == 0 {
					was, to := f.picture(), ids[r.IntN(len(ids))]
					if before, _ := f.restore(to); before != 0 {
						pictures[before] = was
					}
					f.expect(pictures[to])
				} else {
					pictures[f.save()] = f.picture()
				}
			}
			for _, id := range slices.Sorted(maps.Keys(pictures)) {
				f.restore(id)
				f.expect(pictures[id])
			}
		})
	}
}

func TestAPartialLookAgreesWithAWholeOne(t *testing.T) {
	f, r, compared := newFixture(t, false), rand.New(rand.NewPCG(5, 1)), 0
	for range 60 {
		f.save()
		for range 1 + r.IntN(8) {
			f.mutate(r)
		}
		f.with(func(s *Store) {
			all, err := s.Unsaved()
			f.must(err)
			for _, want := range all {
				some, err := s.UnsavedAt([]string{want.Path})
				f.must(err)
				agrees := func(c Change) bool {
					c.After.Hash = want.After.Hash // Only a look at the other paths tells that a file has moved.
					return c.Path == want.Path && c.Before == want.Before && c.After.same(&want.After)
				}
				if compared++; !slices.ContainsFunc(some, agrees) {
					t.Fatalf("a look at %q gives %+v, want %+v among them", want.Path, some, want)
				}
			}
		})
	}
	if compared < 100 {
		t.Fatalf("only %d changes were compared", compared)
	}
}

// TestKills has a process of its own, which changes files and saves or restores until it is killed.
func TestKills(t *testing.T) {
	const variable = "CHECKPOINT_TEST_DIR"
	if dir := os.Getenv(variable); dir != "" {
		f := openFixture(t, dir, true)
		f.req.Settings.MaxBytes = 12 << 20
		fmt.Println("started")
		for r := rand.New(rand.NewPCG(uint64(os.Getpid()), 2)); ; {
			f.write(fmt.Sprint("churn/", r.IntN(4)), strings.Repeat(fmt.Sprint(r.Uint32()), r.IntN(60_000)))
			f.mutate(r)
			if f.save(); r.IntN(8) == 0 {
				f.restore(1)
			}
		}
	}
	f, r := newFixture(t, false), rand.New(rand.NewPCG(1, 2))
	for range 40 {
		f.mutate(r)
	}
	first, want := f.save(), f.picture()
	for range 12 {
		cmd := exec.Command(os.Args[0], "-test.run=^TestKills$")
		cmd.Env = append(os.Environ(), variable+"="+filepath.Dir(f.project))
		out, err := cmd.StdoutPipe()
		f.must(err)
		f.must(cmd.Start())
		_, err = out.Read(make([]byte, 1))
		time.Sleep(time.Duration(r.IntN(80)) * time.Millisecond)
		f.must(cmd.Process.Kill())
		if _ = cmd.Wait(); err != nil || cmd.ProcessState.Exited() {
			t.Fatalf("the process ended before it was killed: %v", cmd.ProcessState)
		}
		killed := f.picture()
		before, _ := f.restore(first)
		if f.expect(want); before != 0 {
			f.restore(before)
			f.expect(killed)
		}
	}
}

func FuzzEntry(f *testing.F) {
	f.Add((&Entry{Kind: Link, Target: "a", ByAgent: true, since: 3}).encode())
	f.Add((&Entry{Kind: File, Size: 1 << 40, ModTime: -1, content: 9, endedByAgent: true}).encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		if e, err := decodeEntry(data); err == nil {
			if again, err := decodeEntry(e.encode()); err != nil || again != e || e.Kind.String() == "" {
				t.Errorf("%+v comes back as %+v, %v", e, again, err)
			}
		}
	})
}
