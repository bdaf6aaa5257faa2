package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"agy-auto/gate/effect"
	"agy-auto/gate/programs"
	"agy-auto/gate/vfs"
)

// An analyser holds what is common to all paths through one line. A path is one way through its branches; see state.
type analyser struct {
	in      Input
	fs      *vfs.FS
	effects []effect.Effect
	seen    map[effectKey]int
	sites   map[callSite]bool
	scripts []string
	err     error

	setting

	steps, text, braceWords, globBudget int
	// commands counts the simple commands so far, and jumps the places where the current shell may exit, return or leave a loop.
	commands, jumps int
	// exited is the latest path on which a shell exited. mayExit is set by that, and by set -e and set -u.
	exited  *state
	mayExit bool
	// concurrent is set once the line runs two things at a time, and detached once one of them is in the background.
	concurrent, detached bool
	// sourced is set once a file may have set variables.
	sourced bool
	// changedRights is set by chmod and chown, after which a cd or a read may fail.
	dotGlob, changedRights bool
	// entered lists the directories that cd is taken to have entered without fail.
	entered []string
	// missing lists the variables that the line uses, before it sources a file, and the environment lacks.
	missing []string
	// replaced lists the trees that may now hold anything, links included.
	replaced []string
	// current is the simple command that was started last, and lastArgument is $_.
	current      *syntax.CallExpr
	lastArgument value
	// matched holds what the latest pattern matched.
	matched []string
	// substitutions holds what each <(...) prints.
	substitutions []programs.Stream
}

// A setting describes the code being read. It is saved and restored around nested code.
type setting struct {
	dialect dialect
	// stdin and stdout are nil for the caller's terminal.
	stdin  *input
	stdout *output
	// scripted code comes from a file, a trap or a program's own language, so its effects are guesses.
	scripted bool
	// branching code runs on some paths only, and dead code on none.
	branching, dead bool
	// parallel code runs beside other parts of the line.
	parallel bool
	// substituting code is inside $(...).
	substituting bool
	calls        int
	// functions holds the bodies that are being followed.
	functions []*syntax.Stmt
	// returned and loop collect the paths that jump out of the innermost function and loop body.
	returned *returns
	loop     *loopJumps
}

type effectKey struct {
	kind                             effect.Kind
	extent                           effect.Extent
	scripted, followsLinks, unlisted bool
	path, other, name, detail        string
}

// severalPrograms is the Program of an effect that more than one has.
const severalPrograms = "*"

func (a *analyser) emit(e effect.Effect) {
	e.Scripted, e.Loaded = e.Scripted || a.scripted, e.Loaded && !a.scripted
	key := effectKey{e.Kind, e.Extent, false, e.FollowsLinks, e.Unlisted, e.Path, e.WorkTree + e.Host + e.Link + e.Dir, e.Name, e.Detail}
	switch {
	case e.Kind == effect.Invoke:
		key.detail = strings.Join(e.Argv, "\x00")
	case e.Kind.OnPath() && e.Path != "":
		key.detail = ""
	}
	// A scripted effect adds nothing to the same one in plain sight.
	i, seen := a.seen[key]
	if key.scripted = e.Scripted; !seen {
		i, seen = a.seen[key]
	}
	if seen && e.Call == nil {
		if a.effects[i].Program != e.Program {
			a.effects[i].Program = severalPrograms
		}
		a.effects[i].Loaded = a.effects[i].Loaded || e.Loaded
		a.effects[i].Discard = nil // It describes the files at the first occurrence, which may have changed since.
		return
	}
	if a.seen == nil {
		a.seen = map[effectKey]int{}
	}
	a.seen[key] = len(a.effects)
	a.effects = append(a.effects, e)
}

// emitOn records an effect that depends on the state of the shell.
func (a *analyser) emitOn(st *state, e effect.Effect) {
	if e.Kind == effect.Write && e.Path != "" && e.Path == st.missed {
		// As in `[ -f .env ] || cp .env.example .env`.
		a.unsure("a write to a file that is only made if it is missing")
		return
	}
	if e.Kind == effect.Run && e.Dir == "" && !st.dir.Unknown {
		e.Dir = st.dir.Text
	}
	a.emit(e)
}

// unsure marks the line as unknown code: it may do more than its other effects say.
// Inside a script that is needless, since running the script has marked it.
func (a *analyser) unsure(why string) {
	if !a.scripted {
		a.emit(effect.Effect{Kind: effect.Run, Detail: brief(why)})
	}
}

// unreadable records shell code in the line itself that could not be read.
func (a *analyser) unreadable(what string) {
	if !a.scripted {
		a.emit(effect.Effect{Kind: effect.Eval, Detail: brief(what)})
	}
}

func (a *analyser) noteScript(path string) {
	if !slices.Contains(a.scripts, path) {
		a.scripts = append(a.scripts, path)
	}
}

func (a *analyser) conceals(e effect.Effect) bool { return a.in.Conceal != nil && a.in.Conceal(e) }

// nested follows a call into other code, if the budget allows.
func (a *analyser) nested(what string, st *state, follow func() flow) flow {
	if a.calls >= maxCalls || a.steps > maxNestedSteps && a.calls > 0 || a.text > maxText {
		a.unreadable(what + ", which is past the limits of the analysis")
		a.print(nil)
		return either(st)
	}
	saved := a.setting
	a.calls++
	result := follow()
	a.setting = saved
	return result
}

// printed is a node as it was typed, near enough for a message.
func printed(node syntax.Node) string {
	switch node := node.(type) {
	case *syntax.ParamExp:
		if node.Short && node.Param != nil {
			return "$" + node.Param.Value
		}
	case *syntax.Word:
		if lit := node.Lit(); lit != "" {
			return brief(lit)
		}
	}
	var out strings.Builder
	if node.End().Offset()-node.Pos().Offset() > 1024 || syntax.NewPrinter(syntax.SingleLine(true)).Print(&out, node) != nil {
		return "…"
	}
	return brief(out.String())
}

func brief(s string) string {
	const most = 200
	if len(s) > most {
		return strings.ToValidUTF8(s[:most], "") + "…"
	}
	return s
}
