package shell

import (
	"slices"

	"agy-auto/gate/effect"
	"agy-auto/gate/programs"
	"agy-auto/gate/vfs"
	"agy-auto/internal/fspath"
)

// This file notes what a program does to files. The changes take effect when it exits, so that mv finds its source.

func (p *process) onExit(change func()) { p.changes = append(p.changes, change) }

func (p *process) exit() {
	for _, change := range p.changes {
		change()
	}
	p.changes = nil
}

// noteChange lays a write or a delete over the file system.
func (p *process) noteChange(e effect.Effect) {
	kind := p.fs.Kind(e.Path)
	switch {
	case !e.Kind.Changes() || kind == vfs.Special:
	case e.Kind == effect.Delete && e.Extent != effect.Some:
		p.onExit(func() { p.fs.Remove(e.Path) })
	case p.name == "chmod" || p.name == "chown": // which leave a script as it was
		p.changedRights = true
	case e.Kind == effect.Write && kind <= vfs.File && !e.Folder:
		p.onExit(func() { p.fs.Write(e.Path, nil) })
	}
	if e.Kind == effect.Write && !e.Folder && kind != vfs.Dir && p.fs.OnDisk(e.Path) == vfs.Dir {
		p.unsure("a destination that is still a directory if its removal fails")
	}
	if e.Kind == effect.Write && e.Extent == effect.Tree {
		p.replace(e.Path)
	}
}

// replace notes that any path beneath dir may now lead somewhere else.
func (p *process) replace(dir string) {
	const most = 256
	p.onExit(func() {
		if p.replaced = append(p.replaced, dir); len(p.replaced) > most {
			p.replaced = []string{"/"}
		}
	})
	if p.detached {
		p.unsure("files that " + p.name + " replaces while other commands run")
	}
}

// checkSettled marks the line as unknown code if an earlier command may have changed where a path leads.
func (a *analyser) checkSettled(path string) {
	if slices.ContainsFunc(a.replaced, func(dir string) bool { return fspath.Within(path, dir) }) {
		a.unsure("a path that an earlier command may have replaced with a link")
	}
}

// Replaced notes that anything beneath dir may now be something else, a link included.
func (p *process) Replaced(dir programs.Word) {
	at, ok := p.Resolve(dir, true)
	if !ok {
		at = "/"
	}
	p.replace(at)
}

// relink notes a link or a directory in a new place. It may alter where any path leads, the working directory's included.
func (p *process) relink() {
	if p.replace("/"); p.parallel {
		p.unsure("a link or directory that is moved while other commands run")
	}
}

func (p *process) Symlinked(link, target programs.Word) {
	p.relink()
	if at, ok := p.Resolve(link, false); ok && !target.Unknown && target.Text != "" {
		p.onExit(func() { p.fs.Symlink(at, target.Text) })
	}
}

func (p *process) Copied(from, to programs.Word) {
	source, sourceKnown := p.Resolve(from, false)
	at, ok := p.Resolve(to, false)
	if !ok || !sourceKnown {
		p.unsure("a copy that cannot be resolved")
		return
	}
	if kind := p.fs.Kind(source); kind == vfs.Link || kind == vfs.Dir {
		p.relink()
	}
	p.onExit(p.fs.Copy(source, at))
}

func (p *process) Wrote(w programs.Word, contents programs.Stream) {
	if at, ok := p.Resolve(w, true); ok && p.fs.Kind(at) <= vfs.File {
		contents = once(contents)
		p.onExit(func() {
			p.fs.Write(at, func() (string, bool) { text := contents(); return text.Text, !text.Unknown })
		})
	}
}

func (p *process) MadeDir(w programs.Word) {
	if at, ok := p.Resolve(w, true); ok {
		p.onExit(func() { p.fs.Mkdir(at) })
	}
}
