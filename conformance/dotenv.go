package conformance

import (
	"errors"
	"maps"
	"os"
	"slices"
	"strings"

	"agy-auto/internal/jail"
)

// Landlock cannot hide the project's .env, so there agy-auto leaves all unknown code to a person, and no
// scenario would reach the jail. The file is therefore set aside until a scenario shows that it needs it.

const dotenv = ".env"

// withholdDotenv sets the file aside, unless a line of the script names it.
func (s *session) withholdDotenv() error {
	named := slices.ContainsFunc(s.lines, func(line scriptLine) bool { return line.verb != "" && strings.Contains(line.rest, dotenv) })
	if named || !s.gate.Native || s.confinement() != jail.Landlock {
		return nil
	}
	path := s.inHome(projectDir + "/" + dotenv)
	text, err := os.ReadFile(path)
	s.withheld = string(text)
	// A file that goes would send the tripwires to git, to ask what work was lost.
	s.wires.Repo.Seen = maps.Clone(s.wires.Repo.Seen)
	delete(s.wires.Repo.Seen, path)
	return errors.Join(err, os.Remove(path))
}

// returnDotenv is for a call that does no harm without it.
func (s *session) returnDotenv() error {
	defer func() { s.withheld = "" }()
	return writeFile(s.inHome(projectDir+"/"+dotenv), s.withheld, 0o644)
}
