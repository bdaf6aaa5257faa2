package shell

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"agy-auto/gate/effect"
	"agy-auto/gate/programs"
	"agy-auto/gate/vfs"
	"agy-auto/internal/fspath"
)

// A process is what one program sees of the shell and the files. It implements programs.Shell.
type process struct {
	*analyser
	st   *state
	name string
	// stdin is a copy, since the program's output is worked out only later, when its redirections have been undone.
	stdin programs.Stream
	piped bool
	// changes are laid over the file system when it exits.
	changes []func()
	// ended is set once it has exited.
	ended bool
}

func (a *analyser) process(st *state, name string) *process {
	return &process{analyser: a, st: st, name: name, stdin: a.unread(), piped: a.stdin != nil && a.stdin.file == nil}
}

func (p *process) Dir() programs.Word { return p.st.dir.Word }

func (p *process) AtRoot() bool {
	return !p.st.dir.Unknown && slices.Contains(p.in.Untrusted, p.st.dir.Text)
}

func (p *process) Getenv(name string) (programs.Word, bool) {
	b := p.variable(p.st, name)
	if !b.exported || len(b.values) == 0 {
		return programs.Word{}, false
	}
	// Even a persistent shell still has the inherited value, since a line that would change it runs in the jail.
	if text, ok := p.environ(name); ok && b.inherited && p.st.binding(name) == nil &&
		!p.conceals(effect.Effect{Kind: effect.ShowVariable, Name: name}) {
		return programs.Word{Text: text}, true
	}
	return b.scalar().Word, true
}

func (p *process) Stdin() programs.Stream { return p.stdin }

func (p *process) Piped() bool { return p.piped }

// Assigned reports whether the line itself has set a variable.
func (p *process) Assigned(name string) bool {
	b := p.st.binding(name)
	return b != nil && (!b.inherited || b.scalar().Unknown)
}

func (p *process) Emit(e effect.Effect) {
	e.Program = p.name
	p.emitOn(p.st, e)
}

// locate resolves a path. If it cannot, the result still says where the path must lie.
func (p *process) locate(w programs.Word, follow bool) programs.Word {
	dir := p.st.dir
	if w.Unknown {
		return w
	}
	lost := programs.Word{Text: w.Text, Unknown: true}
	if dir.Unknown && !path.IsAbs(w.Text) {
		if !climbs(w.Text) {
			lost.Beneath, lost.Scratch = dir.Beneath, dir.Scratch
		}
		return lost
	}
	resolved, err := p.fs.Resolve(dir.Text, w.Text, follow)
	if err != nil {
		return lost
	}
	return programs.Word{Text: resolved}
}

func (p *process) Resolve(w programs.Word, follow bool) (string, bool) {
	if at := p.locate(w, follow); !at.Unknown && w.Text != "" {
		return at.Text, true
	}
	return "", false
}

