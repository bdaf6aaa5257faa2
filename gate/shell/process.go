package shell

import (
	"maps"
	"slices"

	"agy-auto/gate/effect"
	"agy-auto/gate/programs"
)

// A process is what one program sees of the shell and the files. It implements programs.Shell.
type process struct {
	view
	name string
	// input is standard input as the program finds it, since its output is worked out only later.
	input programs.Stream
	// changes are laid over the file system when it exits, so that mv finds its source.
	changes []func()
	ended   bool
}

func (c command) process(name string) *process {
	return &process{view: c.view(), name: name, input: c.unread()}
}

func (p *process) SkipsCode() bool { return p.in.SkipsCode }

func (p *process) exit() {
	for _, change := range p.changes {
		change()
	}
	p.changes, p.ended = nil, true
}

func (p *process) Dir() programs.Word { return p.st.dir.Word }

func (p *process) AtRoot() bool {
	return !p.st.dir.Unknown && slices.Contains(p.in.Untrusted, p.st.dir.Text)
}

func (p *process) Getenv(name string) (programs.Word, bool) {
	b := p.variables(p.st).get(name)
	if !b.exported || b.unset {
		return programs.Word{}, false
	}
	// Even a persistent shell still has the inherited value, since a line that would change it runs in the jail.
	if b.value.Unknown && b.inherited && p.st.bindings[name] == nil && !p.Conceals(effect.Effect{Kind: effect.ShowVariable, Name: name}) {
		text, _ := p.in.getenv(name)
		return programs.Word{Text: text}, true
	}
	return b.value.Word, true
}

func (p *process) Assigned(name string) bool {
	b := p.st.bindings[name]
	return b != nil && (!b.inherited || b.value.Unknown)
}

func (p *process) Stdin() programs.Stream { return p.input }

func (p *process) Piped() bool { return p.stdin != nil && p.stdin.file == nil }

// Contents is asked after the program has ended only to work out what it has printed.
func (p *process) Contents(w programs.Word) programs.Word {
	if fd, ok := descriptorNamed(p.locate(w, true)); ok && fd == 0 {
		return once(p.input)()
	}
	return p.open(w, p.ended)()
}

func (p *process) Conceals(e effect.Effect) bool { return p.in.conceals(e) }

func (p *process) Emit(e effect.Effect) {
	if e.Kind == effect.Write && e.Path != "" && e.Path == p.st.missed {
		p.unsure("a write to a file that is only made if it is missing") // as in `[ -f .env ] || cp .env.example .env`
		return
	}
	if e.Program = p.name; e.Kind == effect.Run && !p.st.dir.Unknown {
		e.Dir = p.st.dir.Text
	}
	p.emit(e)
}

func (p *process) Exec(cmd programs.Command) programs.Stream {
	return p.start(cmd, func(child command) {
		argv := make([]value, len(cmd.Argv))
		for i, w := range cmd.Argv {
			argv[i] = value{Word: w, splits: w.Unknown && !w.Single}
		}
		child.invoke(argv)
		child.program(argv)
	})
}

func (p *process) Script(text programs.Word, dir *programs.Word) {
	p.unsure("code that " + p.name + " hands to a shell")
	p.start(programs.Command{Dir: dir, Stdin: p.input}, func(child command) {
		child.scripted = true
		inNewShell(child, posix, []value{known("sh")}, func(c command) { evaluate(c, value{Word: text}, "sh -c") })
	})
}

// start follows something that the program starts, and returns its output.
func (p *process) start(cmd programs.Command, body func(child command)) programs.Stream {
	st := p.st
	if cmd.Dir != nil {
		dir := value{Word: p.locate(*cmd.Dir, true)}
		st = enter(st, dir, dir)
	}
	for _, name := range slices.Sorted(maps.Keys(cmd.Env)) {
		st = p.variables(p.variables(st).set(name, value{Word: cmd.Env[name]})).export(name)
	}
	// Input that is not known to be a pipe must not be taken for one.
	stdin := &input{text: once(cmd.Stdin), file: &programs.Word{Text: "standard input", Unknown: true}}
	if cmd.Stdin != nil && p.stdin != nil {
		stdin.file = p.stdin.file
	}
	return p.capture(func(f frame) {
		f.doubtOutput() // A wrapper may refuse to start it, or stop it.
		if f.stdin = stdin; f.descend("what " + p.name + " starts") {
			body(command{f, st})
		}
	})
}
