package jail

import (
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"agy-auto/internal/procfs"
)

func sharedOutput(t *testing.T, s *Shared, sp Spec, script string) string {
	t.Helper()
	r, w, err := os.Pipe()
	must(t, err)
	defer r.Close()
	p, err := s.Start(sp, Command{Path: "/bin/bash", Args: []string{"bash", "-c", script}, Dir: "/", Streams: [3]*os.File{r, w, w}})
	must(t, err)
	defer p.Release()
	w.Close()
	out, err := io.ReadAll(r)
	must(t, err)
	return string(out)
}

func TestABegunJailShowsWhatAFreshOneDoes(t *testing.T) {
	eachBackend(t, func(t *testing.T, system Spec, dir string) {
		if system.Backend != Namespaces || system.Unscoped {
			return // Only mounts are made ahead.
		}
		for _, file := range []string{"tools/bin/cc", "tools/login", "project/main.c", "other/notes"} {
			write(t, dir+"/"+file, file+"\n")
		}
		shared, err := StartShared(Namespaces, t.TempDir(), nil)
		must(t, err)
		defer shared.Close()
		with := func(read ...string) Spec {
			return Spec{Backend: Namespaces, Read: slices.Concat(system.Read, read)}
		}
		look := "cd " + dir + " || exit; grep -rs . . | sort; find . -type d -writable | sort; ls -A / /dev /dev/shm"
		begin := func(base Spec) func() {
			shared.Prepare(base)
			return shared.Begin(base)
		}
		hiding, writing := with(dir+"/tools"), with(dir+"/tools/bin")
		hiding.Hidden, hiding.Write, writing.Write = []string{dir + "/tools/login"}, []string{dir + "/project"}, []string{dir + "/tools"}
		for _, whole := range []Spec{hiding, writing, with(dir + "/project"), with(dir+"/project", "/dev/shm"), with(dir+"/project", "/")} {
			want := sharedOutput(t, shared, whole, look)
			if !strings.Contains(want, ".c\n") && !strings.Contains(want, "cc\n") {
				t.Fatalf("a fresh jail shows no file:\n%s", want)
			}
			for _, base := range []Spec{{}, with(), with(dir + "/tools/bin"), with(dir+"/other", "/sys"), with("/")} {
				abandon := begin(base)
				if got := sharedOutput(t, shared, whole, look); got != want {
					t.Errorf("begun with %q, a jail of %+v shows\n%s\nwant\n%s", base.Read, whole, got, want)
				}
				abandon()
			}
		}

		// What the plan creates comes after Begin has looked for it.
		late := with(dir + "/late/bin")
		abandon := begin(late)
		time.Sleep(200 * time.Millisecond) // Nothing tells when the init has looked.
		write(t, dir+"/late/file", "")
		late.Write = []string{dir + "/late/file"}
		if got := sharedOutput(t, shared, late, "echo text >"+dir+"/late/file && cat "+dir+"/late/file"); got != "text\n" {
			t.Errorf("a write to a file that came after Begin gives %q", got)
		}
		abandon()

		// A command that was refused must not leave its mounts to the next.
		begin(hiding)()
		must(t, os.Rename(dir+"/tools", dir+"/old"))
		write(t, dir+"/tools/new", "new\n")
		if got := sharedOutput(t, shared, hiding, "ls "+dir+"/tools"); got != "new\n" {
			t.Errorf("after an abandoned start, the tools are %q", got)
		}
	})
}

func TestAnInitThatStartsAfreshKeepsNoWayToTheMachine(t *testing.T) {
	eachBackend(t, func(t *testing.T, system Spec, _ string) {
		if system.Backend != Namespaces || system.Unscoped {
			return // Only mounts are made ahead.
		}
		shared, err := StartShared(Namespaces, t.TempDir(), nil)
		must(t, err)
		defer shared.Close()
		shared.Prepare(system)
		defer shared.Begin(Spec{Read: []string{"/"}})()
		null, err := os.Open(os.DevNull)
		must(t, err)
		defer null.Close()
		p, err := shared.Start(system, Command{Path: "/bin/sleep", Args: []string{"sleep", "60"}, Dir: "/", Streams: [3]*os.File{null, null, null}})
		must(t, err)
		defer p.Release()
		for _, pid := range procfs.Descendants(os.Getpid()) {
			fds, _ := os.ReadDir(procfs.Path(pid, "fd")) // Only root can list an init's.
			for _, fd := range fds {
				open := procfs.Path(pid, "fd/"+fd.Name())
				dir, err := os.Stat(open)
				root, _ := os.Stat(procfs.Path(pid, "root"))
				if err == nil && dir.IsDir() && slices.Index(procfs.Args(pid), InitName) == 0 && !os.SameFile(dir, root) {
					target, _ := os.Readlink(open)
					t.Errorf("the init keeps %s open, as descriptor %s", target, fd.Name())
				}
			}
		}
	})
}
