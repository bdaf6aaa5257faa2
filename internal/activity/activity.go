// Package activity records, for each project, what the user will want to know of a conversation afterwards.
package activity

import (
	"encoding/json"
	"errors"
	"os"
	"time"

	"agy-auto/internal/agy"
	"agy-auto/internal/state"
)

// Kind is what an Event tells of.
type Kind string

// The kinds of event.
const (
	// Denied is a call that the gate did not let run.
	Denied Kind = "denied"
	// Withheld is something that a command tried to use, and that the jail kept from it.
	Withheld Kind = "withheld"
	// Appeared is a guarded file that came to be while jailed code ran, and that stays where it is.
	Appeared Kind = "appeared"
	// TakenOut is a file or a setting that agy or git would have run, and that was moved out of the project.
	TakenOut Kind = "taken-out"
)

// Event is one thing that happened.
type Event struct {
	Time time.Time `json:"time"`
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
}

// Record adds an event to a project's record.
func Record(home agy.Home, project string, e Event) error {
	e.Time = time.Now().UTC()
	line, err := json.Marshal(e)
	dir := state.ProjectDir(home, project)
	if err = errors.Join(err, os.MkdirAll(dir, 0o700)); err != nil {
		return err
	}
	file, err := os.OpenFile(dir+"/activity.jsonl", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(append(line, '\n'))
	return errors.Join(err, file.Close())
}
