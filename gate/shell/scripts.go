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

// evaluateWord follows an argument as code. Where only parts of it are unknown, as in
// "make -j$(nproc)", those are read as words, and the jail covers whatever else they hold.
func (a *analyser) evaluateWord(code value, st *state, by string) flow {
	if code.Unknown && code.Sample != "" {
		a.unsure(by + " " + code.Text)
		code = known(code.Sample)
	}
	return a.evaluate(code, st, by)
}

// evaluate follows text as code in the current shell.
func (a *analyser) evaluate(code value, st *state, by string) flow {
	if code.Unknown {
		a.unreadable(by + " " + code.Text)
		a.print(nil)
		return either(st)
	}
	return a.nested(by, st, func() flow {
		var file *syntax.File
		err := error(errTooComplex)
		if a.afford(32 * len(code.Text)) {
			file, err = a.parse(code.Text)
		}
		if _, limit := errors.AsType[limitError](err); limit {
			a.refuse(err)
		}
		if err != nil { // A shell runs the lines before the one that it cannot read.
			return a.evaluate(unknown("with a "+err.Error()), st, by)
		}
		a.checkLineEnds(code.Text, st)
		return a.list(file.Stmts, states{st})
	})
}

// scriptFile follows a file of shell code in the current shell.
func (a *analyser) scriptFile(st *state, file value, by string) flow {
	p := a.process(st, by)
	at := p.locate(file.Word, true)
	if _, ok := descriptorNamed(at); ok && (a.stdin == nil || a.stdin.file == nil) {
		return a.evaluate(value{Word: p.Contents(at)}, st, by+" reading")
	}
	run := effect.Effect{Kind: effect.Run, Detail: brief(by + " " + file.Text)}
	if !at.Unknown {
		run.Path = at.Text
	}
	a.emitOn(st, run)
	text := p.script(at)
	generated := text.Unknown && !at.Unknown && a.fs.Kind(at.Text) == vfs.File && a.fs.Noted(at.Text) && a.fs.OnDisk(at.Text) == vfs.Absent
	if generated { // Writing text to a file and running that is no different from piping it.
		a.unreadable(run.Detail + ", which the same line generates")
	} else if a.couldBeAnything(st, file) {
		a.unreadable(run.Detail)
	}
	return a.scriptText(st.bind("BASH_SOURCE", &binding{name: "BASH_SOURCE", values: []value{file}}), text, by)
}

// script returns the text of a script file. One that the line edits is likely to do much of what it did.
func (p *process) script(at programs.Word) value {
	text := p.Contents(at)
	if !at.Unknown && p.fs.OnDisk(at.Text) == vfs.File {
		if p.noteScript(at.Text); text.Unknown && p.fs.Noted(at.Text) {
			text = p.read(vfs.New(p.in.View), at)()
		}
	}
	text.Text = strings.ToValidUTF8(strings.TrimPrefix(text.Text, "\ufeff"), "?")
	return value{Word: text}
}

// scriptText follows code whose effects are guesses.
func (a *analyser) scriptText(st *state, text value, by string) flow {
	scripted := a.scripted
	a.scripted = true
	defer func() { a.scripted = scripted }()
	return a.evaluate(text, st, by)
}

// executable reads a file that is run by its path, if it is a script.
func (a *analyser) executable(st *state, file string, argv []value) {
	text := a.process(st, argv[0].Text).script(programs.Word{Text: file})
	if text.Unknown || strings.Contains(text.Text, "\x00") {
		return
	}
	interpreter := []value{known("sh")} // The shell itself runs a file that names none.
	if first, ok := strings.CutPrefix(text.Text, "#!"); ok {
		first, _, _ = strings.Cut(first, "\n")
		interpreter = nil
		for word := range strings.FieldsSeq(first) {
			if interpreter == nil {
				word = path.Base(word)
			}
			interpreter = append(interpreter, known(word))
		}
	}
	a.nested(argv[0].Text, st, func() flow {
		a.scripted = true
		script := known(file)
		if strings.Contains(argv[0].Text, "/") {
			script = argv[0]
		}
		return a.program(st, slices.Concat(interpreter, []value{script}, argv[1:]))
	})
}

func (a *analyser) source(st *state, args []value) flow {
	if len(args) == 0 {
		return fails(st)
	}
	a.process(st, "source").Touch(args[0].Word, programs.Access{Kind: effect.Read})
	params := args[1:]
	if len(params) == 0 {
		params = st.params[1:]
	}
	ends := a.returnable(st, params, func(st *state) flow { return a.scriptFile(st, args[0], "source") }).all()
	if a.sourced = true; len(ends) == 0 {
		return either(st) // What follows is read even if the file seems to exit.
	}
	return either(ends...).apply(func(end *state) *state { return end.bind("BASH_SOURCE", st.binding("BASH_SOURCE")) })
}
