// Package shell works out what a command line would do, without running it. It knows no policy.
//
// It follows a subset of the shell exactly: words, quoting, globs, cd, redirections, plain variables,
// if and for, substitutions and sh -c. A value that cannot be told in advance is unknown, never empty.
// Anything else adds an effect.Run, which leaves the line to the jail, and is then read only roughly,
// so that plain harm is still denied early and with a reason.
package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"agy-auto/gate/effect"
	"agy-auto/gate/vfs"
)

// Input is a command line and the world that it starts in.
type Input struct {
	Command string
	// Dir is the absolute working directory.
	Dir string
	// Env is the inherited environment, as NAME=value.
	Env []string
	// Zsh says that zsh will read the line, rather than bash.
	Zsh bool
	// Persistent says that the shell has run other lines before, so that
	// inherited variables other than HOME and PATH are unknown.
	Persistent bool
	// Untrusted lists the resolved directories that the agent can write. A
	// program that resolves into one is unknown code.
	Untrusted []string
	// Readonly names further programs that only read their operands.
	Readonly []string
	// View is where the line finds its files.
	View vfs.View
	// Conceal keeps secrets out of the analysis. It is asked about a Read before
	// a file is looked into, and about a ShowVariable before an inherited value
	// is used; what it conceals is unknown. Nil conceals nothing.
	Conceal func(effect.Effect) bool
}

// Analysis is what a command line would do.
type Analysis struct {
	// Effects holds each effect once, in the order found.
	Effects []effect.Effect
	// Normalised is the line in a canonical layout, for binding approvals.
	Normalised string
	// Scripts lists the existing files that the line runs or sources, or takes
	// commands or arguments from.
	Scripts []string
	Form    Form
}

// Analyse returns the effects of a command line. It fails on a syntax error
// and on input past a limit.
func Analyse(in Input) (Analysis, error) {
	a := &analyser{in: in, fs: vfs.New(in.View), globBudget: maxGlobEntries, lastArgument: unknown("$_")}
	if in.Zsh {
		a.dialect = zsh
	}
	file, err := a.parse(in.Command)
	if err != nil {
		return Analysis{}, err
	}
	start := a.initialState()
	end := a.list(file.Stmts, states{start})
	a.runTraps(start, end)
	a.checkLineEnds(in.Command, start)
	if in.Persistent {
		a.checkLeftovers(end.all())
	}
	if a.fs.Guessed() || a.concurrent && slices.ContainsFunc(slices.Concat(a.scripts, a.entered), a.fs.Noted) {
		a.unsure("a file or link that the same line changes")
	}
	if a.err != nil {
		return Analysis{}, a.err
	}
	a.readAsUnset(file)
	return Analysis{Effects: a.effects, Normalised: normalise(in.Command, file), Scripts: a.scripts, Form: formOf(file)}, nil
}

// readAsUnset reads the line again with the variables that are missing from the
// environment left empty, as they most likely are. That finds the harm in
// `$EMPTY rm -rf .`. What it finds is Scripted, since it is a guess about a confined line.
func (a *analyser) readAsUnset(file *syntax.File) {
	unresolved := func(e effect.Effect) bool { return e.Kind == effect.Run || e.Kind.OnPath() && e.Path == "" }
	denied := func(e effect.Effect) bool {
		return !e.Scripted && (e.Kind == effect.Eval || e.Kind == effect.Delete && e.Path == "")
	}
	if len(a.missing) == 0 || !slices.ContainsFunc(a.effects, unresolved) || slices.ContainsFunc(a.effects, denied) {
		return
	}
	a.fs, a.replaced, a.scripted = vfs.New(a.in.View), nil, true
	st := a.initialState()
	for _, name := range a.missing {
		st = st.bind(name, &binding{name: name})
	}
	a.list(file.Stmts, states{st})
}

// plainCharacters make a line that has only one layout, which spares most lines the printer.
const plainCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 ./_=-"

// normalise evens out the spacing of a line. The printer is not trusted with
// text that the parser reads loosely, since two meanings must never share a form.
func normalise(command string, file *syntax.File) string {
	if strings.Trim(command, plainCharacters) == "" && !strings.Contains(" "+command+" ", "  ") {
		return command
	}
	var out strings.Builder
	if len(command) > maxSubject || strings.ContainsAny(command, "\r`") || strings.Contains(command, "<<") ||
		strings.Contains(command, "\\\n") ||
		syntax.NewPrinter().Print(&out, file) != nil {
		return command
	}
	return strings.TrimSuffix(out.String(), "\n")
}
