package shell

import (
	"cmp"
	"path"
	"strings"

	"agy-auto/gate/effect"
	"agy-auto/gate/programs"
	"agy-auto/gate/vfs"
	"agy-auto/internal/fspath"
)

// files is the file system under the line's changes so far.
type files struct {
	*vfs.FS
	// replaced lists the trees that may now hold anything, links included.
	replaced []string
	// entered lists the directories that cd is taken to have entered without fail.
	entered []string
	// matched holds what the latest pattern matched.
	matched []string
	// changedRights is set by chmod and chown, after which a cd or a read may fail.
	changedRights bool
}

// A view finds files from a command's working directory.
type view command

func (c command) view() view { return view(c) }

// locate resolves a path. If it cannot, the result still says where the path must lie.
func (v view) locate(w programs.Word, follow bool) programs.Word {
	if w.Unknown {
		return w
	}
	dir, lost := v.st.dir, programs.Word{Text: w.Text, Unknown: true}
	if dir.Unknown && !path.IsAbs(w.Text) {
		if v.use(dir); !climbs(w.Text) {
			lost.Beneath, lost.Scratch = dir.Beneath, dir.Scratch
		}
		return lost
	}
	resolved, err := v.files.Resolve(dir.Text, w.Text, follow)
	if err != nil {
		return lost
	}
	return programs.Word{Text: resolved}
}

func (v view) Resolve(w programs.Word, follow bool) (string, bool) {
	if at := v.locate(w, follow); !at.Unknown && w.Text != "" {
		return at.Text, true
	}
	return "", false
}

func (v view) Stat(w programs.Word) (exists, isDir bool) {
	if !w.Unknown && v.files.Lacked(w.Text) { // git searches PATH for itself, as the shell has just done.
		return false, false
	}
	resolved, ok := v.Resolve(w, true)
	if !ok {
		return false, false
	}
	kind := v.files.Kind(resolved)
	return kind != vfs.Absent, kind == vfs.Dir
}

// open returns what a file holds now, to be read when it is needed. forShell says that the text will become code or arguments.
func (v view) open(w programs.Word, forShell bool) programs.Stream {
	at := v.locate(w, true)
	contents := unknown("the contents of " + brief(at.Text))
	switch fd, ok := descriptorNamed(at); {
	case ok && fd == 0:
		return once(v.unread())
	case ok && fd >= firstSubstitution && fd < firstSubstitution+len(v.substitutions):
		return v.substitutions[fd-firstSubstitution]
	case at.Unknown:
		return constant(contents)
	case at.Text == "/dev/null":
		return constant(known(""))
	}
	read := v.files.Contents(at.Text, func(file string) bool { return v.mayLookInto(file, forShell) })
	return func() programs.Word {
		if text, ok := read(); ok && v.budget.afford(len(text)) {
			return programs.Word{Text: text}
		}
		return contents.Word
	}
}

// mayLookInto is asked before a real file is opened. It binds approvals to those that are.
func (v view) mayLookInto(file string, forShell bool) bool {
	if fspath.Within(file, "/proc") || v.budget.text > maxText || v.in.conceals(effect.Effect{Kind: effect.Read, Path: file}) {
		return false
	}
	if v.report.addScript(file); forShell {
		if v.checkSettled(file); v.files.changedRights {
			v.unsure("a file that may no longer be readable")
		}
	}
	return true
}

// checkSettled marks the line as unknown code if an earlier command may have changed where a path leads.
func (v view) checkSettled(path string) {
	if fspath.WithinAny(path, v.files.replaced) {
		v.unsure("a path that an earlier command may have replaced with a link")
	}
}

func (v view) untrusted(file string) bool { return fspath.WithinAny(file, v.in.Untrusted) }

// systemPath has the directories that programs are installed in, whatever PATH says.
const systemPath = "/bin:/sbin:/usr/bin:/usr/sbin:/usr/local/bin:/opt/homebrew/bin"

// lookPath finds the file that a command name stands for. It is trusted when it
// is an installed program that the agent cannot have written. A name that is
// not found is trusted too, so that it gets the same verdict on every machine.
func (v view) lookPath(name string) (file string, trusted bool) {
	found := v.search(name)
	if found == "" {
		dirs := v.st.bindings["PATH"]
		return "", dirs == nil || !dirs.value.Unknown
	}
	entry, ok := v.Resolve(programs.Word{Text: found}, false)
	file, followed := v.Resolve(programs.Word{Text: found}, true)
	if !ok || !followed {
		return "", false
	}
	inherited, _ := v.in.getenv("PATH")
	installed := onPath(inherited, path.Dir(found)) || onPath(systemPath, path.Dir(found))
	return file, installed && !v.untrusted(entry) && !v.untrusted(file) && !v.files.Noted(file)
}

func onPath(list, dir string) bool {
	for entry := range strings.SplitSeq(list, ":") {
		if path.IsAbs(entry) && path.Clean(entry) == dir {
			return true
		}
	}
	return false
}

// search returns the path that would be executed for a name, or nothing.
func (v view) search(name string) string {
	if strings.Contains(name, "/") {
		return name
	}
	dirs := v.variables(v.st).get("PATH").value
	if dirs.Unknown {
		return ""
	}
	for dir := range strings.SplitSeq(dirs.Text, ":") {
		if candidate := cmp.Or(dir, ".") + "/" + name; v.mayExecute(candidate) {
			return candidate
		}
	}
	return ""
}

func (v view) mayExecute(name string) bool {
	if !path.IsAbs(name) && v.st.dir.Unknown {
		return true
	}
	if v.files.Lacks(fspath.Under(v.st.dir.Text, name)) { // Most candidates are missing, and one system call tells.
		return false
	}
	at, ok := v.Resolve(programs.Word{Text: name}, true)
	return !ok || v.files.Kind(at) == vfs.File && (v.untrusted(at) || v.files.Permits(at, vfs.Execute))
}
