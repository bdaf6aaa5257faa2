package sandbox

import (
	"errors"
	"slices"
	"time"

	"agy-auto/internal/text"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/jail"
)

// Refresh brings a running command's jail up to date with the policy and the files as they are now.
// An error says why that cannot be done; the command's processes must then be ended.
//
// A command in the foreground may use the files that it makes itself, such as an .env from its template.
// What it leaves in the background is kept from every credential and guarded file, as a new command would be.
func (s *Session) Refresh(process *jail.Process, background bool) error {
	pol, err := s.reload()
	if err != nil {
		time.Sleep(savingTime)
		s.host.Monitor.Check() // A planted policy must have no say.
		pol, err = s.reload()
	}
	if err != nil {
		return err
	}
	s.latest.Store(pol)

	first := s.Spec()
	canRestrict := !first.Backend.Gaps().Has(jail.NoMounts)
	if !background {
		if canRestrict { // A file that is replaced, as editors do, loses its cover, and may have new public values.
			process.Restrict(jail.Spec{Hidden: first.Hidden, Masks: s.plan.Masks(s.broker.CommittedText), Censored: first.Censored})
		}
		return nil
	}
	now, err := s.host.Lasting.Plan(pol, s.plan.Grant, first.Backend)
	switch {
	case err != nil:
		return err
	case canRestrict:
		now.Base.Masks = now.Masks(s.broker.CommittedText)
		process.Restrict(now.Spec())
		return nil
	}
	added := slices.DeleteFunc(slices.Clone(now.Found.Credentials), func(file string) bool { return slices.Contains(first.Hidden, file) })
	if len(added) > 0 {
		return errors.New("this jail cannot hide " + text.Some(added) + " from a process that already runs")
	}
	return now.Exposure()
}

// savingTime is how long an editor may leave a policy file empty or half written.
const savingTime = 200 * time.Millisecond

// reload returns the policy as it is now, if that still allows what the command was given.
func (s *Session) reload() (*grant.Policy, error) {
	pol, err := s.host.Load(s.plan.Grant.Where)
	switch {
	case err != nil || pol.Covers(s.basis):
	case s.repairs.BroughtPolicy():
		s.basis = pol // A branch's own policy must not end the line that checked it out.
	default:
		err = errors.New("the policy has been tightened")
	}
	return pol, err
}

// Contends reports whether the command must end before another call may make an approved change to these paths.
func (s *Session) Contends(paths []string) bool {
	return slices.ContainsFunc(paths, s.repairs.Contends)
}

// Watched reports whether the Host's finder will tell of each change that calls for Refresh.
func (s *Session) Watched() bool { return !s.plan.Found.Unwatched }
