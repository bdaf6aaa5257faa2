package shell

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"agy-auto/gate/effect"
	"agy-auto/gate/programs"
	"agy-auto/gate/vfs"
	"agy-auto/internal/fspath"
)

func (p *process) Touch(w programs.Word, how programs.Access) {
	if !p.spend(4) || !w.Unknown && w.Text == "" { // The kernel refuses an empty path.
		return
	}
	at := p.locate(w, !how.NoFollow)
	if fd, ok := descriptorNamed(at); ok && how.Kind != effect.Delete {
		// The path opens the descriptor's file anew, with whatever access is asked for.
		if fd > 2 || (fd == 0) == (how.Kind == effect.Write) {
			p.unsure("the descriptor " + w.Text)
		}
		if how.Kind == effect.Write {
			p.print(nil)
		}
		return
	}
	if dir, _ := path.Split(at.Prefix); how.Kind == effect.Delete && how.Extent == effect.Exact && dir != "" && at.Beneath == "" {
		// As in rm "build/$name". Whatever the name is, this loses no tree, and the jail keeps it in the project.
		at.Beneath, _ = p.Resolve(programs.Word{Text: dir}, true)
		p.unsure("deleting " + at.Text)
	}
	e := effect.Effect{Kind: how.Kind, Extent: how.Extent, FollowsLinks: how.FollowsLinks, Folder: how.Folder, Detail: p.name}
	spelled := path.Clean(fspath.Under(p.st.dir.Text, w.Text))
	switch {
	case at.Scratch:
		p.unsure("a temporary file")
		return
	case at.Beneath != "":
		e.Path, e.Extent = at.Beneath, effect.Some
	case at.Unknown:
		if e.Detail = brief(p.name + " " + at.Text); !w.Unknown && !p.st.dir.Unknown && how.Kind != effect.List {
			if _, err := p.files.Resolve(p.st.dir.Text, w.Text, !how.NoFollow); errors.Is(err, fspath.ErrLinkLoop) {
				p.refuse(fmt.Errorf("%s: %w", brief(w.Text), err))
			}
		}
		p.Emit(e)
		return
	case how.Kind == effect.List && !p.untrusted(at.Text) && p.matchedInProject(w):
		p.unsure("listing the link " + w.Text) // As in `ls *`. The jail shows nothing there, and lists the rest.
		return
	default:
		e.Path, e.Aliased = at.Text, spelled != at.Text && !p.untrusted(spelled)
		e.Indirect = spelled != at.Text || climbs(w.Text) && slices.Contains(strings.Split(w.Text, "/"), "..")
		if named := p.locate(w, false); named.Text != at.Text && p.files.Kind(named.Text) == vfs.Link {
			e.Link = named.Text
		}
	}
	p.Emit(e)
	p.checkSettled(spelled)
	p.checkSettled(e.Path)
	if how.Rights {
		p.files.changedRights = true
	} else if e.Kind.Changes() {
		p.noteChange(e)
	}
}

// matchedInProject reports whether a pattern happened to match w, among the agent's own files.
func (v view) matchedInProject(w programs.Word) bool {
	entry := v.locate(programs.Word{Text: strings.TrimSuffix(w.Text, "/")}, false)
	return v.untrusted(entry.Text) && slices.Contains(v.files.matched, w.Text)
}

func (p *process) onExit(change func()) { p.changes = append(p.changes, change) }

// noteChange lays a write or a delete over the file system.
func (p *process) noteChange(e effect.Effect) {
	file, kind := e.Path, p.files.Kind(e.Path)
	switch {
	case kind == vfs.Special:
	case e.Kind == effect.Delete:
		if e.Extent != effect.Some {
			p.onExit(func() { p.files.Remove(file) })
		}
		return
	case e.Folder || e.Extent != effect.Exact:
		p.onExit(func() { p.files.Mkdir(file) })
	case kind != vfs.Dir:
		p.onExit(func() { p.files.Write(file, nil) })
	}
	if !e.Folder && kind != vfs.Dir && p.files.OnDisk(file) == vfs.Dir {
		p.unsure("a destination that is still a directory if its removal fails")
	}
	if e.Extent == effect.Tree {
		p.Replaced(programs.Word{Text: file})
	}
}

func (p *process) Replaced(dir programs.Word) {
	const most = 256
	at, ok := p.Resolve(dir, true)
	p.onExit(func() {
		if p.files.replaced = append(p.files.replaced, at); !ok || len(p.files.replaced) > most {
			p.files.replaced = []string{"/"}
		}
	})
	if p.detached {
		p.unsure("files that " + p.name + " replaces while other commands run")
	}
}

// Symlinked replaces the root, since a new link may alter where any path leads, the working directory's included.
func (p *process) Symlinked(link, target programs.Word) {
	if p.Replaced(programs.Word{Text: "/"}); p.parallel {
		p.unsure("a link or directory that is moved while other commands run")
	}
	if at, ok := p.Resolve(link, false); ok && !target.Unknown && target.Text != "" {
		p.onExit(func() { p.files.Symlink(at, target.Text) })
	}
}

// Copied takes a directory for a link to an unknown place, since it may hold such links.
func (p *process) Copied(from, to programs.Word) {
	if source, ok := p.Resolve(from, false); ok && (p.files.Kind(source) == vfs.Link || p.files.Kind(source) == vfs.Dir) {
		p.Symlinked(to, programs.Word{Text: p.files.Target(source)})
	}
}

func (p *process) Wrote(w programs.Word, contents programs.Stream) {
	if at, ok := p.Resolve(w, true); ok && p.files.Kind(at) <= vfs.File {
		contents = once(contents)
		p.onExit(func() {
			p.files.Write(at, func() (string, bool) { text := contents(); return text.Text, !text.Unknown })
		})
	}
}

func (p *process) MadeDir(w programs.Word) {
	if at, ok := p.Resolve(w, true); ok {
		p.onExit(func() { p.files.Mkdir(at) })
	}
}
