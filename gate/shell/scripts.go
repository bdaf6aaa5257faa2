package shell

import (
	"errors"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"agy-auto/gate/effect"
	"agy-auto/gate/programs"
	"agy-auto/gate/vfs"
)

// evaluate follows text as code in the current shell.
func (a *analyser) evaluate(code value, st *state, by string) flow {
	if code.Unknown {
		switch what := by + " " + code.Text; {
		case code.Sample != "":
			a.unsure(what)
			return a.evaluate(known(code.Sample), st.withUnknownStreams(), by).anyStatus()
		case code.Decoded:
			// Scripts often compute a little code, but only one that hides something decodes it.
			saved := a.scripted
			a.scripted = false
			a.unreadable(what)
			a.scripted = saved
		default:
			a.unreadable(what)
		}
		if code.Likely != "" {
			a.subshell(st, func(st *state) flow { return a.scriptText(st, known(code.Likely), by) })
		}
		return either(st.withUnknownStreams())
	}
	return a.nested(by, st, func() flow {
		file, err := a.parseOnce(code.Text)
		if _, limit := errors.AsType[limitError](err); limit {
			a.refuse(err)
		}
		if err != nil {
			// A shell runs the lines before the one that it cannot read.
			return a.evaluate(unknown("with a "+err.Error()), st, by)
		}
		a.checkLineEnds(code.Text, st)
		return a.list(file.Stmts, states{st})
	})
}

// parseOnce spares a loop or a fan of calls from parsing the same text again.
func (a *analyser) parseOnce(text string) (*syntax.File, error) {
	if file := a.code[text]; file != nil && a.dialect == bash {
		return file, nil
	}
	if a.text += 32 * len(text); a.text > maxText {
		return nil, errTooComplex
	}
	file, err := a.parse(text)
	if err == nil && a.dialect == bash {
		if a.code == nil {
			a.code = map[string]*syntax.File{}
		}
		a.code[text] = file
	}
	return file, err
}

// scriptFile follows a file of shell code in the current shell.
func (a *analyser) scriptFile(st *state, file value, by string) flow {
	p := a.process(st, by)
	at := p.locate(file.Word, true)
	if fd, ok := descriptorNamed(at); ok && !st.descriptor(fd).isFile {
		return a.evaluate(value{Word: p.Contents(at)}, st.print(fd, nil), by+" reading")
	}
	run := effect.Effect{Kind: effect.Run, Detail: brief(by + " " + file.Text)}
	if !at.Unknown {
		run.Path = at.Text
	}
	a.emitOn(st, run)
	if a.couldBeAnything(st, file) {
		a.unreadable(run.Detail)
	}
	text := a.readScript(p, at)
	if text.Unknown && !at.Unknown && a.fs.Kind(at.Text) == vfs.File && a.fs.Noted(at.Text) && a.fs.Original().Kind(at.Text) == vfs.Absent {
		// Writing text to a file and running that is no different from piping it.
		a.unreadable(by + " " + file.Text + ", which the same line generates")
	}
	return a.scriptText(st, text, by)
}

func (a *analyser) readScript(p *process, at programs.Word) value {
	if !at.Unknown && a.fs.Original().Kind(at.Text) == vfs.File {
		a.noteScript(at.Text)
	}
	text := value{Word: p.Contents(at)}
	if text.Unknown && !at.Unknown && a.fs.Noted(at.Text) {
		// A script that the line edits is likely to do much of what it did.
		p.atStart = a.fs.Original()
		if original := p.Contents(at); !original.Unknown && text.Likely == "" {
			text = value{Word: original}
		}
	}
	text.Text = strings.ToValidUTF8(strings.TrimPrefix(text.Text, "\ufeff"), "?")
	return text
}

func (a *analyser) scriptText(st *state, text value, by string) flow {
	scripted, rereading := a.scripted, a.rereading
	a.scripted, a.rereading = true, false
	result := a.evaluate(text, st, by)
	a.scripted, a.rereading = scripted, rereading
	return result
}

// executable reads a file that is run by its path, if it is a script.
func (a *analyser) executable(st *state, file string, argv []value) {
	text := a.readScript(a.process(st, argv[0].Text), programs.Word{Text: file})
	if text.Unknown && text.Likely == "" || strings.Contains(text.Guess(), "\x00") {
		return
	}
	// The shell itself runs a file that names no interpreter.
	interpreter := []string{"sh"}
	if first, ok := strings.CutPrefix(text.Guess(), "#!"); ok {
		first, _, _ = strings.Cut(first, "\n")
		interpreter = strings.Fields(first)
	}
	var command []value
	for i, word := range interpreter {
		if i == 0 {
			word = path.Base(word)
		}
		command = append(command, known(word))
	}
	a.nested(argv[0].Text, st, func() flow {
		a.scripted, a.rereading = true, false
		script := known(file)
		if strings.Contains(argv[0].Text, "/") {
			script = argv[0]
		}
		return a.program(st, slices.Concat(command, []value{script}, argv[1:]))
	})
}

func (a *analyser) source(st *state, args []value) flow {
	if _, args = options(args); len(args) == 0 {
		return fails(st)
	}
	a.process(st, "source").Touch(args[0].Word, programs.Access{Kind: effect.Read})
	inner := st
	if len(args) > 1 {
		inner = st.withParams(append(st.params[:1:1], args[1:]...))
	}
	inner = inner.withSource(args[0])
	result := a.returnable(func() flow { return a.scriptFile(inner, args[0], "source") })
	a.sourced = true
	result = result.apply(func(end *state) *state {
		if len(args) > 1 {
			end = end.withParams(st.params)
		}
		return end.bind("BASH_SOURCE", st.binding("BASH_SOURCE"))
	})
	if len(result.all()) == 0 {
		// What follows is read even if the file seems to exit.
		return either(st)
	}
	return result.anyStatus()
}

// A trap is code that runs on a signal or at the end.
type trap struct {
	code     value
	scripted bool
}

// trap notes a handler, which is followed when the shell ends. It can also run
// at any point before, with other values, so it is unknown code too.
func (a *analyser) trap(st *state, args []value) flow {
	flags, args := options(args)
	if flags != "" || len(args) == 0 || args[0].is("-") || len(args) == 1 && !args[0].splits {
		return either(st.print(1, nil))
	}
	a.unsure("a trap")
	if len(st.traps) >= maxStates || slices.ContainsFunc(st.traps, func(t *trap) bool { return t.code == args[0] }) {
		return succeeds(st)
	}
	c := st.clone()
	c.traps = append(slices.Clip(st.traps), &trap{args[0], a.scripted})
	return succeeds(c)
}

// alias notes what a name may stand for. Whether it does depends on the shell and its options.
func (a *analyser) alias(st *state, args []value) flow {
	for _, as := range asAssignments(args) {
		switch name := as.name.Text + "="; {
		case as.name.Unknown || len(st.bindings) >= maxVariables:
			a.unreadable("an alias")
		case !as.bare:
			a.unsure("an alias")
			st = st.bind(name, &binding{name: name, values: as.values})
		}
	}
	return either(st.print(1, nil))
}

// expandAlias follows a command as its alias would have it.
func (a *analyser) expandAlias(st *state, alias *binding, argv []value) {
	a.subshell(st.bind(alias.name, nil).withParams(argv), func(st *state) flow {
		return a.evaluate(concat(alias.scalar(), known(` "$@"`)), st, "the alias "+argv[0].Text)
	})
}
