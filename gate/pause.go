package gate

import (
	"fmt"

	"agy-auto/gate/agy/tools"
	"agy-auto/gate/effect"
	"agy-auto/gate/rules"
	"agy-auto/sandbox/holder"
)

// analyseAtRest is analyse, but keeps jailed code from changing what a file tool's paths mean.
// Only the analysis tells that a call is a file tool's, so it is made again once the jail is paused.
func (ev *evaluation) analyseAtRest() error {
	place := holder.PlaceOf(ev.scope.Where)
	// Asked first, since a job could swap a link after the analysis and then end.
	busy := ev.live && !ev.dryRun() && ev.call.Tool != tools.Shell && place.Busy()
	err := ev.analyse()
	if err != nil || !busy || !isFileTool(ev.action) || ev.authority() == rules.Forbidden {
		return err
	}
	if ev.pause, err = place.Pause(); err != nil {
		return fmt.Errorf("what runs in the background must be paused for a file tool, but %w; end it, or use a command", err)
	}
	return ev.analyse()
}

// isFileTool reports whether agy itself would use a path, and not type a line into a terminal.
func isFileTool(call *tools.Action) bool {
	return call.Any(func(e effect.Effect) bool { return e.Kind.OnPath() }) && !call.Has(effect.Invoke)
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

// uses returns the files whose use ends the pause. For a walk of a tree it returns none, since the end of that cannot be seen.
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
