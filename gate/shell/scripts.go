package shell

import (
	"errors"
	"path"
	"slices"
	"strings"

	"agy-auto/gate/effect"
	"agy-auto/gate/programs"
	"agy-auto/gate/vfs"
)

// evaluate follows text as code in the current shell. Where only parts of it are unknown, as in
// "make -j$(nproc)", those are read as words, and the jail covers whatever else they hold.
func evaluate(c command, code value, by string) flow {
	if c.in.SkipsCode {
		c.unsure(by)
		return c.opaque()
	}
	if code.Unknown && code.Sample != "" {
		c.unsure(by + " " + code.Text)
		code = known(code.Sample)
	}
	if code.Unknown {
		c.unreadable(by + " " + code.Text)
		return c.opaque()
	}
	if !c.descend(by) {
		return either(c.st)
	}
	if !c.budget.afford(32 * len(code.Text)) { // for its syntax tree
		c.refuse(errTooComplex)
		return c.opaque()
	}
	file, err := c.parse(code.Text)
	if _, limit := errors.AsType[limitError](err); limit {
		c.refuse(err)
	}
	if err != nil { // A shell runs the lines before the one that it cannot read.
		c.unreadable(by + " with a " + err.Error())
		return c.opaque()
	}
	return walker{c.frame}.list(file.Stmts, states{c.st})
}

// readScript follows a file of shell code in the current shell.
func readScript(c command, file value, by string) flow {
	at := c.view().locate(file.Word, true)
	if _, ok := descriptorNamed(at); ok && (c.stdin == nil || c.stdin.file == nil) {
		return evaluate(c, value{Word: c.view().open(at, false)()}, by+" reading")
	}
	detail := by + " " + file.Text
	resolved, _ := c.view().Resolve(file.Word, true)
	c.runs(resolved, detail)
	text := scriptText(c.view(), at)
	if text.Unknown && !at.Unknown && c.files.Streamed(at.Text) && c.files.OnDisk(at.Text) == vfs.Absent {
		c.unreadable(detail + ", which the same line generates") // That is no different from piping it to a shell.
	} else if c.couldBeAnything(file) {
		c.unreadable(detail)
	}
	c.scripted, c.st = true, c.st.bind("BASH_SOURCE", &binding{name: "BASH_SOURCE", value: file})
	return evaluate(c, text, by)
}

// scriptText returns what a script holds. One that the line edits is likely to do much of what it did before.
func scriptText(v view, at programs.Word) value {
	text := v.open(at, false)()
	if !at.Unknown && v.files.OnDisk(at.Text) == vfs.File {
		if v.report.addScript(at.Text); text.Unknown && v.files.Noted(at.Text) {
			if old, ok := vfs.New(v.in.View).Contents(at.Text, func(file string) bool { return v.mayLookInto(file, false) })(); ok {
				text = programs.Word{Text: old}
			}
		}
	}
	text.Text, text.Sample = strings.ToValidUTF8(strings.TrimPrefix(text.Text, "\ufeff"), "?"), ""
	return value{Word: text}
}

// readExecutable reads a file that is run by its path, if it is a script.
func readExecutable(c command, file string, argv []value) {
	text := scriptText(c.view(), programs.Word{Text: file})
	if text.Unknown || strings.Contains(text.Text, "\x00") || !c.descend(argv[0].Text) {
		return
	}
	interpreter := []value{known("sh")} // The shell itself runs a file that names none.
	if first, ok := strings.CutPrefix(text.Text, "#!"); ok {
		first, _, _ = strings.Cut(first, "\n")
		interpreter = nil
		words := strings.Fields(first)
		if len(words) > 1 && path.Base(words[0]) == "env" && words[1][0] == '-' && containsAny(words[1], "S", "--s") {
			// env -S gets the rest of the line whole, and splits it in its own way.
			words = append(words[:1], strings.TrimSpace(strings.Replace(first, words[0], "", 1)))
		}
		for _, word := range words {
			if interpreter == nil {
				word = path.Base(word)
			}
			interpreter = append(interpreter, known(word))
		}
	}
	script := known(file)
	if strings.Contains(argv[0].Text, "/") {
		script = argv[0]
	}
	c.scripted = true
	c.program(slices.Concat(interpreter, []value{script}, argv[1:]))
}

func source(c command, args []value) flow {
	if len(args) == 0 {
		return fails(c.st)
	}
	c.process("source").Touch(args[0].Word, programs.Access{Kind: effect.Read})
	start := c.st
	if len(args) > 1 {
		c.st = start.withParams(args[1:]...)
	}
	ends := readScript(c, args[0], "source").all()
	if len(ends) == 0 {
		return either(start) // What follows is read even if the file seems to exit.
	}
	end := ends.merged().bind("BASH_SOURCE", start.bindings["BASH_SOURCE"])
	return either(end.with(func(st *state) { st.params, st.conditional = start.params, start.conditional }))
}
