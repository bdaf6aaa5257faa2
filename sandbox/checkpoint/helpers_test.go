package checkpoint

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"agy-auto/internal/agy"
	"agy-auto/internal/state"
)

// fixture is a project with a home of its own.
type fixture struct {
	testing.TB
	home    agy.Home
	project string
	tracker *Tracker
	req     Request
}

func newFixture(t testing.TB, watch bool) *fixture {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	f := openFixture(t, dir, watch)
	f.must(os.Mkdir(f.project, 0o755))
	t.Cleanup(func() { _ = exec.Command("chmod", "-R", "u+rwx", dir).Run() })
	return f
}

func openFixture(t testing.TB, dir string, watch bool) *fixture {
	f := &fixture{TB: t, home: agy.Home(dir + "/home"), project: dir + "/project"}
	f.req = Request{Conversation: "one", Settings: Settings{MaxBytes: 4 << 30, MaxFile: 2 << 20, Keep: time.Hour}}
	f.tracker = NewTracker(f.home, f.project, watch)
	t.Cleanup(f.tracker.Close)
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) write(rel, contents string) {
	f.Helper()
	f.must(os.MkdirAll(filepath.Dir(f.project+"/"+rel), 0o755))
	f.must(os.WriteFile(f.project+"/"+rel, []byte(contents), 0o644))
}

// sh runs a script in the project.
func (f *fixture) sh(script string) string {
	f.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = f.project
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + string(f.home), "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=a", "GIT_AUTHOR_EMAIL=a@example.com", "GIT_COMMITTER_NAME=a", "GIT_COMMITTER_EMAIL=a@example.com",
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		f.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (f *fixture) trySave() error { return f.tracker.Save(f.Context(), f.req, nil) }

// save returns the latest checkpoint.
func (f *fixture) save() (id ID) {
	f.Helper()
	f.must(f.trySave())
	f.with(func(s *Store) { id = s.meta.Latest })
	return id
}

func (f *fixture) with(use func(*Store)) {
	f.Helper()
	s, err := Open(f.home, f.project)
	f.must(err)
	defer s.Close()
	s.Git = "git"
	use(s)
}

func (f *fixture) restore(to ID, paths ...string) (before ID, p Plan) {
	f.Helper()
	var err error
	f.with(func(s *Store) { before, p, err = s.Restore(to, paths) })
	f.must(err)
	return before, p
}

func (f *fixture) ids() (ids []ID) {
	f.with(func(s *Store) {
		all, err := s.List()
		f.must(err)
		for _, c := range all {
			ids = append(ids, c.ID)
		}
	})
	return ids
}

// picture describes each path as a user would compare it, without any of this package's code.
type picture map[string]string

func (f *fixture) picture() picture {
	f.Helper()
	p, firstName := picture{}, map[uint64]string{}
	f.must(filepath.Walk(f.project, func(name string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		rel := strings.TrimPrefix(name, f.project)
		contents, _ := os.Readlink(name)
		if inode := info.Sys().(*syscall.Stat_t).Ino; info.Mode().IsRegular() {
			if firstName[inode] == "" {
				firstName[inode] = rel
			}
			var data []byte
			data, err = os.ReadFile(name)
			contents = fmt.Sprint(len(data), " bytes ", state.Key(string(data))[:8], " as ", firstName[inode])
		}
		p[rel] = info.Mode().String() + " " + contents
		return err
	}))
	return p
}

func (f *fixture) expect(want picture) {
	f.Helper()
	got := f.picture()
	for _, rel := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(got)), maps.Keys(want))))) {
		if got[rel] != want[rel] {
			f.Errorf("%q is %q, want %q", rel, got[rel], want[rel])
		}
	}
	if f.Failed() {
		f.FailNow()
	}
}

func (f *fixture) storeSize() (size int64) {
	f.must(filepath.Walk(state.ProjectDir(f.home, f.project), func(_ string, info fs.FileInfo, err error) error {
		size += info.Sys().(*syscall.Stat_t).Blocks * 512
		return err
	}))
	return size
}

func paths(changes []Change) (rels []string) {
	for _, c := range changes {
		rels = append(rels, c.Path)
	}
	return rels
}

func (f *fixture) expectPaths(what string, changes []Change, want ...string) {
	f.Helper()
	if got := paths(changes); !slices.Equal(got, want) {
		f.Errorf("%s: %q, want %q", what, got, want)
	}
}
