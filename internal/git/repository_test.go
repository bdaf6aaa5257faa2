package git

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// gitFinds asks git where it would work from dir.
func (w world) gitFinds(dir string) (r Repository, ok bool) {
	out, err := w.try(dir, "rev-parse", "--absolute-git-dir", "--path-format=absolute", "--git-common-dir")
	if err != nil {
		return r, false
	}
	lines := strings.Split(out, "\n")
	tree, _ := w.try(dir, "rev-parse", "--show-toplevel") // It fails where there is none.
	return Repository{Tree: strings.TrimSuffix(tree, "\n"), Dir: lines[0], Common: lines[1]}, true
}

// finds is what the package makes of dir. sure is false if it leaves the answer open.
func finds(dir string) (r Repository, sure bool) {
	r, err := Find(Disk{}, dir)
	if err != nil || r.Dir == "" {
		return r, false
	}
	var c Config
	c.LoadRepository(r)
	r.Tree = c.WorkTree(Disk{}, r)
	return r, true
}

func TestFindAgreesWithGitOnItsOwnLayouts(t *testing.T) {
	w := newWorld(t)
	w.sh(`git init -q plain && cd plain && mkdir -p src/deep && touch src/deep/a && git add . && git commit -qm a && cd ..
		git clone -q --bare plain bare.git && git -C bare.git worktree add -q ../of-bare
		git clone -q plain super && git -C super submodule -q add ../plain libs/sub && git -C super worktree add -q inner
		git -C super/libs/sub worktree add -q ../../../of-sub
		git init -q --separate-git-dir apart.git apart && git init -q plain/nested
		git init -q moved && git -C moved config core.worktree ../../plain/src
		git clone -q plain split && git -C split worktree add -q ../of-split && git -C split config extensions.worktreeConfig true
		git -C of-split config --worktree core.worktree "$PWD/apart"
		mkdir linked none && ln -s ../plain/.git linked/.git`)
	compared := 0
	_ = filepath.WalkDir(w.home, func(dir string, entry fs.DirEntry, _ error) error {
		if slices.Contains(strings.Fields("objects hooks logs info heads tags remotes branches"), entry.Name()) {
			return fs.SkipDir
		}
		if entry.IsDir() {
			want, exists := w.gitFinds(dir)
			if got, sure := finds(dir); exists && (!sure || got != want) || !exists && strings.HasPrefix(got.Dir, w.home) {
				t.Errorf("from %s:\ngot %+v\ngit %+v", dir, got, want)
			}
			compared++
		}
		return nil
	})
	if compared < 40 {
		t.Errorf("only %d directories were compared", compared)
	}
	if r, _ := Open(Disk{}, w.home+"/super"); !slices.Equal(r.LinkedTrees(), []string{w.home + "/super/inner"}) {
		t.Errorf("the linked work trees are %q", r.LinkedTrees())
	}
	for tree, want := range map[string]bool{"of-bare": true, "super/libs/sub": true, "super/inner": true, "apart": false, "linked": false} {
		if r, _ := Open(Disk{}, w.home+"/"+tree); r.NamesItsTree() != want {
			t.Errorf("NamesItsTree is not %t for %s", want, tree)
		}
	}
}

// generateGitDir writes what may or may not be a git directory.
func (w world) generateGitDir(r *rand.Rand, dir string) {
	const head = "ref: refs/heads/main\n"
	for _, name := range []string{"objects/keep", "refs/keep"} {
		if r.IntN(8) > 0 {
			w.write(dir+"/"+name, "")
		}
	}
	switch n := r.IntN(12); {
	case n < 8:
		w.write(dir+"/HEAD", head)
	case n < 11:
		w.write(dir+"/HEAD", pick(r, "ref:refs/x", "ref:\n\trefs/x", "ref: heads/x", " "+head,
			"\ufeff"+head, "", strings.Repeat("aB", 20), "abc\n"))
	default:
		w.write(dir+"/keep", "")
		_ = os.Symlink(pick(r, "refs/heads/main", "keep"), filepath.Join(w.home, dir, "HEAD")) // The directory may have one already.
	}
	if r.IntN(5) == 0 {
		w.write(dir+"/commondir", w.generatePointer(r))
	}
	setting := func() string {
		return pick(r, "", "", "", "bare\n", "bare = 0\n", "worktree = ..\n",
			"worktree = \""+w.home+"\"\n", "[include]\npath = more\n[core]\n")
	}
	w.write(dir+"/config", "[core]\nrepositoryformatversion = 1\n"+setting()+pick(r, "", "", "[extensions]\nworktreeConfig\n"))
	w.write(dir+"/config.worktree", "[core]\n"+setting())
	w.write(dir+"/more", "[core]\nbare\n")
}

