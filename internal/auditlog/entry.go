// Package auditlog is the format of the audit log, which the gate and the sandbox write and the suite reads.
// No secret and no terminal escape reaches it. docs/audit.md describes the fields.
package auditlog

import "time"

// Version is that of an Entry in JSON. It changes when an earlier release would misread one.
const Version = 1

// Entry is one verdict, or what a jail withheld from one command. Earlier releases wrote no Source, Args or Stops.
type Entry struct {
	Version int       `json:"version"`
	Time    time.Time `json:"time"`
	Outcome Outcome   `json:"outcome"`
	Layer   string    `json:"layer"`
	Rule    string    `json:"rule,omitempty"`
	Tool    string    `json:"tool"`
	// Call is the command, or the tool with what it acts on.
	Call   string `json:"call"`
	Reason string `json:"reason,omitempty"`
	// Dir is where the call was made, and Project the workspace that it concerns.
	Dir     string `json:"dir,omitempty"`
	Project string `json:"project,omitempty"`

	// The rolling log leaves the rest out.
	Source
	OtherProjects []string `json:"other_projects,omitempty"`
	Conversation  string   `json:"conversation,omitempty"`
	// Args are the arguments on which a verdict depends.
	Args    map[string]any `json:"args,omitzero"`
	Altered Alteration     `json:"altered,omitempty"`
	Effects []string       `json:"effects,omitempty"`
	Stops   []Stop         `json:"stops,omitempty"`
	Answers []Answer       `json:"answers,omitempty"`
	Decision
}

// Answer is a model's confidence, from 0 to 1, that the answer to a question is yes, and the least that would pass.
type Answer struct {
	Question   string  `json:"question"`
	Confidence float64 `json:"confidence"`
	Threshold  float64 `json:"threshold"`
}

// Source is who wrote an entry. Build and Policy are SHA-256 hashes.
type Source struct {
	User    string `json:"user,omitempty"`
	Machine string `json:"machine,omitempty"`
	Home    string `json:"home,omitempty"`
	Build   string `json:"build,omitempty"`
	Policy  string `json:"policy,omitempty"`
}

// Outcome is what became of a call.
type Outcome string

// The outcomes. WouldDeny is a denial in dry-run mode. Withheld follows a command's Allowed entry.
const (
	Allowed   Outcome = "allowed"
	Denied    Outcome = "denied"
	WouldDeny Outcome = "would-deny"
	Withheld  Outcome = "withheld"
)

// Stops reports whether the outcome is a denial, in earnest or in a dry run.
func (o Outcome) Stops() bool { return o == Denied || o == WouldDeny }

// Approved reports whether the call ran on a person's word.
func (e *Entry) Approved() bool { return e.Outcome == Allowed && e.Layer == "approval" }

// Alteration is why an entry does not hold its call as it was made.
type Alteration string

// The alterations.
const (
	Cut      Alteration = "cut"
	Redacted Alteration = "redacted"
)

// Stop is one thing that held a call back, or that a jail kept from it.
type Stop struct {
	// Cause is a rule's id, or one of the jail's causes below.
	Cause string `json:"cause"`
	// Subject is the path, host, tool or variable, if the cause has one.
	Subject string  `json:"subject,omitempty"`
	Opens   Opening `json:"opens,omitzero"`
}

// The causes of what a jail withholds.
const (
	MaskedFile     = "masked-file"
	UncopiedFile   = "uncopied-file"
	FalseCopy      = "false-copy"
	HiddenPath     = "hidden-path"
	UnsetVariable  = "unset-variable"
	RefusedHost    = "refused-host"
	RefusedRequest = "refused-request"
	RefusedModule  = "refused-module"
	RefusedCall    = "refused-call"
	UnreachedHost  = "unreached-host"
	ClosedPort     = "closed-port"
)

// Opening is an entry for one of a policy's lists, such as paths.readable_outside.
type Opening struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// PortsKey is the one list whose entries are numbers.
const PortsKey = "confine.loopback_ports"

// Decision is who had to agree to a call, and how it runs if they do. The first release wrote none.
type Decision struct {
	Authority string `json:"authority,omitempty"`
	Jail      *Jail  `json:"jail,omitempty"`
	// NoJail is the id of the reason for running without one.
	NoJail string `json:"no_jail,omitempty"`
}

// Jail is what a jail opens for one call, beside what the policy opens for all.
type Jail struct {
	Network  bool     `json:"network"`
	ReadOnly bool     `json:"read_only,omitempty"`
	Read     []string `json:"read,omitempty"`
	Write    []string `json:"write,omitempty"`
}
