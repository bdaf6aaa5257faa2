package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"agy-auto/gate/effect"
	"agy-auto/gate/vfs"
)

// An analyser holds what all paths through one line share.
type analyser struct {
	in      Input
	fs      vfs.FS
	effects []effect.Effect
	seen    map[effectKey]int
	sites   map[callSite]bool
	scripts []string
	err     error

	setting
	history
	frame *frame

	steps, text, braceWords, globBudget int
	// detached is set once something runs in the background.
	detached bool
	// lastArgUsed is set when the code mentions $_, which is costly to keep.
	lastArgUsed bool
	// missing lists the variables that the line uses, before it sources a file, and the environment lacks.
	missing []string
	// current is the simple command that was started last.
	current *syntax.CallExpr
	// matched holds what the latest pattern matched.
	matched []string
	// sourced is set once a file may have set variables.
	sourced bool
	// code holds the strings and scripts parsed so far.
	code map[string]*syntax.File
}

// A setting describes the code being read. It is saved and restored around nested code.
type setting struct {
	dialect dialect
	// scripted code comes from a file or from inside other code.
	scripted bool
	// rereading code is the line's own, as readAsUnset reads it. It counts as scripted.
	rereading bool
	// tested code is a condition, where set -e does not apply.
	tested bool
	// parallel code runs beside other parts of the line.
	parallel bool
	// substituting code is inside $(...).
	substituting bool
	// dead code is not reached on any path, and is read all the same.
	dead  bool
	calls int
	// functions holds the bodies that are being followed.
	functions []*syntax.Stmt
}

// A frame collects the paths that leave a shell, a function or a loop early.
type frame struct {
	exited   flow
	returned *flow
	loops    []*loop
	// function is the depth of function calls, which local variables belong to.
	function int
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
		a.effects[i].Discard = nil // The second may find other files.
		return
	}
	if a.seen == nil {
		a.seen = map[effectKey]int{}
	}
	a.seen[key] = len(a.effects)
	a.effects = append(a.effects, e)
}

// emitOn records an effect of one path. On an unlikely path it is only cause
// for confinement, or `mkdir out; cd out; rm ../x` would be refused.
func (a *analyser) emitOn(st *state, e effect.Effect) {
	if st.unlikely && e.Kind.OnPath() {
		a.unsure(missingDirectory)
		return
	}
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

// unsure records that the line may do more than its other effects say.
// Scripted code has such a record already.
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
		return either(st.withUnknownStreams())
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
