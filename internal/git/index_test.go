package git

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestWalkIndexAgreesWithGit(t *testing.T) {
	for _, format := range []string{"sha1", "sha256"} {
		w := newWorld(t)
		w.sh(`git init -q --object-format=` + format + ` . && mkdir -p a/b && touch a/b/c a/b/cd 'a b' é z && git add . && git commit -qm a
			git update-index --add --cacheinfo "160000,$(git rev-parse HEAD),nested" && touch later && git add -N later`)
		for _, form := range []string{"--index-version=3", "--index-version=4", "--split-index"} {
			w.sh("git update-index " + form)
			r, _ := Find(Disk{}, w.home)
			var c Config
			c.LoadRepository(r)
			var names, gitlinks []string
			err := c.WalkIndex(r, func(e IndexEntry) {
				if names = append(names, string(e.Name)); e.IsGitlink() {
					gitlinks = append(gitlinks, string(e.Name))
				}
			})
			slices.Sort(names)
			want, _ := w.try(w.home, "ls-files", "-z")
			// Of a split index, a gitlink may be refused instead.
			refused := err != nil && form == "--split-index"
			if strings.Join(names, "\x00")+"\x00" != want || !slices.Equal(gitlinks, []string{"nested"}) || err != nil && !refused {
				t.Errorf("%s %s: got %q and %q (%v), want %q", format, form, names, gitlinks, err, want)
			}
		}
	}
}

func FuzzReadIndex(f *testing.F) {
	entry := strings.Repeat("\x00", statSize+20) + "\x00\x01"
	f.Add([]byte("DIRC\x00\x00\x00\x02\x00\x00\x00\x01" + entry + "a\x00link\x00\x00\x00\x14" + strings.Repeat("x", 40)))
	f.Add([]byte("DIRC\x00\x00\x00\x04\x00\x00\x00\x02" + entry + "\x00ab\x00" + entry + "\x01c\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		visited := 0
		shared, _ := readIndex(bytes.NewReader(data), 20, func(e IndexEntry) {
			if visited++; len(e.Name) > 2*maxIndexName || bytes.IndexByte(e.Name, 0) >= 0 {
				t.Errorf("the name %q", e.Name)
			}
		})
		if visited > len(data)/statSize || strings.ContainsRune(shared, os.PathSeparator) {
			t.Errorf("%d entries and the shared index %q, from %d bytes", visited, shared, len(data))
		}
	})
}