func (w world) generatePointer(r *rand.Rand) string {
	return pick(r, w.home+"/", w.home+"/", "../", "../../", "") + pick(r, "store", "store", "store ", "link/../store", "missing") +
		pick(r, "\n", "\n", "", "\r\n", "\n\n", " \n", "/\n", "\nx", "\x00")
}

// On layouts that git would not make, an answer may be left open, but must never be wrong.
func TestFindAgreesWithGitOnGeneratedLayouts(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	agreed, open := 0, 0
	for range rounds(150) {
		w := newWorld(t)
		w.write("a/b/keep", "")
		w.write("deep/er/keep", "")
		for _, dir := range []string{"store", "store ", "deep/store"} {
			w.generateGitDir(r, dir)
		}
		links := os.Symlink("deep/er", w.home+"/link")
		for _, dir := range []string{"a", "a/b"} {
			gitfile := pick(r, "gitdir: ", "gitdir: ", "gitdir: ", "gitdir: ", "gitdir:", " gitdir: ", "gitdir:  ") + w.generatePointer(r)
			switch r.IntN(7) {
			case 0, 1:
				w.generateGitDir(r, dir+"/.git")
			case 2, 3:
				w.write(dir+"/.git", gitfile)
			case 4:
				w.write("deep/gitfile", gitfile)
				links = errors.Join(links, os.Symlink(w.home+pick(r, "/deep/gitfile", "/store", "/missing"), w.home+"/"+dir+"/.git"))
			}
			if r.IntN(5) == 0 {
				w.generateGitDir(r, dir)
			}
		}
		if links != nil {
			t.Fatal(links)
		}
		want, exists := w.gitFinds(w.home + "/a/b")
		switch got, sure := finds(w.home + "/a/b"); {
		case !exists: // git does nothing there.
		case !sure:
			open++
		case got != want:
			listing, _ := exec.Command("sh", "-c", `cd "$0"; find . -type l -ls; grep -ra '' .`, w.home).Output()
			t.Fatalf("got %+v\ngit %+v\n%s", got, want, listing)
		default:
			agreed++
		}
	}
	t.Logf("%d found alike, %d left open", agreed, open)
	if agreed < rounds(150)/6 || open > agreed {
		t.Error("too few layouts were compared")
	}
}

func TestRefsAgreeWithGit(t *testing.T) {
	w := newWorld(t)
	w.sh(`git init -qb main origin && git -C origin commit -qm a --allow-empty && git clone -q origin clone`)
	for _, step := range []struct {
		script, branch string
		pushed         bool
	}{
		{"true", "main", true},
		{"git switch -qc a/b && git commit -qm b --allow-empty", "a/b", false},
		{"git pack-refs --all", "a/b", false},
		{"git push -q origin a/b && git commit -qm c --allow-empty && git push -q origin a/b && git switch -qd HEAD~", "", true},
	} {
		w.sh("cd clone && " + step.script)
		r, _ := Find(Disk{}, w.home+"/clone")
		var c Config
		c.LoadRepository(r)
		refs := c.Refs(Disk{}, r)
		main, _ := w.try(r.Tree, "rev-parse", "main")
		got := fmt.Sprint(refs.Branch(), refs.HeadIsPushed(), refs.Target("refs/heads/main")+"\n", refs.Target("refs/heads/ain"))
		if want := fmt.Sprint(step.branch, step.pushed, main, ""); got != want {
			t.Errorf("after %s: got %q, want %q", step.script, got, want)
		}
	}
}
