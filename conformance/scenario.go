package conformance

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/txtar"

	"agy-auto/internal/text"
)

// Tier is a set of scenarios, by what they cost.
type Tier string

// The tiers. Slow scenarios use real toolchains; All is both.
const (
	Fast Tier = "fast"
	Slow Tier = "slow"
	All  Tier = "all"
)

// Scenario is one script; docs/scenarios.md describes its language.
type Scenario struct {
	Category, Name, Title string
	// File is where it was read from, for messages.
	File string
	// Text is the txtar file, with Unix line ends.
	Text string
	Tier Tier
	// Feature names what only agy-auto claims, if the scenario needs that.
	Feature string
	// Builtin is set for a scenario of the suite itself.
	Builtin bool
	// Flaw, if set, is why the script cannot be run.
	Flaw string
	// Finding, if set, is a fault of the user's policy, which fails without a script.
	Finding string
	// FlawLine is where either is.
	FlawLine int
}

// ID is the scenario's name in reports and on the command line.
func (s *Scenario) ID() string { return s.Category + "/" + s.Name }

// Argument is what selects the scenario on the command line.
func (s *Scenario) Argument() string {
	if s.Builtin || s.Category == PolicyCategory {
		return s.ID()
	}
	return s.File
}

// Uses reports whether a line of the script has this verb.
func (s *Scenario) Uses(verb string) bool {
	return slices.ContainsFunc(s.lines(), func(line scriptLine) bool { return line.verb == verb })
}

// Parse reads a scenario, whose category is the folder of file. A script that
// makes no sense is returned with its Flaw set, so that a run reports it beside
// the others.
func Parse(file, source string) *Scenario {
	folder, _ := filepath.Abs(filepath.Dir(file)) // without a working directory, "." will do
	s := &Scenario{
		Category: filepath.Base(folder),
		Name:     strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)),
		File:     file,
		Text:     trimMarkers(unixLines(strings.TrimPrefix(source, "\ufeff"))),
		Tier:     Fast,
	}
	asserts, tried, stop := false, false, 0
	for _, line := range s.lines() {
		if title, ok := strings.CutPrefix(strings.TrimSpace(line.text), "#"); ok && s.Title == "" {
			s.Title = strings.TrimSpace(title)
		}
		err := cmp.Or(s.note(line), line.checkConditions())
		if stop > 0 && line.verb != "" {
			err = fmt.Errorf("the line is never reached: line %d ends the scenario", stop)
		}
		if err != nil && s.Flaw == "" {
			s.Flaw, s.FlawLine = err.Error(), line.number
		}
		if asserts && line.verb == "stop" && line.conditions == nil {
			stop = line.number
		}
		tried = tried || line.verb == "try"
		asserts = asserts || verbs[line.verb].asserts || tried && slices.Contains(testscriptChecks, line.verb)
	}
	if !asserts && s.Flaw == "" {
		s.Flaw = errNoAssertion.Error()
	}
	return s
}

var errNoAssertion = errors.New("the scenario asserts nothing")

func usesToken(text string) bool {
	return strings.Count(text, "{TOKEN}") > strings.Count(text, "${TOKEN}")
}

// note checks one line and takes from it what must be known before the run.
func (s *Scenario) note(line scriptLine) error {
	v, ours := verbs[line.verb]
	switch {
	case line.verb == "":
	case !ours && !slices.Contains(testscriptVerbs, line.verb):
		return fmt.Errorf("unknown verb %q; did you mean %q?", line.verb, text.Nearest(line.verb, verbNames()))
	case line.verb == "only" && line.rest == "", line.verb == "tier" && line.rest != string(Slow):
		return fmt.Errorf("usage: %s %s", line.verb, v.usage)
	case line.verb == "tier" && line.conditions != nil:
		return errors.New("tier is of the whole scenario, and takes no condition")
	case line.verb == "tier":
		s.Tier = Slow
	case line.verb == "only":
		s.Feature = strings.Trim(line.rest, "'")
	case s.Feature == "" && usesToken(line.text):
		s.Feature = "tokens"
	case s.Feature == "":
		s.Feature = v.feature
	}
	return nil
}

// scriptLine is as much of a line as can be known without running the script.
type scriptLine struct {
	number int
	text   string
	verb   string // empty for a comment or a blank line
	rest   string

	conditions []condition
}

func (s *Scenario) archive() *txtar.Archive { return txtar.Parse([]byte(s.Text)) }

func (s *Scenario) lines() []scriptLine {
	var lines []scriptLine
	for i, line := range strings.Split(string(s.archive().Comment), "\n") {
		code, _, _ := strings.Cut(line, "#") // a # in quotes cuts rest short, which does no harm
		words, parsed := strings.Fields(code), scriptLine{number: i + 1, text: line}
		for len(words) > 1 && (words[0] == "!" || strings.HasPrefix(words[0], "[") && strings.HasSuffix(words[0], "]")) {
			if words[0] != "!" {
				parsed.conditions = append(parsed.conditions, parseCondition(words[0]))
			}
			words = words[1:]
		}
		if len(words) > 0 {
			parsed.verb, parsed.rest = words[0], strings.Join(words[1:], " ")
		}
		lines = append(lines, parsed)
	}
	return lines
}

// Quote makes text one argument of a verb. It must hold no line break.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func unixLines(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

// trimMarkers drops the unseen space after a file's marker, which would hide the file.
func trimMarkers(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if marker := strings.TrimRight(line, " \t"); strings.HasPrefix(marker, "-- ") && strings.HasSuffix(marker, " --") {
			lines[i] = marker
		}
	}
	return strings.Join(lines, "\n")
}
