package programs_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"agy-auto/gate/effect"
	"agy-auto/gate/programs"
	"agy-auto/gate/shell"
)

// world is a throw-away home with a project in it, and a directory of stand-ins
// for the programs. Commands are analysed against it, never run.
type world struct{ root, home, project string }

func newWorld(t testing.TB) world {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	w := world{root, root + "/home", root + "/home/work/app"}
	files, err := txtar.ParseFile("testdata/home.txtar")
	must(t, err)
	for _, f := range files.Files {
		name, target, isLink := strings.Cut(f.Name, " -> ")
		name = filepath.Join(w.home, name)
		must(t, os.MkdirAll(filepath.Dir(name), 0o755))
		if isLink {
			must(t, os.Symlink(target, name))
		} else {
			must(t, os.WriteFile(name, f.Data, 0o755))
		}
	}
	must(t, os.MkdirAll(root+"/tools/bin", 0o755))
	names := []string{"sh", "bash", "python3", "python3.12", "pip3", "mkfs.ext4", "gsed"}
	for _, route := range programs.Entries() {
		if len(route) == 1 {
			names = append(names, route[0]...)
		}
	}
	for _, name := range names {
		must(t, os.WriteFile(root+"/tools/bin/"+name, nil, 0o755))
	}
	return w
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (w world) analyse(command string) (shell.Analysis, error) {
	return shell.Analyse(shell.Input{
		Command: command, Dir: w.project, Untrusted: []string{w.project}, Readonly: []string{"viewer"},
		Env: []string{"HOME=" + w.home, "PATH=" + w.root + "/tools/bin"},
	})
}

// effects returns what a command does, sorted, in the notation of the examples.
func (w world) effects(t testing.TB, command string) []string {
	t.Helper()
	analysis, err := w.analyse(command)
	must(t, err)
	var all []string
	for _, e := range analysis.Effects {
		ownRepository := e.Kind == effect.UseRepository && e.Path == w.project+"/.git" && e.WorkTree == w.project
		// Scripted code comes with a Run of its own.
		byShell := e.Kind == effect.Invoke || e.Name == "HOME"
		if !byShell && !ownRepository && (e.Kind != effect.Run || !e.Scripted) {
			all = append(all, w.describe(e))
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func (w world) describe(e effect.Effect) string {
	subject := e.Host + e.Name
	switch {
	case e.Kind.OnPath() && e.Path == "":
		subject = "?"
	case e.Kind.OnPath() || e.Kind == effect.UseRepository:
		subject = w.short(e.Path) + [...]string{effect.Exact: "", effect.Tree: "/**", effect.Some: "/*"}[e.Extent]
		if e.Unignored != "" {
			subject += " less ignored"
		}
		if e.FollowsLinks {
			subject += "@"
		}
	}
	text := strings.TrimSpace(e.Kind.String() + " " + subject)
	text += [...]string{effect.FromAnywhere: "", effect.Named: " named", effect.Declared: " declared"}[e.Packages]
	if e.Hook {
		return "hook"
	}
	if e.Scripted {
		return "(" + text + ")"
	}
	return text
}

func (w world) short(name string) string {
	for _, base := range [][2]string{{w.project + "/", ""}, {w.project, "."}, {w.home + "/work", ".."}, {w.home, "~"}, {w.root, ""}} {
		if rest, ok := strings.CutPrefix(name, base[0]); ok {
			return base[1] + rest
		}
	}
	return name
}
