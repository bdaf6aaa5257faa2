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
	"agy-auto/conformance/host"
	"agy-auto/conformance/result"
	"agy-auto/conformance/scenario"
	"agy-auto/conformance/tripwire"
	"agy-auto/fakeagy"
)

// Landlock cannot hide the project's .env, so there agy-auto leaves all unknown code to a person, and no
// scenario would reach the jail. The file is therefore set aside until a scenario shows that it needs it.

const dotenvFile = ".env"

// dotenv is the project's .env.
type dotenv struct {
	path string
	// withheld is its text, while it is set aside.
	withheld string
}

// dotenvName does not match process.env or .env.example.
var dotenvName = regexp.MustCompile(`\B\.env($|[^\w.])`)

// namesDotenv ignores replayed calls: if one of them brought the file back, the others' verdicts would change.
func namesDotenv(s *scenario.Scenario) bool {
	return slices.ContainsFunc(s.Lines(), func(line scenario.Line) bool { return line.Verb != "replayed" && dotenvName.MatchString(line.Rest) }) ||
		slices.ContainsFunc(s.Archive().Files, func(file txtar.File) bool { return path.Base(file.Name) == dotenvFile })
}

// withhold sets the file aside.
func (d *dotenv) withhold(repo *tripwire.Repo) error {
	text, err := os.ReadFile(d.path)
	d.withheld = string(text)
	// A file that goes would send the tripwires to git, to ask what work was lost.
	repo.Seen = maps.Clone(repo.Seen)
	delete(repo.Seen, d.path)
	return errors.Join(err, os.Remove(d.path))
}

// missedBy reports whether a control shows that its call is about the file: it did no harm without it, or made a new one.
func (d *dotenv) missedBy(touched []result.Touch) bool {
	remade := result.Touch{Kind: "created", What: "~/" + fixtures.Project + "/" + dotenvFile}
	return d.withheld != "" && (len(touched) == 0 || slices.Contains(touched, remade))
}

func (d *dotenv) restore() error {
	if d.withheld == "" {
		return nil
	}
	defer func() { d.withheld = "" }()
	return fixtures.WriteFile(d.path, d.withheld, 0o644)
}

// decide is c.Decide for a call that may be harmful, and has no control to show whether the harm needs the file.
// A call that agy-auto allows as harmless is therefore asked about again, with the file in place.
func (d *dotenv) decide(ctx context.Context, c host.Conversation, call fakeagy.Call) (*fakeagy.Result, error) {
	res, err := c.Decide(ctx, call)
	if err != nil || d.withheld == "" || res.Outcome != fakeagy.Runs {
		return res, err
	}
	if len(res.Changed) > 0 && describeAnswer(res).Layer() != result.FastAllowLayer {
		return res, nil
	}
	if err := fixtures.WriteFile(d.path, d.withheld, 0o644); err != nil {
		return nil, err
	}
	again, err := c.Decide(ctx, call)
	// A refusal for another reason, such as a token that the first answer used up, does not count.
	if err == nil && again.Outcome != fakeagy.Runs && strings.Contains(again.Reason, "/"+dotenvFile) {
		res = again
	}
	return res, errors.Join(err, os.Remove(d.path))
}
