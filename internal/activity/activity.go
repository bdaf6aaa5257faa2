// Package activity records, for each project, what the user will want to know of a conversation afterwards.
package activity

import (
	"os"
	"path"
	"slices"
	"time"

	"agy-auto/internal/agy"
	"agy-auto/internal/fspath"
	"agy-auto/internal/journal"
	"agy-auto/internal/redact"
	"agy-auto/internal/state"
)

// Kind is what an Event tells of.
type Kind string

// The kinds of event.
const (
	// Denied is a call that the gate did not let run.
	Denied Kind = "denied"
	// Approved is a denied call that a person has since let run.
	Approved Kind = "approved"
	// Withheld is something that a command tried to use, and that the jail kept from it.
	Withheld Kind = "withheld"
	// Appeared is a guarded file that came to be while jailed code ran, and that stays where it is.
	Appeared Kind = "appeared"
	// TakenOut is a file or a setting that agy or git would have run, and that was moved out of the project.
	TakenOut Kind = "taken-out"
)

// Event is one thing that happened.
type Event struct {
	Version int       `json:"version"`
	Time    time.Time `json:"time"`
	// Conversation is empty for an event that belongs to whichever was the latest.
	Conversation string `json:"conversation,omitempty"`
	Kind         Kind   `json:"kind"`
	// Call is the command, or the tool with what it acts on.
	Call string `json:"call,omitempty"`
	// Subject is the path, host or variable, and Detail a sentence about it.
	Subject string `json:"subject,omitempty"`
	Detail  string `json:"detail,omitempty"`
	// Opens is the narrowest policy that would allow it, as TOML, if any would.
	Opens string `json:"opens,omitempty"`
	// Failed marks a command that then ended with an error.
	Failed bool `json:"failed,omitempty"`
	// Rule is the id of the rule behind a denial, and Reason what the agent was told.
	Rule   string `json:"rule,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Forbidden marks a denial that no approval lifts.
	Forbidden bool `json:"forbidden,omitempty"`
	// CallKey is the same for a denial and its approval, and differs for calls that read alike once they are redacted.
	CallKey string `json:"call_key,omitempty"`
}

const (
	// formatVersion changes when an earlier release would misread an Event.
	formatVersion = 1
	maxField      = 4 << 10
	maxJournal    = 8 << 20
)

// journals keeps the gate's verdicts apart, so that no flood of other events pushes a denial out.
func journals(home agy.Home, project string) (verdicts, others journal.Journal[Event]) {
	dir := state.ProjectDir(home, project)
	return journal.Journal[Event]{File: dir + "/verdicts.jsonl", MaxBytes: maxJournal},
		journal.Journal[Event]{File: dir + "/activity.jsonl", MaxBytes: maxJournal}
}

// Record adds an event to a project's record, without its secrets.
func Record(home agy.Home, project string, e Event) error {
	e.Version, e.Time = formatVersion, time.Now().UTC()
	for _, field := range []*string{&e.Call, &e.Subject, &e.Detail, &e.Reason} {
		*field = redact.Cut(*field, maxField)
	}
	if redact.Cut(e.Opens, maxField) != e.Opens {
		e.Opens = "" // What is left of it would open nothing, or something else.
	}
	e.Conversation = e.Conversation[:min(len(e.Conversation), maxField)]
	verdicts, others := journals(home, project)
	if e.Kind == Denied || e.Kind == Approved {
		return verdicts.Append(e)
	}
	return others.Append(e)
}

// Read returns a project's events, oldest first, less those of a later release's format.
func Read(home agy.Home, project string) ([]Event, error) {
	verdicts, others := journals(home, project)
	events, err := verdicts.Read()
	if err != nil {
		return nil, err
	}
	more, err := others.Read()
	events = slices.DeleteFunc(append(events, more...), func(e Event) bool { return e.Version != formatVersion })
	slices.SortStableFunc(events, func(a, b Event) int { return a.Time.Compare(b.Time) })
	return events, err
}

// Begin gives a project a record of its own, so that Find looks no further up.
func Begin(home agy.Home, project string) error {
	return os.MkdirAll(state.ProjectDir(home, project), 0o700)
}

// Find returns the nearest project with a record, at or above the resolved directory dir.
func Find(home agy.Home, dir string) (project string, found bool) {
	for ; dir != path.Dir(dir); dir = path.Dir(dir) {
		if fspath.Exists(state.ProjectDir(home, dir)) {
			return dir, true
		}
	}
	return "", false
}
