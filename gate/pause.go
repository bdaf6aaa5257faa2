package gate

import (
	"fmt"
	"slices"

	"agy-auto/gate/agy/tools"
	"agy-auto/gate/effect"
	"agy-auto/gate/rules"
	"agy-auto/sandbox/holder"
)

// analyseAtRest is analyse, but keeps jailed code from changing what a file tool's paths mean.
// Only the analysis tells that a call is a file tool's, so it is made again once the jail is paused.
func (ev *evaluation) analyseAtRest() error {
	place := placeOf(ev.scope.Where)
	// Asked first, since a job could swap a link after the analysis and then end.
	busy := ev.live && !ev.dryRun() && ev.call.Tool != tools.Shell && place.Busy()
	err := ev.analyse()
	if err != nil || !busy || !ev.isFileTool() || ev.authority() == rules.Forbidden {
		return err
	}
	if ev.pause, err = place.Pause(); err != nil {
		return fmt.Errorf("what runs in the background must be paused for a file tool, but %w; end it, or use a command", err)
	}
	return ev.analyse()
}

// isFileTool reports whether agy itself would use a path, and not type a line into a terminal.
func (ev *evaluation) isFileTool() bool {
	return slices.ContainsFunc(ev.action.Effects, func(e effect.Effect) bool { return e.Kind.OnPath() }) &&
		!slices.ContainsFunc(ev.action.Effects, func(e effect.Effect) bool { return e.Kind == effect.Invoke })
}

// resumeJail lets the jail go on: at once after a denial, and otherwise when agy has used the files.
func (ev *evaluation) resumeJail(v Verdict) Verdict {
	if ev.pause == nil {
		return v
	}
	defer ev.pause.Close()
	if !v.Allow {
		return v
	}
	if err := ev.pause.Until(uses(v.Effects)); err != nil {
		return ev.finish(Broken(fmt.Errorf("the jail did not stay paused: %w", err)))
	}
	return v
}

// uses returns none for the walk of a tree, whose end cannot be seen.
func uses(effects []effect.Effect) (all []holder.Use) {
	for _, e := range effects {
		if e.Extent != effect.Exact {
			return nil
		}
		if e.Kind.OnPath() {
			all = append(all, holder.Use{Path: e.Path, Write: e.Kind.Changes()})
		}
	}
	return all
}
