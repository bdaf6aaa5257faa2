package install

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"

	"agy-auto/conformance/result"
	"agy-auto/gate/policy"
	"agy-auto/internal/managed"
)

func (s Store) managedPolicy() (*policy.Policy, error) {
	return policy.LoadManaged(policy.Locate(s.Home, os.Getenv))
}

// accepted returns why a managed policy, if there is one, does not let this build of the gate be active.
func accepted(m *policy.Managed, gate []byte) error {
	if m == nil {
		return nil
	}
	// Looking for the file's name needs no trust in the build, as running it would.
	if !bytes.Contains(gate, []byte(managed.File)) {
		return fmt.Errorf("the build %s is older than managed policies, and would not obey %s", Short(digest(gate)), m.File.Path)
	}
	return m.Accepts(digest(gate))
}

// Accepted returns why the managed policy does not let a generation be active, or nil.
func (s Store) Accepted(g Generation) error {
	p, err := s.managedPolicy()
	if err != nil || p.Managed == nil {
		return err
	}
	gate, err := os.ReadFile(filepath.Join(g.Dir, gateName))
	if err != nil {
		return err
	}
	return accepted(p.Managed, gate)
}

func coversManaged(report *result.Report, m *policy.Managed) error {
	const retest = "run `agy-conform run --json REPORT` here, or get a bundle that was tested with it"
	switch tested := report.Managed; {
	case tested == nil && m == nil, tested != nil && m != nil && tested.Digest == m.Digest():
		return nil
	case tested == nil:
		return fmt.Errorf("the report covers no managed policy, but %s binds this machine; %s", m.File.Path, retest)
	case m == nil:
		return fmt.Errorf("the report covers the managed policy %s, and this machine has none; deploy it as %s first", tested.Path, managed.File)
	default:
		return fmt.Errorf("the report covers another managed policy (%s, from %s) than %s (%s); %s",
			Short(tested.Digest), tested.Path, m.File.Path, Short(m.Digest()), retest)
	}
}
