package worker

import (
	"errors"

	"agy-auto/conformance/fixtures"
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
