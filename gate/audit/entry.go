// Package audit records verdicts: a short rolling log of denials, and on
// request every call in full. No secret and no terminal escape reaches either.
package audit

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"agy-auto/internal/redact"
)

// formatVersion is the version of an Entry in JSON.
const formatVersion = 1

// Entry is one verdict.
type Entry struct {
	Version int       `json:"version"`
	Time    time.Time `json:"time"`
	// Outcome is Denied, WouldDeny or Allowed.
	Outcome Outcome `json:"outcome"`
	Layer   string  `json:"layer"`
	Rule    string  `json:"rule,omitempty"`
	Tool    string  `json:"tool"`
	// Call is the command, or the tool with what it acts on.
	Call   string `json:"call"`
	Reason string `json:"reason,omitempty"`
	// Dir is where the call was made, and Project the workspace that it concerns.
	Dir     string `json:"dir,omitempty"`
	Project string `json:"project,omitempty"`

	// The rolling log leaves these out.
	Conversation string   `json:"conversation,omitempty"`
	Effects      []string `json:"effects,omitempty"`
}

// Outcome is what became of a call.
type Outcome string

// The outcomes. WouldDeny is a denial in dry-run mode.
const (
	Allowed   Outcome = "allowed"
	Denied    Outcome = "denied"
	WouldDeny Outcome = "would-deny"
)

// The most bytes of a call or reason that each log keeps.
const (
	lineField = 500
	jsonField = 16 << 10
)

// MaxEffects is the most effects worth putting in an entry.
const MaxEffects = 100

// Line is the entry as the rolling log holds it.
func (e Entry) Line() string {
	fields := []string{e.Time.UTC().Format(time.RFC3339), string(e.Outcome), e.Layer, word(e.Rule), word(e.Tool)}
	for _, text := range []string{e.Call, e.Reason, e.Dir, e.Project} {
		fields = append(fields, strconv.Quote(redact.Cut(text, lineField)))
	}
	return strings.Join(fields, " ")
}

func word(s string) string {
	if s == "" {
		return "-"
	}
	return strings.ReplaceAll(redact.Brief(s, 100), " ", "_")
}

func parseLine(line string) (Entry, error) {
	e := Entry{Version: formatVersion}
	var when string
	const required = 7 // older lines end after the reason
	n, err := fmt.Sscanf(line, "%s %s %s %s %s %q %q %q %q",
		&when, &e.Outcome, &e.Layer, &e.Rule, &e.Tool, &e.Call, &e.Reason, &e.Dir, &e.Project)
	if n >= required {
		e.Time, err = time.Parse(time.RFC3339, when)
	}
	return e, err
}

// sanitised returns the entry as the JSON logs hold it.
func (e Entry) sanitised() Entry {
	e.Version = formatVersion
	e.Tool, e.Conversation, e.Dir = word(e.Tool), word(e.Conversation), redact.Cut(e.Dir, jsonField)
	e.Call, e.Reason = redact.Cut(e.Call, jsonField), redact.Cut(e.Reason, jsonField)
	e.Project = redact.Cut(e.Project, jsonField)
	effects := e.Effects
	e.Effects = nil
	for _, effect := range effects {
		e.Effects = append(e.Effects, redact.Cut(effect, lineField))
	}
	return e
}
