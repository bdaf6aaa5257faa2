package shell

import (
	"slices"
	"sync"

	"agy-auto/gate/effect"
	"agy-auto/gate/programs"
	"agy-auto/gate/vfs"
	"agy-auto/internal/fspath"
)

// A pathSet is a set of resolved paths. Once it is full, it holds every path.
type pathSet []string

const maxPathSet = 256

func (s *pathSet) add(path string) {
	if len(*s) < maxPathSet && !slices.Contains(*s, path) {
		*s = append(*s, path)
	}
}

// covers reports whether path is in the set, or beneath one that is.
func (s pathSet) covers(path string) bool {
	return len(s) == maxPathSet || slices.ContainsFunc(s, func(dir string) bool { return fspath.Within(path, dir) })
}

// reaches reports whether dir is in the set, or holds one that is.
func (s pathSet) reaches(dir string) bool {
	return len(s) == maxPathSet || slices.ContainsFunc(s, func(path string) bool { return fspath.Within(path, dir) })
}

// history is what the line has done to files that the overlay cannot say.
type history struct {
	// wrote is set once anything may have changed its mode.
	wrote bool
	// writtenDirs may no longer be entered, and replaced trees may hold anything.
	writtenDirs, replaced pathSet
	// relied holds the files and directories that the analysis has looked into or entered.
	relied pathSet
}

// noteChange lays a write or a delete over the file system.
func (p *process) noteChange(e effect.Effect) {
	if e.Kind != effect.Write && e.Kind != effect.Delete || p.fs.Kind(e.Path) == vfs.Special {
		return
	}
	p.wrote = true
	if (p.parallel || p.detached) && p.relied.reaches(e.Path) {
		p.unsure("a change to a file while another command uses it")
	}
	if e.Kind == effect.Write && e.Extent == effect.Tree {
		p.replacing = append(p.replacing, e.Path)
	}
	switch kind := p.fs.Kind(e.Path); {
	case e.Kind == effect.Delete && e.Extent != effect.Some:
		p.fs.Remove(e.Path)
	case kind == vfs.Dir:
		p.writtenDirs.add(e.Path)
	case kind != vfs.Link && p.name != "chmod": // which leaves a script as it was
		p.fs.Write(e.Path, nil)
	}
}

// checkSettled is called on each path that is used. It must still be what the analysis takes it for.
func (a *analyser) checkSettled(st *state, path string) {
	if a.replaced.covers(path) {
		a.unsure("a path that an earlier command may have replaced with a link")
	}
	if !st.dir.Unknown && a.fs.Displaced(st.dir.Text) {
		a.unsure("a working directory that the line moves or removes")
	}
}

// checkNewLink is called when links may appear. Code that was followed earlier
// may run later and use them, and where they land hangs on earlier commands.
func (p *process) checkNewLink() {
	if p.parallel || p.detached || p.atStart.Reshaped() {
		p.unsure("a link or directory that is moved while the line changes others")
	}
}

// Replaced notes that anything beneath dir may now be something else, a link included.
func (p *process) Replaced(dir programs.Word) {
	at, ok := p.Resolve(dir, true)
	if !ok || p.detached {
		p.unsure("files that " + p.name + " replaces")
	}
	p.replacing = append(p.replacing, at)
}

func (p *process) Symlinked(link, target programs.Word) {
	at, ok := p.Resolve(link, false)
	if !ok || target.Unknown {
		p.unsure("a link that cannot be resolved")
		return
	}
	if target.Text != "" {
		p.fs.Symlink(at, target.Text)
		p.checkNewLink()
	}
}

func (p *process) Copied(from, to programs.Word) {
	source, sourceKnown := p.Resolve(from, false)
	at, ok := p.Resolve(to, false)
	if !ok || !sourceKnown {
		p.unsure("a copy that cannot be resolved")
		return
	}
	links := p.fs.Relinked()
	// The source is taken as the program found it, since mv also deletes it.
	if p.atStart.Copy(source, at); p.fs.Relinked() != links {
		p.checkNewLink()
	}
}

func (p *process) Wrote(w programs.Word, contents programs.Stream) {
	at, ok := p.Resolve(w, true)
	if !ok || p.fs.Kind(at) > vfs.File {
		return
	}
	p.fs.Write(at, sync.OnceValue(func() vfs.Text {
		v := drain(contents)
		return vfs.Text{Value: v.Guess(), Known: !v.Unknown, Decoded: v.Decoded}
	}))
}

func (p *process) MadeDir(w programs.Word) {
	if at, ok := p.Resolve(w, true); ok {
		p.fs.Mkdir(at)
	}
}
