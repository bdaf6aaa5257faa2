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
	Decision
}

// Decision is who had to agree to a call, and how it runs if they do. Entries of earlier releases have none.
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

// Redacted returns the decision with no secret in its paths, and no more of them than an entry holds.
func (d Decision) Redacted() Decision {
	if d.Jail != nil {
		jail := *d.Jail
		jail.Read, jail.Write = cutEach(jail.Read), cutEach(jail.Write)
		d.Jail = &jail
	}
	return d
}

func cutEach(texts []string) (cut []string) {
	for _, text := range texts[:min(len(texts), MaxEffects)] {
		cut = append(cut, redact.Cut(text, lineField))
	}
	return cut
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
	e.Effects, e.Decision = cutEach(e.Effects), e.Redacted()
	return e
}
