package shell

import (
	"mvdan.cc/sh/v3/syntax"

	"agy-auto/gate/effect"
	"agy-auto/gate/programs"
)

// A line holds what all paths through a command line share. A path is one way through its branches; see state.
type line struct {
	in     Input
	files  files
	report report
	budget budget

	// commands counts the simple commands so far.
	commands int
	// jumps counts the places where the current shell may pass over the rest of its code without having failed.
	jumps int
	// mayExit is set by exit, set -e and set -u.
	mayExit bool
	// concurrent is set once the line runs two things at a time, and detached once one of them is in the background.
	concurrent, detached bool
	// usedForgotten is set while the statement at hand depends on a forgotten value.
	usedForgotten bool
	// lastArgument is $_.
	lastArgument value
	// substitutions holds what each <(...) prints.
	substitutions []programs.Stream
	// functions holds each function that any path or shell has defined, by name.
	functions map[string]*binding
	// exportsFunctions is set once a child shell may have one of them.
	exportsFunctions bool
	// deferred reads the code of each trap, once the rest has been read.
	deferred []func()
}

// A frame describes the code being read. It is passed by value, so nested code changes a copy.
type frame struct {
	*line
	dialect dialect
	// stdin and stdout are nil for the caller's terminal.
	stdin  *input
	stdout *output
	// site is the innermost simple command, and function the body of the innermost function.
	site     *syntax.CallExpr
	function *syntax.Stmt
	// depth counts the functions, scripts and wrappers around the code.
	depth int
	// scripted and conditional become the effect.Effect fields of those names.
	scripted, conditional bool
	// branching code runs on some paths only.
	branching bool
	// parallel code runs beside other parts of the line.
	parallel bool
	// substituting code is inside $(...).
	substituting bool
}

func (f frame) emit(e effect.Effect) {
	// `dirs=(a b); rm -r "${dirs[@]}"` is ordinary work. It is the analysis that has lost track, so the jail decides.
	unresolved := e.Kind == effect.Eval || e.Kind == effect.Delete && e.Path == ""
	e.Scripted = e.Scripted || f.scripted || f.usedForgotten && unresolved
	e.Conditional, e.Loaded = f.conditional, e.Loaded && !f.scripted
	f.report.add(e)
}

// unsure marks the line as unknown code: it may do more than its other effects say.
// Inside a script that is needless, since running the script has marked it.
func (f frame) unsure(why string) {
	if !f.scripted {
		f.emit(effect.Effect{Kind: effect.Run, Detail: brief(why)})
	}
}

// unreadable records shell code in the line itself that could not be read.
func (f frame) unreadable(what string) {
	if !f.scripted {
		f.emit(effect.Effect{Kind: effect.Eval, Detail: brief(what)})
	}
}

// use notes that the code depends on v.
func (f frame) use(v value) {
	if v.forgotten && !f.scripted {
		f.usedForgotten = true
	}
}

// refuse stops at a limit. In a script that is no error, since the script is jailed whatever it holds.
func (f frame) refuse(err error) {
	if !f.scripted && f.report.err == nil {
		f.report.err = err
	}
}

// spend counts work, and reports whether the code at hand may still be read.
func (f frame) spend(steps int) bool {
	if f.budget.steps += steps; f.budget.steps > maxWork {
		f.refuse(errTooComplex)
	}
	return f.report.err == nil && (!f.scripted || f.budget.steps <= maxNestedSteps)
}

// descend makes f the frame of code that it calls, and reports whether the budget allows reading that.
func (f *frame) descend(what string) bool {
	if f.depth >= maxCalls || f.depth > 0 && f.budget.steps > maxNestedSteps || f.budget.text > maxText {
		f.unreadable(what + ", which is past the limits of the analysis")
		f.print(nil)
		return false
	}
	f.depth++
	return true
}
