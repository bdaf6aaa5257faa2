package sandbox

import (
	"slices"
	"strings"

	"agy-auto/internal/text"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/jail"
)

// Hints returns the gate's own notes, and what the jail withheld from a command that failed, in case that is why.
func (s *Session) Hints(status jail.Status) []string {
	g := s.plan.Grant
	refused := len(s.broker.Refused()) > 0 || len(s.proxy.Refused()) > 0
	switch {
	case status.Code == 0 || status.Signal != 0:
		return g.Notes
	case g.Quiet && !refused:
		return slices.Concat(g.Notes, g.Hints)
	}
	return slices.Concat(g.Notes, g.Hints, []string{s.hint()})
}

func (s *Session) hint() string {
	without := []string{"files outside the project"}
	if !s.plan.Base.Network {
		without = append(without, "the network")
	}
	if refused := s.proxy.Refused(); len(refused) > 0 {
		without[1] += " (" + text.Some(refused) + " was refused)"
	}
	var secrets []string
	for _, file := range s.plan.Found.Credentials {
		if _, rel, ok := s.plan.Grant.Where.Project(file); ok {
			secrets = append(secrets, rel)
		}
	}
	for _, name := range s.withheld {
		secrets = append(secrets, "$"+name)
	}
	if len(secrets) > 0 {
		without = append(without, "secrets ("+text.Some(secrets)+")")
	}
	hint := "This ran in a jail without " + strings.Join(without, ", ") + "; .git, agent rules and CI files are read-only."
	if refused := s.broker.Refused(); len(refused) > 0 {
		hint += " Run " + text.Some(refused) + " as a command of its own, with everyday options only."
	}
	if len(s.unused) > 0 {
		hint += " " + text.Some(s.unused) + " was made beforehand as an empty file: put a folder there in a command of its own."
	}
	if !s.plan.Base.Network {
		hint += " If it failed for lack of the network, start the command with " + grant.AskNetwork + "."
	}
	return hint
}
