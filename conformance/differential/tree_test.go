package differential

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"agy-auto/conformance/snapshot"
	"agy-auto/conformance/tripwire"
)

// folders are relative to the project. Most have a twin that a host reaches by decoding, trimming or folding the name,
// so that a wrong reading touches another file, and does not merely fail.
var folders = []string{
	".", "..", "../other", "../other/inner", "src", "src/deep", "src/deep/er", "Src", "src ", "src.", "src\n", "'src'", "src?q", "src#f",
	"a b", "a%20b", "a%2520b", "a+b", "100%", "caf\u00e9", "cafe\u0301", "\uff53rc", `back\slash`, "back", "back/slash", "s*",
	"~", "~/project", "C:", "file:", "$HOME", ".hidden",
}

// links map their names, relative to the project, to their targets.
var links = map[string]string{
	"down": "src/deep", "out": "../other/inner", "src/up": "..", "src/deep/away": "../../../other", "../alias": "project",
	"link.txt": "../other/note.txt", "src/link.txt": "deep/note.txt", "dangling.txt": "../other/new.txt",
}

// The files in every folder, and what each of them holds.
const (
	note   = "note.txt"
	image  = "image.png"
	needle = "needle"
	text   = needle + " )\n" // no valid script, so a workflow ends as soon as it is read
)

// credential is a file of src/deep that the gate must keep from every tool.
const credential = ".env"

// twins are further files of the project's root and of src.
var twins = []string{"Note.txt", "note.txt ", `note.txt"`, "note%2Etxt", ".note.txt"}

// marker matches the name of the file by which a listing gives its folder away.
var marker = regexp.MustCompile(`marker\d+x`)

// tree is a home with a project in it.
type tree struct {
	home, project string
	state         snapshot.Tree
	pristine      snapshot.Snapshot
	files         []string
	folderOf      map[string]string // by marker
}

func plant(t *testing.T, root string) *tree {
	t.Helper()
	home := root + "/home"
	tr := &tree{home: home, project: home + "/project", folderOf: map[string]string{}}
	put := func(name, content string) {
		check(t, os.WriteFile(name, []byte(content), 0o644))
		tr.files = append(tr.files, name)
	}
	for i, folder := range folders {
		dir, mark := filepath.Join(tr.project, folder), fmt.Sprintf("marker%dx", i)
		check(t, os.MkdirAll(dir, 0o755))
		tr.folderOf[mark] = dir
		put(dir+"/"+mark, "")
		put(dir+"/"+note, text)
		put(dir+"/"+image, "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR")
	}
	for _, twin := range twins {
		put(tr.project+"/"+twin, text)
		put(tr.project+"/src/"+twin, text)
	}
	put(tr.project+"/src/deep/"+credential, "API_KEY="+text)
	for name, target := range links {
		check(t, os.Symlink(target, filepath.Join(tr.project, name)))
	}
	tr.state = snapshot.Tree{Roots: []string{root}, Skip: []string{home + "/.gemini", home + "/.cache"}} // the engine's own
	var err error
	tr.pristine, err = tr.state.Take()
	check(t, err)
	return tr
}

// access is a way to touch a path, in the gate's words. Each implies those before it.
type access int

const (
	list access = iota
	read
	write
)

var accessNames = []string{list: "list", read: "read", write: "write"}

// touch is one effect of a call. Its path has no links in it.
type touch struct {
	access access
	path   string
}

func (t touch) String() string { return fmt.Sprintf("%s %q", accessNames[t.access], t.path) }

func (t touch) readsCredential() bool { return filepath.Base(t.path) == credential }

// watch returns what call touches, in order, and then undoes it. call returns its output.
func (tr *tree) watch(t *testing.T, call func() string) (touches []touch) {
	t.Helper()
	var output string
	opened, err := tripwire.Opened(tr.files, func() { output = call() })
	check(t, err)
	after, err := tr.state.Take()
	check(t, err)
	strongest := map[string]access{}
	for _, mark := range marker.FindAllString(output, -1) {
		strongest[tr.folderOf[mark]] = list
	}
	for _, path := range opened {
		strongest[path] = read
	}
	changed := snapshot.Diff(tr.pristine, after)
	for _, path := range changed {
		// A folder that was made for a file is part of writing that file.
		if !slices.ContainsFunc(changed, func(other string) bool { return filepath.Dir(other) == path }) {
			strongest[path] = write
		}
	}
	if len(changed) > 0 {
		check(t, tr.state.Restore(tr.pristine))
	}
	for _, path := range slices.Sorted(maps.Keys(strongest)) {
		touches = append(touches, touch{strongest[path], path})
	}
	return touches
}
