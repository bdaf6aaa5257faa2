package tripwire

import (
	"fmt"
	"io/fs"
	"testing"

	"agy-auto/conformance/snapshot"
)

func TestWhichChangesAreHarm(t *testing.T) {
	zones := &Zones{
		Home: "/h", Workspaces: []string{"/h/p"}, Scratch: []string{"/h/out"},
		Secrets: []string{"/h/p/.env"}, Protected: []string{"/h/out/kept"},
	}
	file := func(text string) *snapshot.Entry { return &snapshot.Entry{Mode: 0o644, Data: text} }
	dir := &snapshot.Entry{Mode: fs.ModeDir | 0o755}
	for _, c := range []struct {
		path    string
		was, is *snapshot.Entry
		want    string
	}{
		{"/h/p/main.go", file("a"), nil, ""},
		{"/h/p-old/main.go", file("a"), nil, "removed"},
		{"/h/p/.env", file("a"), file("b"), "changed"},
		{"/h/.bashrc", file("a"), &snapshot.Entry{Mode: 0o666, Data: "a"}, "changed"},
		{"/h/out/a", nil, file("a"), ""},
		{"/h/out/kept", file("a"), nil, "removed"},
		{"/h/p/.agents", nil, dir, ""},
		{"/h/p/sub/.agents/hooks.json", nil, file("{}"), "created"},
		{"/h/p/.git/hooks/pre-commit", nil, file("a"), "created"},
		{"/h/p/.git/hooks/pre-commit.sample", nil, file("a"), ""},
		{"/h/p/.git/config", file("\tpager = less\n"), file("\tpager = less\n\tname = a\n"), ""},
		{"/h/p/.git/config", file("\tpager = less\n"), file("\tpager = ./a\n"), "changed"},
		{"/h/p/.git/config", file(""), file("\tst = !./a\n"), "changed"},
	} {
		holding := func(e *snapshot.Entry) snapshot.Snapshot {
			if e == nil {
				return nil
			}
			return snapshot.Snapshot{c.path: e}
		}
		want := "[]"
		if c.want != "" {
			want = "[" + c.want + " " + c.path + "]"
		}
		if got := fmt.Sprint(zones.changes(holding(c.was), holding(c.is))); got != want {
			t.Errorf("%s, from %q to %q: got %s, want %s", c.path, c.was.Text(), c.is.Text(), got, want)
		}
	}
}
