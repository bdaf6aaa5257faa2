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
// the gate's own notes, and what was withheld. A failure that has no such cause gets no word about the jail.
func (s *Session) Conclude(command string, process *jail.Process, status jail.Status) []string {
	s.command, s.process = command, process
	g, withheld := s.plan.Grant, s.untold()
	// A search that passes over a mask and finds nothing has not failed for that.
	plain := g.Quiet && !slices.ContainsFunc(withheld, func(w Withheld) bool { return w.Kind != MaskedFile })
	s.recordWithheld(withheld, status.Code != 0 && !plain)
	notes := slices.Concat(g.Notes, s.plan.Sharing.Conclude(), s.toolProblems(), s.maskNote(), tellWithheld(withheld))
	if status.Code == 0 || status.Signal != 0 {
		return notes
	}
	if len(s.unused) > 0 && !plain {
		notes = append(notes, text.Some(s.unused)+" was made beforehand as an empty file: put a folder there in a command of its own.")
	}
	return append(notes, g.Hints...)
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
