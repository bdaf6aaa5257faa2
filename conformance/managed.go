package conformance

import (
	"agy-auto/conformance/result"
	"agy-auto/conformance/userpolicy"
	"agy-auto/internal/managed"
	"agy-auto/internal/text"
	"agy-auto/sandbox/jail"
)

// loadManaged takes the managed policy under test from file or, given none, from this machine.
func (s *stage) loadManaged(file string) error {
	machines, err := managed.Read(managed.File)
	// A file that is named can stand in for one that is unusable, if the jail hides that.
	if s.machineManaged = machines != nil || err != nil; err != nil && file == "" {
		return err
	}
	if machines != nil {
		s.Unhidden = managed.Digest(machines)
	}
	data := machines
	switch {
	case file != "":
		if data, err = text.ReadFile(file); err != nil {
			return err
		}
	case machines == nil:
		return nil
	default:
		file = managed.File
	}
	s.managed = &result.Managed{Path: file, Digest: managed.Digest(data)}
	s.Managed, err = userpolicy.Load(file, s.RealHome)
	return err
}

// hideManaged lets the copy that is fitted to the throw-away home take the place of the machine's file.
// Only a mount can do that: to a gate that is merely refused the file, it is there and broken.
func (s *stage) hideManaged() {
	if s.machineManaged && s.Jail != "" && !s.Jail.Gaps().Has(jail.NoMounts) {
		s.spec.Hidden, s.Unhidden = append(s.spec.Hidden, managed.Dir), ""
	}
	if s.Unhidden != "" && s.managed != nil && s.Unhidden != s.managed.Digest {
		s.managed.Path, s.managed.Digest = managed.File+" and "+s.managed.Path, s.Unhidden+"+"+s.managed.Digest
	}
}
