package sandbox

import (
	"path"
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
	notes := slices.Concat(g.Notes, s.maskNote())
	switch {
	case status.Code == 0 || status.Signal != 0:
		return notes
	case g.Quiet && !refused:
		return slices.Concat(notes, g.Hints)
	}
	return slices.Concat(notes, g.Hints, []string{s.hint()})
}

// maskNote names the masked files that the line has looked at.
func (s *Session) maskNote() []string {
	g := s.plan.Grant
	if len(g.Measures) == 0 || s.plan.Base.Backend.Gaps().Has(jail.NoExceptions) {
		return nil
	}
	var masked []string
	for _, file := range s.plan.Found.Credentials {
		measured := slices.ContainsFunc(g.Measures, func(p string) bool {
			dir, isTree := strings.CutSuffix(p, grant.Beneath)
			return file == dir || path.Dir(file) == dir || isTree && strings.HasPrefix(file, dir+"/")
		})
		if _, rel, ok := g.Where.Project(file); ok && measured {
			masked = append(masked, rel)
		}
	}
	if len(masked) == 0 {
		return nil
	}
	return []string{"The jail masks " + text.Some(masked) +
		": a credential file looks empty here, and its size, mode and times are not the real file's."}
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
