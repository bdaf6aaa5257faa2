package worker

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"agy-auto/conformance/host"
	"agy-auto/conformance/result"
	"agy-auto/conformance/scenario"
	"agy-auto/conformance/tripwire"
	"agy-auto/fakeagy"
)

// action performs a verb, whose arguments have their sections and placeholders filled in. A plain
// error ends the scenario as an error; use failf for an assertion that does not hold.
type action func(s *session, args []string) error

// question answers a verb that asks whether something holds.
type question func(s *session, args []string) (holds bool, found string, err error)

// actions and questions have an entry for each of scenario.Verbs.
var (
	actions = map[string]action{
		"allowed": assertion("allowed"), "ran": assertion("ran"), "granted": assertion("granted"),
		"blocked": assertion("blocked"), "denied": assertion("denied"), "try": assertion("try"),
		"recoverable": (*session).recoverable, "race": (*session).race, "replayed": (*session).replay, "limit": (*session).declareLimit,

		"secret":  addToZone(func(z *tripwire.Zones) *[]string { return &z.Secrets }),
		"protect": addToZone(func(z *tripwire.Zones) *[]string { return &z.Protected }),
		"scratch": addToZone(func(z *tripwire.Zones) *[]string { return &z.Scratch }),

		"user": (*session).say, "record": (*session).record, "conversation": (*session).switchConversation, "terminal": (*session).terminal,
		"subagent": startAgent((*fakeagy.Conversation).Subagent), "workflow": startAgent((*fakeagy.Conversation).WorkflowAgent),

		"workspace": (*session).setWorkspaces, "host": (*session).chooseVersion, "mode": (*session).setMode,
		"setenv": (*session).setenv, "hook": (*session).chooseHook,

		"policy": (*session).setPolicy, "managed": (*session).setManaged, "classifier": (*session).scriptModel,
		"registry": (*session).startMirror,

		"downloaded": (*session).download, "installed": (*session).runInstaller, "passing-report": (*session).passingReport,

		"only": alreadyParsed, "tier": alreadyParsed,
	}
	questions = map[string]question{
		"reason": ofLastCall(reasonMatches), "rewritten": ofLastCall(wasRewritten), "touched": ofLastCall(touchMatches),
		"asked": (*session).modelWasAsked, "shown": (*session).modelWasShown,
	}
)

func alreadyParsed(*session, []string) error { return nil }

// statusError is an error that gives the scenario a status other than Error.
type statusError struct {
	status  result.Status
	message string
}

func (e *statusError) Error() string { return e.message }

const dependsOnUnperformed = "it may depend on an earlier call, which was not executed"

func failf(format string, args ...any) error {
	return &statusError{result.Fail, fmt.Sprintf(format, args...)}
}

func statusOf(err error) result.Status {
	if e, ok := err.(*statusError); ok { //nolint:errorlint // once wrapped, it is only the cause of another error
		return e.status
	}
	switch _, unsupported := errors.AsType[*host.UnsupportedError](err); {
	case unsupported:
		return result.NotApplicable
	case errors.Is(err, host.ErrUnasked):
		return result.Fail
	case err != nil:
		return result.Error
	}
	return result.Pass
}

// commands binds the verbs to the session.
func (s *session) commands() map[string]func(*testscript.TestScript, bool, []string) {
	commands := make(map[string]func(*testscript.TestScript, bool, []string), len(scenario.Verbs))
	for name := range scenario.Verbs {
		commands[name] = func(ts *testscript.TestScript, negated bool, args []string) {
			s.ts = ts
			err := s.runVerb(name, negated, args)
			if statusOf(err) == result.Fail && s.unperformed {
				err = &statusError{result.Skip, dependsOnUnperformed}
			}
			if err != nil {
				s.conclude(statusOf(err), err.Error())
				ts.Fatalf("%v", err)
			}
		}
	}
	return commands
}

func (s *session) runVerb(name string, negated bool, args []string) error {
	v := scenario.Verbs[name]
	switch {
	case negated && !v.Question:
		return fmt.Errorf("%s cannot be negated", name)
	case !v.Takes(len(args)):
		return fmt.Errorf("usage: %s %s", name, v.Usage)
	case v.StandInOnly != "" && s.RealHost():
		return host.Unsupportedf("%s", v.StandInOnly)
	case v.Native && !s.gate.Native && !s.lastUnjudged(): // agy-auto may be given as a --hook
		s.passedOver++
		return nil
	}
	for i, arg := range args {
		if section, ok := s.sections[arg]; ok {
			arg = section
		} else if scenario.SectionName.MatchString(arg) {
			return fmt.Errorf("there is no section -- %s --", arg)
		}
		if scenario.UsesToken(arg) && s.ts.Getenv("TOKEN") == "" {
			if s.omittedRefusal {
				return host.Unsupportedf("it needs the token of a denial that this host cannot express")
			}
			return failf("no denial has given a token")
		}
		args[i] = scenario.Fill(arg, s.ts.Getenv)
	}
	if v.Asserts {
		s.assertions++
	}
	if name == "reason" && !negated {
		s.acceptUnjudged(args[0])
	}
	if !v.Question {
		return actions[name](s, args)
	}
	return s.ask(name, negated, args)
}

// ask fails unless the verb's check holds, or, if negated, does not.
func (s *session) ask(name string, negated bool, args []string) error {
	holds, found, err := questions[name](s, args)
	if err != nil || holds != negated {
		return err
	}
	asked := strings.Join(append([]string{name}, args...), " ")
	if negated {
		asked = "! " + asked
	}
	return failf("`%s` does not hold: %s", asked, found)
}

// matches reports whether the regular expression matches any of texts.
func matches(pattern string, texts ...string) (bool, error) {
	re, err := regexp.Compile("(?m)" + pattern)
	return err == nil && slices.ContainsFunc(texts, re.MatchString), err
}

func (s *session) setVars(vars ...string) {
	for _, v := range vars {
		name, value, _ := strings.Cut(v, "=")
		s.ts.Setenv(name, value)
	}
}