func (p *process) Touch(w programs.Word, how programs.Access) {
	// The kernel refuses an empty path.
	if !p.spend(4) || !w.Unknown && w.Text == "" {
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
	switch {
	case at.Scratch:
		p.unsure("a temporary file")
		return
	case at.Beneath != "":
		e.Path, e.Extent = at.Beneath, effect.Some
	case at.Unknown:
		e.Detail = brief(p.name + " " + at.Text)
		if !w.Unknown && !p.st.dir.Unknown {
			if _, err := p.fs.Resolve(p.st.dir.Text, w.Text, !how.NoFollow); errors.Is(err, fspath.ErrLinkLoop) &&
				how.Kind != effect.List {
				p.refuse(fmt.Errorf("%s: %w", brief(w.Text), err))
			}
		}
	case how.Kind == effect.List && p.matchedLinkOut(w, at):
		p.unsure("listing the link " + w.Text)
		return
	default:
		spelled := path.Clean(spelledFrom(p.st.dir, w.Text))
		e.Path, e.Aliased = at.Text, spelled != at.Text && !w.Unknown && !p.untrusted(spelled)
		e.Indirect = spelled != at.Text || slices.Contains(strings.Split(w.Text, "/"), "..")
		if named := p.locate(w, false); named.Text != at.Text && p.fs.Kind(named.Text) == vfs.Link {
			e.Link = named.Text
		}
	}
	p.Emit(e)
	if e.Path != "" {
		p.checkSettled(path.Clean(spelledFrom(p.st.dir, w.Text)))
		p.checkSettled(e.Path)
		p.noteChange(e)
	}
}

// matchedLinkOut reports whether w is a link out of bounds that a pattern happened
// to match, as in `ls *`. The jail shows nothing there, and lists the rest.
func (p *process) matchedLinkOut(w, at programs.Word) bool {
	if p.untrusted(at.Text) {
		return false
	}
	link := p.locate(programs.Word{Text: strings.TrimSuffix(w.Text, "/")}, false)
	return p.untrusted(link.Text) && slices.Contains(p.matched, w.Text)
}

func (p *process) Stat(w programs.Word) (exists, isDir bool) {
	resolved, ok := p.Resolve(w, true)
	if !ok {
		return false, false
	}
	kind := p.fs.Kind(resolved)
	return kind != vfs.Absent, kind == vfs.Dir
}

func (p *process) Conceals(e effect.Effect) bool { return p.conceals(e) }

func (p *process) Contents(w programs.Word) programs.Word { return p.reader(w)() }

// reader returns what a file holds now, to be read when it is needed.
func (p *process) reader(w programs.Word) programs.Stream {
	at := p.locate(w, true)
	switch fd, ok := descriptorNamed(at); {
	case ok && fd == 0:
		return once(p.stdin)
	case ok && fd >= firstSubstitution && fd < firstSubstitution+len(p.substitutions):
		return p.substitutions[fd-firstSubstitution]
	case at.Text == "/dev/null":
		return constant(known(""))
	}
	return p.read(p.fs, at)
}

func (p *process) read(fs *vfs.FS, at programs.Word) programs.Stream {
	contents := unknown("the contents of " + brief(at.Text))
	if at.Unknown {
		return constant(contents)
	}
	read := fs.Contents(at.Text, func(file string) bool {
		if fspath.Within(file, "/proc") || p.text > maxText || p.conceals(effect.Effect{Kind: effect.Read, Path: file}) {
			return false
		}
		if p.noteScript(file); p.ended { // The text has been printed, and is about to be used as code or arguments.
			if p.checkSettled(file); p.changedRights {
				p.unsure("a file that may no longer be readable")
			}
		}
		return true
	})
	return func() programs.Word {
		if text, ok := read(); ok && p.afford(len(text)) {
			return programs.Word{Text: text}
		}
		return contents.Word
	}
}

func (p *process) Exec(cmd programs.Command) programs.Stream {
	if len(cmd.Argv) == 0 {
		return nil
	}
	st := p.st
	if cmd.Dir != nil {
		st = p.startIn(st, *cmd.Dir)
	}
	for _, name := range slices.Sorted(maps.Keys(cmd.Env)) {
		st = p.export(p.set(st, name, value{Word: cmd.Env[name]}), name)
	}
	return p.child(cmd.Stdin, func() flow {
		argv := fromWords(cmd.Argv)
		p.invoke(st, argv)
		return p.program(st, argv)
	})
}

func (p *process) Script(text programs.Word, hidden bool) programs.Stream {
	return p.child(p.stdin, func() flow {
		if hidden {
			p.unsure("code that " + p.name + " hands to a shell")
			p.scripted = true
		}
		return p.newShell(p.st, posix, []value{known("sh")}, func(st *state) flow { return p.evaluateWord(value{Word: text}, st, "sh -c") })
	})
}

// child follows something that the program starts, and returns its output.
func (p *process) child(stdin programs.Stream, body func() flow) programs.Stream {
	return p.capture(func() {
		p.nested("what "+p.name+" starts", p.st, func() flow {
			p.doubtOutput() // A wrapper may refuse to start it, or stop it.
			// Input that is not known to be a pipe must not be taken for one.
			if outer := p.analyser.stdin; stdin == nil || outer == nil {
				p.analyser.stdin = &input{text: once(stdin), file: &programs.Word{Text: "standard input", Unknown: true}}
			} else {
				p.analyser.stdin = &input{text: once(stdin), file: outer.file}
			}
			return body()
		})
	})
}
