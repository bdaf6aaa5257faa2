package shell

import (
	"path"
	"slices"
	"strings"

	"agy-auto/gate/effect"
	"agy-auto/gate/programs"
)

// program follows a command that is found as execvp would find it.
func (a *analyser) program(st *state, argv []value) flow {
	if argv[0].Unknown {
		return a.unknownProgram(st, argv)
	}
	if argv[0].Text == "" {
		return fails(st)
	}
	a.steps += 4 // for the search of PATH
	name := path.Base(argv[0].Text)
	a.checkEnvironment(st, name)
	file, trusted := a.lookPath(st, argv[0].Text)
	if trusted {
		result, understood := a.named(st, name, argv)
		if !understood {
			a.emitOn(st, effect.Effect{Kind: effect.Run, Detail: brief(name)})
		}
		return result
	}
	a.emitOn(st, effect.Effect{Kind: effect.Run, Path: file, Detail: brief(argv[0].Text)})
	// Unknown code that goes by a known name is taken to do at least what that name does.
	a.named(st, name, argv)
	if file != "" {
		if target := path.Base(a.fs.Origin(file)); target != name {
			a.named(st, target, argv)
		}
		a.executable(st, file, argv)
	}
	a.print(nil)
	return either(st)
}

// unknownProgram follows a command whose name cannot be resolved.
func (a *analyser) unknownProgram(st *state, argv []value) flow {
	word := argv[0]
	a.emitOn(st, effect.Effect{Kind: effect.Run, Detail: brief(word.Text)})
	if name := literalBase(word); name != "" {
		// The end of "$dir/rm" still names the program.
		a.named(st, name, argv)
	} else if a.couldBeAnything(st, word) {
		a.unreadable("the command " + word.Text)
	}
	a.print(nil)
	return either(st)
}

// literalBase returns the last part of an unknown path, if that was typed out.
func literalBase(word value) string {
	if name := path.Base(word.Text); name != word.Text && !strings.ContainsAny(name, "$`)}") {
		return name
	}
	return ""
}

// couldBeAnything reports whether an unknown word is text that the line
// computes, rather than some path or a variable of the user's.
func (a *analyser) couldBeAnything(st *state, word value) bool {
	variable := strings.Trim(word.Text, "${}")
	return word.Unknown && word.Prefix+word.Beneath+literalBase(word) == "" && !word.Scratch &&
		(!isName(variable) || !a.variable(st, variable).inherited)
}

// named follows the program of a given name, if it is one that is understood.
func (a *analyser) named(st *state, name string, argv []value) (result flow, understood bool) {
	argv = append([]value{known(name)}, argv[1:]...)
	if dialect, ok := shellNamed(name); ok {
		return a.shellProgram(st, dialect, argv), true
	}
	if slices.Contains(utilities, name) {
		a.doubtOutput() // The program differs from the builtin in details.
		return a.subshell(st, func() flow { return a.utility(st, argv) }), true
	}
	if name == "which" && len(argv) == 2 {
		return a.which(st, argv[1:]), true
	}
	words := make([]programs.Word, len(argv))
	for i, v := range argv {
		words[i] = v.Word
		if words[i].Single = v.Unknown && !v.splits; v.splits && v.Prefix != "" {
			a.unsure("the unquoted " + v.Text + ", which may be several arguments")
		}
	}
	p := a.process(st, name)
	stdout, understood := programs.Analyse(p, words)
	if !understood && slices.Contains(a.in.Readonly, name) {
		programs.ReadsOperands(p, words)
		understood = true
	}
	p.exit()
	if a.print(stdout); a.stdin != nil {
		a.stdin.offered = true
	}
	p.ended = true
	return either(st), understood
}
