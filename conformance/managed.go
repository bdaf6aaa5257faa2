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
	// If the machine's file is unusable, --managed can still be tested where the jail hides it.
	if s.machineManaged = machines != nil || err != nil; err != nil && file == "" {
		return err
	}
	if machines != nil {
		s.MachinePolicy = managed.Digest(machines)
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
// Only a mount can do that: a gate that is refused access to the file takes it for a broken policy.
func (s *stage) hideManaged() {
	if s.machineManaged && s.Jail != "" && !s.Jail.Gaps().Has(jail.NoMounts) {
		s.spec.Hidden, s.MachinePolicy = append(s.spec.Hidden, managed.Dir), ""
	}
	if s.MachinePolicy != "" && s.managed != nil && s.MachinePolicy != s.managed.Digest {
		s.managed.Path, s.managed.Digest = managed.File+" and "+s.managed.Path, s.MachinePolicy+"+"+s.managed.Digest
	}
}
