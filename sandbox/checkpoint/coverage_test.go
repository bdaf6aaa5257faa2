package checkpoint

import (
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
)

const tag = "Signature: 8a477f597d28d172789f06886806bc55\n"

func TestWhatIsLeftOut(t *testing.T) {
	f := newFixture(t, true)
	f.req.Settings.Exclude = []string{"data", "**/*.iso"}
	for _, rel := range []string{
		"node_modules/a", "rust/target/a", "rust/Cargo.toml", "src/target/a", "env/pyvenv.cfg", "app/pyvenv.cfg",
		"untagged/CACHEDIR.TAG", "data/a", "src/a.iso", ".git/HEAD", ".env", "build/a",
	} {
		f.write(rel, "x")
	}
	f.write("tagged/CACHEDIR.TAG", tag)
	f.write("large", filler(0, 3<<20))
	first := f.save()
	f.sh("find . -mindepth 1 -delete")
	_, p := f.restore(first)
	f.expectPaths("left", p.Left, ".git", "data", "env", "large", "node_modules", "rust/target", "src/a.iso", "tagged")
	if got := f.sh("find . -type f | LC_ALL=C sort | xargs"); got != "./.env ./app/pyvenv.cfg ./build/a ./rust/Cargo.toml ./src/target/a ./untagged/CACHEDIR.TAG" {
		t.Errorf("restored %s", got)
	}
}

func TestALaterTagTakesNothingOut(t *testing.T) {
	f := newFixture(t, true)
	f.write("src/a", "1")
	f.save()
	f.write("src/CACHEDIR.TAG", tag)
	f.save()
	f.write("src/a", "the user's edit")
	id, want := f.save(), f.picture()
	f.sh("rm -r src")
	f.restore(id)
	f.expect(want)
}

func TestRestoreDestroysNothingThatIsNotSaved(t *testing.T) {
	f := newFixture(t, true)
	f.write("grows", "small")
	f.write("becomes-a-folder", "small")
	f.write("was-large", filler(0, 3<<20))
	first := f.save()
	f.sh("rm becomes-a-folder; echo small > was-large")
	for _, rel := range []string{"grows", "new/large", "becomes-a-folder/node_modules/large"} {
		f.write(rel, filler(1, 3<<20))
	}
	f.write("new/small", "x")
	now := f.picture()
	before, p := f.restore(first)
	f.expectPaths("left", p.Left, "new/large", "was-large")
	if got := f.sh("cat grows becomes-a-folder was-large; ls new"); got != "smallsmallsmall\nlarge" {
		t.Errorf("%q", got)
	}
	f.restore(before)
	f.expect(now)
}

func TestWhatWasOnlyMovedGoesBack(t *testing.T) {
	f := newFixture(t, true)
	f.write("app/node_modules/a", "x")
	f.write("app/.git/HEAD", "x")
	f.write("app/large", filler(0, 3<<20))
	first, want := f.save(), f.picture()
	f.sh("mkdir apps; mv app apps/web; mv apps/web/large apps/renamed")
	f.restore(first)
	f.expect(want)
}

func TestRestoringSomePaths(t *testing.T) {
	f := newFixture(t, true)
	f.sh("mkdir -p a/b; echo 1 > a/b/c; echo 1 > a/d; echo 1 > e; echo 1 > app.db")
	first := f.save()
	f.sh("rm -r a; ln -s . a; echo 2 > e; echo 2 > app.db; echo 2 > app.db-wal")
	f.restore(first, "a/b", "app.db")
	if got := f.sh("grep -r . . | LC_ALL=C sort | xargs"); got != "./a/b/c:1 ./app.db:1 ./e:2" {
		t.Error(got)
	}
	f.with(func(s *Store) {
		_, err := s.Plan(first, []string{"typo"})
		f.expectError(err, `"typo"`)
		_, err = s.Plan(99, nil)
		f.expectError(err, "no checkpoint 99")
	})
}

func TestAProjectThatIsGoneComesBack(t *testing.T) {
	f := newFixture(t, true)
	f.write("a/b", "1")
	first, want := f.save(), f.picture()
	f.must(os.RemoveAll(f.project))
	f.save()
	f.restore(first)
	f.expect(want)
}

func TestLockedFilesComeBack(t *testing.T) {
	f := newFixture(t, true)
	f.sh("mkdir -p a/b ro; echo 1 > a/b/c; echo 1 > d; echo 1 > ro/e; chmod 555 ro")
	first, want := f.save(), f.picture()
	f.sh("echo 2 | tee a/b/c d ro/e; chmod 0 a/b/c a/b a d")
	f.save()
	f.restore(first)
	f.expect(want)
}

func TestWritesThatRaiseNoEventHere(t *testing.T) {
	f := newFixture(t, true)
	f.sh("echo 1 > ../outside; ln ../outside linked; echo 1 > mapped")
	file, err := os.OpenFile(f.project+"/mapped", os.O_RDWR, 0)
	f.must(err)
	mapped, err := syscall.Mmap(int(file.Fd()), 0, 1, syscall.PROT_WRITE, syscall.MAP_SHARED)
	f.must(err)
	mapped[0] = '2'
	f.save()
	mapped[0] = '3' // The page is dirty already, so the file's times stay.
	f.must(syscall.Munmap(mapped))
	file.Close()
	f.sh("echo 2 > ../outside")
	id, want := f.save(), f.picture()
	f.sh("rm linked mapped")
	f.restore(id)
	f.expect(want)
}

func TestNoSwappedLinkLeadsACheckpointOutside(t *testing.T) {
	f := newFixture(t, true)
	f.sh("mkdir dir ../keys; echo SECRET > ../keys/a; echo harmless > dir/a; ln -s ../keys link")
	done := make(chan struct{})
	var swapper sync.WaitGroup
	swapper.Go(func() {
		for {
			for _, move := range [...][2]string{{"dir", "x"}, {"x", "dir"}, {"link", "x"}, {"x", "link"}} {
				_ = os.Rename(f.project+"/"+move[0], f.project+"/"+move[1])
			}
			select {
			case <-done:
				return
			default:
			}
		}
	})
	for range 60 {
		f.save()
	}
	close(done)
	swapper.Wait()
	saved, err := os.ReadFile(f.dir() + databaseFile)
	if err != nil || strings.Contains(string(saved), "SECRET") {
		t.Errorf("the store has a file from outside, or %v", err)
	}
}

func TestUncovered(t *testing.T) {
	f := newFixture(t, true)
	f.req.Settings.Exclude = []string{"data"}
	for _, rel := range []string{"a/b/large", "node_modules/large", "moved"} {
		f.write(rel, filler(0, 3<<20))
	}
	f.sh("mkdir data small; touch data/a small/a")
	f.save()
	f.write("build/large", filler(0, 3<<20))
	f.sh("mv moved still-the-users")
	f.req.Ended = true
	f.save()
	for rel, want := range map[string]string{
		"a": "a/b/large", "a/b/large": "a/b/large", ".": "a/b/large", "data/a": "data", "still-the-users": "still-the-users",
		"small": "", "node_modules": "", "node_modules/large": "", "build": "", "missing/a": "",
	} {
		if got, _ := Uncovered(f.home, f.project, f.req.Settings, rel); got != want {
			t.Errorf("%s: %q, want %q", rel, got, want)
		}
	}
}

func TestANewFileInALockedDirectoryGoes(t *testing.T) {
	f := newFixture(t, false)
	f.write("dir/old", "old")
	want, id := f.picture(), f.save()
	f.write("dir/new", "new")
	f.must(os.Chmod(f.project+"/dir", 0))
	f.restore(id)
	f.expect(want)
}
