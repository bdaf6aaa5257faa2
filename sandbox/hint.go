package sandbox

import (
	"path"
	"slices"
	"strings"

	"agy-auto/internal/text"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/jail"
)

// Conclude follows the command itself. It records what the jail withheld from it, and returns the lines for the agent:
// the gate's own notes, what was withheld, and after a failure what else the jail lacks, in case that is why.
func (s *Session) Conclude(command string, process *jail.Process, status jail.Status) []string {
	s.command, s.process = command, process
	g, withheld := s.plan.Grant, s.untold()
	// A search that passes over a mask and finds nothing has not failed for that.
	plain := g.Quiet && !slices.ContainsFunc(withheld, func(w Withheld) bool { return w.Kind != MaskedFile })
	s.recordWithheld(withheld, status.Code != 0 && !plain)
	notes := slices.Concat(g.Notes, s.plan.Sharing.Conclude(), s.toolProblems(), s.maskNote(), tellWithheld(withheld))
	switch {
	case status.Code == 0 || status.Signal != 0:
		return notes
	case plain:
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
		": the size, mode and times shown are not the real file's."}
}

func (s *Session) hint() string {
	without := []string{"files outside the project"}
	if !s.plan.Base.Network {
		without = append(without, "the network")
	}
	var secrets []string
	for _, file := range s.plan.Found.Credentials {
		if _, rel, ok := s.plan.Grant.Where.Project(file); ok {
			secrets = append(secrets, rel)
		}
	}
	for _, name := range s.unset {
		secrets = append(secrets, "$"+name)
	}
	if len(secrets) > 0 {
		without = append(without, "secrets ("+text.Some(secrets)+")")
	}
	hint := "This ran in a jail without " + strings.Join(without, ", ") + "; .git, agent rules and CI files are read-only."
	if len(s.unused) > 0 {
		hint += " " + text.Some(s.unused) + " was made beforehand as an empty file: put a folder there in a command of its own."
	}
	if !s.plan.Base.Network {
		hint += " If it failed for lack of the network, start the command with " + grant.AskNetwork + "."
	}
	return hint
}
