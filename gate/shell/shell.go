// Package shell works out what a command line would do, without running it. It knows no policy.
//
// It follows a subset of the shell exactly: words, quoting, globs, cd, redirections, plain variables,
// if and for, substitutions and sh -c. A value that cannot be told in advance is unknown, never empty.
// Anything else adds an effect.Run, which leaves the line to the jail, and is skimmed: the commands in
// it are read once, and whatever it may change is forgotten.
//
// A walker follows control flow and hands each simple command to an expander, which makes its words,
// and then to a builtin or a process. All of them work in a frame, on an immutable state.
package shell

import (
	"path"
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
	// SkipsCode leaves unread the shell code that the line's commands are given. It is unknown code.
	SkipsCode bool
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
	f := frame{line: &line{in: in, files: files{FS: vfs.New(in.View)}, report: newReport(), lastArgument: unknown("$_")}}
	f.functions = map[string]*binding{}
	if in.Zsh {
		f.dialect = zsh
	}
	file, err := f.parse(in.Command)
	if err != nil {
		return Analysis{}, err
	}
	start := &state{dir: unknown("$PWD"), params: []value{unknown("$0")}}
	if dir, err := f.files.Resolve("/", in.Dir, true); err == nil && path.IsAbs(in.Dir) {
		start.dir = known(dir)
	}
	start.logical = start.dir
	end := walker{f}.list(file.Stmts, states{start})
	for len(f.deferred) > 0 { // A trap may set another.
		read := f.deferred[0]
		f.deferred = f.deferred[1:]
		read()
	}
	if f.report.err != nil {
		return Analysis{}, f.report.err
	}
	if in.Persistent {
		checkLeftovers(f, end.all())
	}
	if f.files.Guessed() || f.concurrent && slices.ContainsFunc(slices.Concat(f.report.scripts, f.files.entered), f.files.Noted) {
		f.unsure("a file or link that the same line changes")
	}
	return Analysis{Effects: f.report.effects, Normalised: normalise(in.Command, file), Scripts: f.report.scripts, Form: formOf(file)}, nil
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
	if len(command) > maxValue || containsAny(command, "\r", "`", "<<", "\\\n") || syntax.NewPrinter().Print(&out, file) != nil {
		return command
	}
	return strings.TrimSuffix(out.String(), "\n")
}
