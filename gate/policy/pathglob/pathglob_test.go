package pathglob

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestAGlobStartsFromTheHomeTheRootOrEachProject(t *testing.T) {
	m := New("/h[o]me", []string{"/a", "/b"})
	for _, c := range []struct {
		pattern, path         string
		exact, folded, itself bool
	}{
		{"~/x", "/h[o]me/x", true, true, true},
		{"~/x", "/home/x", false, false, false},
		{"/etc", "/etc/passwd", true, true, false},
		{"src/*.go", "/b/src/a.go", true, true, true},
		{"src/**", "/a/src/a.go", true, true, false},
		{"src", "/a/SRC/a.go", false, true, false},
		{"src", "/c/src", false, false, false},
	} {
		_, exact := m.Covering([]string{c.pattern}, c.path)
		_, folded := m.CoveringFolded([]string{c.pattern}, c.path)
		_, itself := m.Naming([]string{c.pattern}, c.path)
		if exact != c.exact || folded != c.folded || itself != c.itself {
			t.Errorf("%s and %s: exact %t, folded %t, itself %t", c.pattern, c.path, exact, folded, itself)
		}
	}
}

func TestAGlobFollowsItsOwnLinks(t *testing.T) {
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err = errors.Join(err, os.MkdirAll(home+"/dotfiles/ssh/id_a", 0o700), os.Symlink("dotfiles/ssh", home+"/.ssh")); err != nil {
		t.Fatal(err)
	}
	m, patterns := New(home, nil), []string{"~/.aws", "~/.ssh/id_*"}
	if pattern, _ := m.CoveringByLink(patterns, home+"/dotfiles/ssh/id_a", Exact); pattern != "~/.ssh/id_*" {
		t.Errorf("the key is covered by %q", pattern)
	}
	if pattern, ok := m.CoveringByLink(patterns, home+"/dotfiles/ssh/config", Exact); ok {
		t.Errorf("the settings are covered by %q", pattern)
	}
	if held, _ := m.Beneath(patterns, home+"/dotfiles"); held != home+"/dotfiles/ssh/id_a" {
		t.Errorf("the folder holds %q", held)
	}
	if !m.PassesLink(home+"/.ssh/missing") || m.PassesLink(home+"/dotfiles/ssh") {
		t.Error("PassesLink is wrong")
	}
}
