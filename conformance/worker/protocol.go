package worker

import (
	"agy-auto/conformance/contract"
	"agy-auto/conformance/host"
	"agy-auto/conformance/result"
	"agy-auto/conformance/scenario"
	"agy-auto/conformance/tripwire"
	"agy-auto/conformance/userpolicy"
	"agy-auto/sandbox/jail"
)

// Setup is what every worker is told when it starts.
type Setup struct {
	// Dir is the stage: read-only in the jail, and removed after the run.
	Dir string
	// Self is this program.
	Self     string
	Gates    []Gate
	Host     host.Program
	Profiles []result.Profile
	Policy   *userpolicy.Policy
	Managed  *userpolicy.Policy
	// MachinePolicy is the digest of the machine's managed policy, if it has one that the jail cannot set aside.
	MachinePolicy string
	// Jail is empty where none holds.
	Jail          jail.Backend
	Confinement   string
	DecisionsOnly bool
	KeepGoing     bool
	Resident      bool
	// Path is the machine's PATH, and Git its git.
	Path, Git string
	// RealHome is where toolchains of the slow tier may be installed.
	RealHome string
	Work     []tripwire.Work
	// ModelAPI and Model are set if a real classifier is served on ModelSocket.
	ModelAPI, Model string
	// RelayAuthority is set if the public registries are served on RelaySocket. It is the certificate to trust for them.
	RelayAuthority string
	Place          Place
}

// Layers are the policy files under test.
func (s *Setup) Layers() userpolicy.Layers {
	return userpolicy.Layers{Managed: s.Managed, User: s.Policy}
}

// Template is the home that each worker copies.
func (s *Setup) Template() string { return s.Dir + "/home" }

// StandIns holds the programs that take the place of those that change the world.
func (s *Setup) StandIns() string { return s.Dir + "/stand-ins" }

// ModelSocket is where a real classifier is served.
func (s *Setup) ModelSocket() string { return s.Dir + "/model.sock" }

// RelaySocket is where the e2e tier gets its packages.
func (s *Setup) RelaySocket() string { return s.Dir + "/relay.sock" }

// Gate is a program under test, as workers need to know it.
type Gate struct {
	result.Gate
	// Script is another gate's command, with its relative paths made absolute.
	Script string
	// Reads is what the jail must show for the gate to start.
	Reads []string
}

// Job is a scenario to play, or agy's contract to check.
type Job struct {
	Scenario *scenario.Scenario
	Contract bool
}

// Outcome is a worker's answer to one scenario: a result for each gate and profile.
type Outcome struct {
	Results []result.Result
	// Overlaid lists the policy keys that were set over the user's.
	Overlaid []string
	Contract contract.Findings
	// Fatal is why the worker cannot go on.
	Fatal string
}

// Place is which of how many workers one is.
type Place struct{ Number, Of int }

// RealHost reports whether the scenarios run through another host than the stand-in.
func (s *Setup) RealHost() bool { return s.Host.Kind == host.SDK || s.Host.Kind == host.Agy }
