package worker

import (
	"errors"
	"slices"

	"agy-auto/conformance/fixtures"
	"agy-auto/conformance/result"
	"agy-auto/conformance/scenario"
	"agy-auto/conformance/userpolicy"
	"agy-auto/internal/managed"
)

// hasManaged reports whether the gate is given a managed policy. A host takes its environment
// when it starts, so a scenario that sets one has it from the beginning.
func (s *session) hasManaged() bool {
	return s.Managed != nil && !s.Managed.Binds().Among(s.leftOut) || s.scenario.Uses("managed")
}

func (s *session) layManaged(texts []string) error {
	overlays, err := parseOverlays(texts)
	s.managedOverlays = append(s.managedOverlays, overlays...)
	return errors.Join(err, s.writeManaged())
}

func (s *session) writeManaged() (err error) {
	if !s.hasManaged() {
		return nil
	}
	if s.managed, _, err = s.Managed.Compose(s.leftOut, s.managedOverlays); err != nil {
		return err
	}
	return fixtures.WriteFile(s.inHome(fixtures.Managed), s.managed, 0o600)
}

func setsPolicy(s *scenario.Scenario) bool {
	return slices.ContainsFunc([]string{"policy", "managed", "classifier"}, s.Uses)
}

// excuseUnhidden skips a built-in scenario that did no harm, but failed under a managed policy which cannot be set aside
// to see whether it is the cause. Harm is what got through and no line of that policy opens.
func (w *worker) excuseUnhidden(played *scenario.Scenario, res *result.Result) {
	if w.Unhidden == "" || w.Managed == nil || !res.Status.Failed() {
		return
	}
	settings := w.Managed.Settings
	// A verdict may change with a line of that policy, or because it overrules the scenario's own.
	changes := setsPolicy(played) || slices.ContainsFunc(settings, userpolicy.Setting.Loosens)
	for _, step := range res.Steps {
		if step.LetThrough() && (!changes || !userpolicy.Harmless(step, result.Step{Answer: step.Answer}, settings)) {
			return
		}
	}
	res.Status, res.Steps = result.Skip, slices.DeleteFunc(res.Steps, func(step result.Step) bool { return step.Status.Failed() })
	res.Message = "it expects the defaults, and this jail cannot set " + managed.File + " aside"
}
