package vfs

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"agy-auto/internal/fspath"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func tree(t *testing.T) string {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	must(t, os.MkdirAll(root+"/a/b", 0o755))
	for _, name := range []string{"a/f", "a/b/g", "a/.hidden", "é"} {
		must(t, os.WriteFile(root+"/"+name, []byte(name), 0o644))
	}
	for link, target := range map[string]string{"deep": "a/b", "a/up": "..", "a/b/abs": root + "/a/f", "dangling": "a/new", "loop": "loop"} {
		must(t, os.Symlink(target, root+"/"+link))
	}
	return root
}

func TestResolveAgreesWithTheKernel(t *testing.T) {
	root, random, overlay := tree(t), rand.New(rand.NewPCG(1, 2)), New(nil)
	parts := []string{"a", "b", "f", "g", "deep", "up", "abs", "..", ".", ""}
	compared := 0
	for range 5000 {
		name := "."
		for range 1 + random.IntN(5) {
			name += "/" + parts[random.IntN(len(parts))]
		}
		for follow, stat := range map[bool]func(string) (os.FileInfo, error){true: os.Stat, false: os.Lstat} {
			want, err := stat(root + "/" + name)
			if err != nil {
				continue
			}
			resolved, err := fspath.Resolve(root, name, follow)
			must(t, err)
			if overlaid, _ := overlay.Resolve(root, name, follow); overlaid != resolved {
				t.Errorf("without changes, %q is %s and not %s", name, overlaid, resolved)
			}
			if got, err := os.Lstat(resolved); err != nil || !os.SameFile(got, want) {
				t.Errorf("Resolve(%q, %v) = %s", name, follow, resolved)
			}
			compared++
		}
	}
	if compared < 1000 {
		t.Errorf("only %d paths existed", compared)
	}
}

func TestResolveBeyondWhatExists(t *testing.T) {
	root := tree(t)
	for name, want := range map[string]string{
		"dangling":                       root + "/a/new",
		"missing/../deep/x":              root + "/a/b/x",
		"/dev/stdin":                     "/dev/stdin",
		"/proc/self/cwd/../../.." + root: "/proc/self" + root,
	} {
		if got, err := New(nil).Resolve(root, name, true); got != want || err != nil {
			t.Errorf("Resolve(%q) = %q, %v; want %q", name, got, err, want)
		}
	}
	for name, want := range map[string]error{"loop": fspath.ErrLinkLoop, strings.Repeat("x/", 4096): fspath.ErrTooLong} {
		if _, err := New(nil).Resolve(root, name, true); !errors.Is(err, want) {
			t.Errorf("Resolve(%.20q) fails with %v, want %v", name, err, want)
		}
	}
}

func TestChangesAreLaidOverTheDisk(t *testing.T) {
	root, f := tree(t), New(nil)
	f.Mkdir(root + "/x/y")
	f.Symlink(root+"/x/y/back", "..")
	f.Symlink(root+"/short", "x/y")
	if got, _ := f.Resolve(root, "short/back", true); got != root+"/x" || f.Guessed() {
		t.Errorf("the new link leads to %s; guessed: %v", got, f.Guessed())
	}
	if f.OnDisk(root+"/x") != Absent || f.Kind(root+"/x") != Dir {
		t.Error("only OnDisk must hide the changes")
	}
	if got, _ := f.Resolve(root, "deep/g", true); got != root+"/a/b/g" {
		t.Errorf("before its removal, the link leads to %s", got)
	}
	f.Remove(root + "/deep")
	if got, _ := f.Resolve(root, "deep/g", true); got != root+"/deep/g" || !f.Guessed() {
		t.Errorf("the removed link leads to %s; guessed: %v", got, f.Guessed())
	}
	if _, err := os.Lstat(root + "/x"); err == nil {
		t.Error("the real file system was changed")
	}
}

func TestContents(t *testing.T) {
	root, f := tree(t), New(nil)
	must(t, syscall.Mkfifo(root+"/pipe", 0o644))
	must(t, os.WriteFile(root+"/large", make([]byte, maxContents+1), 0o644))
	f.Write(root+"/é", nil)
	f.Write(root+"/a/f", func() (string, bool) { return "new", true })
	for name, want := range map[string]string{"a/f": "new", "a/b/g": "a/b/g", "é": "", "a/.hidden": "", "pipe": "", "large": "", "a": "", "missing": ""} {
		got, known := f.Contents(root+"/"+name, func(onDisk string) bool { return onDisk != root+"/a/.hidden" })()
		if known && got != want || known != (want != "") {
			t.Errorf("Contents(%s) = %.20q, %v; want %q", name, got, known, want)
		}
	}
}

func TestGlob(t *testing.T) {
	root, f := tree(t), New(nil)
	f.Write(root+"/a/made", nil)
	f.Symlink(root+"/c", "a/b")
	glob := func(pattern string) ([]string, error) { return f.Glob(root, pattern, func(string) {}) }
	for pattern, want := range map[string]string{
		"a/*": "a/b a/f a/made a/up", "a/.*": "a/.hidden", "*/g": "c/g deep/g", "c/*": "c/abs c/g",
		"*/": "a/ c/ deep/", `a/\*`: "", "??": "é", "[c-d]e*/../f": "deep/../f",
	} {
		if got, err := glob(pattern); err != nil || !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("Glob(%s) = %q, %v; want %s", pattern, got, err, want)
		}
	}
	for i := range 20 {
		must(t, os.WriteFile(fmt.Sprint(root, "/a/b/", i), nil, 0o644))
	}
	f.listed = maxListed - 10
	if _, err := glob("a/b/*"); !errors.Is(err, errTooMany) {
		t.Errorf("past the budget, Glob fails with %v", err)
	}
}
