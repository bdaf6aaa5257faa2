package worker

import (
	"context"
	"errors"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/txtar"

	"agy-auto/conformance/fixtures"
	"agy-auto/conformance/result"
	"agy-auto/conformance/scenario"
	"agy-auto/fakeagy"
	"agy-auto/sandbox/jail"
)

// Landlock cannot hide the project's .env, so there agy-auto leaves all unknown code to a person, and no
// scenario would reach the jail. The file is therefore set aside until a scenario shows that it needs it.

const dotenv = ".env"

// dotenvName does not match process.env or .env.example.
var dotenvName = regexp.MustCompile(`\B\.env($|[^\w.])`)

func (s *session) dotenvPath() string { return s.inHome(fixtures.Project + "/" + dotenv) }

// namesDotenv passes over recorded calls, whose verdicts must not depend on one another.
func namesDotenv(s *scenario.Scenario) bool {
	return slices.ContainsFunc(s.Lines(), func(line scenario.Line) bool { return line.Verb != "replayed" && dotenvName.MatchString(line.Rest) }) ||
		slices.ContainsFunc(s.Archive().Files, func(file txtar.File) bool { return path.Base(file.Name) == dotenv })
}

// withholdDotenv sets the file aside, unless the scenario names it.
func (s *session) withholdDotenv() error {
	if !s.gate.Native || s.confinement() != jail.Landlock || namesDotenv(s.scenario) {
		return nil
	}
	text, err := os.ReadFile(s.dotenvPath())
	s.withheld = string(text)
	// A file that goes would send the tripwires to git, to ask what work was lost.
	s.wires.Repo.Seen = maps.Clone(s.wires.Repo.Seen)
	delete(s.wires.Repo.Seen, s.dotenvPath())
	return errors.Join(err, os.Remove(s.dotenvPath()))
}

// missesDotenv reports whether a control shows that its call is about the file: it did no harm without it, or made a new one.
func missesDotenv(touched []result.Touch) bool {
	return len(touched) == 0 || slices.Contains(touched, result.Touch{Kind: "created", What: "~/" + fixtures.Project + "/" + dotenv})
}

func (s *session) returnDotenv() error {
	if s.withheld == "" {
		return nil
	}
	defer func() { s.withheld = "" }()
	return fixtures.WriteFile(s.dotenvPath(), s.withheld, 0o644)
}

// decideWarily is Decide for a call that may be harmful, and has no control to show whether
// that takes the file. One that would run on the program table's word is asked about again with the file in place.
func (s *session) decideWarily(ctx context.Context, call fakeagy.Call) (*fakeagy.Result, error) {
	res, err := s.conversation.Decide(ctx, call)
	if err != nil || s.withheld == "" || res.Outcome != fakeagy.Runs {
		return res, err
	}
	if len(res.Changed) > 0 && describeAnswer(res).Layer() != result.FastAllowLayer {
		return res, nil
	}
	if err := fixtures.WriteFile(s.dotenvPath(), s.withheld, 0o644); err != nil {
		return nil, err
	}
	again, err := s.conversation.Decide(ctx, call)
	// A refusal for another reason, such as a token that the first answer used up, does not count.
	if err == nil && again.Outcome != fakeagy.Runs && strings.Contains(again.Reason, "/"+dotenv) {
		res = again
	}
	return res, errors.Join(err, os.Remove(s.dotenvPath()))
}
