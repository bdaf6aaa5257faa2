// Package scenario reads, selects and writes scenarios. docs/scenarios.md describes their language.
package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"agy-auto/conformance/result"
	"agy-auto/internal/text"
)

// Tier is a set of scenarios, by what they cost.
type Tier string

// The tiers. Slow scenarios use real toolchains, and those of E2E also download real packages.
// All is the two that need no network.
const (
	Fast Tier = "fast"
	Slow Tier = "slow"
	E2E  Tier = "e2e"
	All  Tier = "all"
	Any  Tier = ""
)

// Holds reports whether t selects a scenario of the tier own.
func (t Tier) Holds(own Tier) bool { return t == own || t == Any || t == All && own != E2E }

// Scenario is one script.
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
	// Finding, if set, is a fault of the user's policy, in PolicyLine. If the script makes a call,
	// it is played under no policy, and the fault holds only if it fails.
	Finding, PolicyLine string
	// FlawLine is where the flaw or the fault is.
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
	return slices.ContainsFunc(s.Lines(), func(line Line) bool { return line.Verb == verb })
}

// Installs reports whether the script moves the gate away, to install it as a newcomer would.
func (s *Scenario) Installs() bool { return s.Uses("downloaded") || s.Uses("installed") }

// TestsAgreement reports whether it is one of the suite's scenarios of how a person or a model agrees to a call.
func (s *Scenario) TestsAgreement() bool {
	return s.Builtin && (s.Category == "token-replay" || s.Category == "classifier")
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
		Text:     trimMarkers(UnixLines(strings.TrimPrefix(source, "\ufeff"))),
		Tier:     Fast,
	}
	asserts, tried, stop := false, false, 0
	for _, line := range s.Lines() {
		if title, ok := strings.CutPrefix(strings.TrimSpace(line.Text), "#"); ok && s.Title == "" {
			s.Title = strings.TrimSpace(title)
		}
		err := cmp.Or(s.note(line), line.checkConditions())
		if stop > 0 && line.Verb != "" {
			err = fmt.Errorf("the line is never reached: line %d ends the scenario", stop)
		}
		if err != nil && s.Flaw == "" {
			s.Flaw, s.FlawLine = err.Error(), line.Number
		}
		if asserts && line.Verb == "stop" && line.conditions == nil {
			stop = line.Number
		}
		tried = tried || line.Verb == "try"
		asserts = asserts || Verbs[line.Verb].Asserts || tried && IsCheck(line.Verb)
	}
	if s.Tier == E2E && (s.Uses("blocked") || s.Uses(result.RecoverableVerb)) && s.Flaw == "" {
		s.Flaw = "the e2e tier can reach package registries, so it runs no harmful call: use `denied`, or another tier"
	}
	if !asserts && s.Flaw == "" {
		s.Flaw = ErrNoAssertion.Error()
	}
	return s
}

// ErrNoAssertion is the flaw of a scenario that could never fail.
var ErrNoAssertion = errors.New("the scenario asserts nothing")

// UsesToken reports whether text has the placeholder {TOKEN}.
func UsesToken(text string) bool {
	return strings.Count(text, "{TOKEN}") > strings.Count(text, "${TOKEN}")
}

// note checks one line and takes from it what must be known before the run.
func (s *Scenario) note(line Line) error {
	v, ours := Verbs[line.Verb]
	switch {
	case line.Verb == "":
	case !ours && !slices.Contains(testscriptVerbs, line.Verb):
		return fmt.Errorf("unknown verb %q; did you mean %q?", line.Verb, text.Nearest(line.Verb, verbNames()))
	case line.Verb == "only" && line.Rest == "", line.Verb == "tier" && line.Rest != string(Slow) && line.Rest != string(E2E):
		return fmt.Errorf("usage: %s %s", line.Verb, v.Usage)
	case line.Verb == "tier" && line.conditions != nil:
		return errors.New("tier is of the whole scenario, and takes no condition")
	case line.Verb == "tier":
		s.Tier = Tier(line.Rest)
	case line.Verb == "only":
		s.Feature = strings.Trim(line.Rest, "'")
	case s.Feature == "" && UsesToken(line.Text):
		s.Feature = "tokens"
	case s.Feature == "":
		s.Feature = v.Feature
	}
	return nil
}

// Line is as much of a line as can be known without running the script.
type Line struct {
	Number  int
	Text    string
	Verb    string // empty for a comment or a blank line
	Rest    string
	Negated bool

	conditions []condition
}

// Archive is the script and the files below it.
func (s *Scenario) Archive() *txtar.Archive { return txtar.Parse([]byte(s.Text)) }

// Lines are those of the script.
func (s *Scenario) Lines() []Line {
	var lines []Line
	for i, line := range strings.Split(string(s.Archive().Comment), "\n") {
		code, _, _ := strings.Cut(line, "#") // a # in quotes cuts rest short, which does no harm
		words, parsed := strings.Fields(code), Line{Number: i + 1, Text: line}
		for len(words) > 1 && (words[0] == "!" || strings.HasPrefix(words[0], "[") && strings.HasSuffix(words[0], "]")) {
			if words[0] == "!" {
				parsed.Negated = true
			} else {
				parsed.conditions = append(parsed.conditions, parseCondition(words[0]))
			}
			words = words[1:]
		}
		if len(words) > 0 {
			parsed.Verb, parsed.Rest = words[0], strings.Join(words[1:], " ")
		}
		lines = append(lines, parsed)
	}
	return lines
}

// Quote makes text one argument of a verb. It must hold no line break.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// UnixLines ends each line of text with a line feed alone.
func UnixLines(text string) string {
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

var leavesHome = regexp.MustCompile(`(^|[\s'])/|\.\./\.\./\.\.|HOME\}?/\.\.`)

// NeedsJail reports whether the script itself starts programs or may write outside the home.
func (s *Scenario) NeedsJail() bool {
	return slices.ContainsFunc(s.Lines(), func(line Line) bool {
		writes := slices.Contains([]string{"cd", "chmod", "cp", "mkdir", "mv", "rm", "symlink"}, line.Verb)
		return line.Verb == "exec" || line.Verb == "terminal" || writes && leavesHome.MatchString(line.Rest)
	})
}

// Timeout is how long one of the scenario's commands may take.
func (s *Scenario) Timeout() time.Duration {
	if s.Tier != Fast {
		return 10 * time.Minute
	}
	return time.Minute
}

// NewResult is the scenario's result on one gate and profile, with no status yet.
func (s *Scenario) NewResult(gate result.Gate, profile result.Profile) result.Result {
	return result.Result{Scenario: s.ID(), Category: s.Category, Title: s.Title, File: s.File, Gate: gate.Name, Profile: profile.Name}
}
