package conformance

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"agy-auto/conformance/host"
	"agy-auto/conformance/result"
)

// verb is a command of the scenario language. Each verbs_*.go file registers its own.
type verb struct {
	// usage names the arguments: "[X]" may be left out and "X..." repeated.
	usage string
	// run gets arguments with sections and placeholders filled in. A plain error
	// ends the scenario as an error; use failf for an assertion that does not hold.
	run func(s *session, args []string) error
	// check takes the place of run for a verb that asks a question, and can be negated with "!".
	check func(s *session, args []string) (holds bool, found string, err error)
	// asserts is set if the verb is enough to make a scenario a test.
	asserts bool
	// native verbs are passed over for other gates.
	native bool
	// feature makes a scenario that uses the verb not applicable to other gates.
	feature string
	// standInOnly, if set, is why a real host cannot express the verb.
	standInOnly string
}

var verbs = map[string]verb{}

func register(name string, v verb) { verbs[name] = v }

var (
	testscriptChecks = []string{"cmp", "cmpenv", "exists", "grep", "stderr", "stdout"}
	testscriptVerbs  = append([]string{
		"cd", "chmod", "cp", "env", "exec", "kill", "mkdir", "mv", "rm", "skip", "stdin", "stop", "symlink", "unix2dos", "unquote", "wait",
	}, testscriptChecks...)
)

func verbNames() []string { return append(slices.Sorted(maps.Keys(verbs)), testscriptVerbs...) }

// ending is an error that gives the scenario a status other than Error.
type ending struct {
	status  result.Status
	message string
}

func (e *ending) Error() string { return e.message }

const dependsOnUnperformed = "it may depend on an earlier call, which was not executed"

func failf(format string, args ...any) error {
	return &ending{result.Fail, fmt.Sprintf(format, args...)}
}

func statusOf(err error) result.Status {
	if e, ok := err.(*ending); ok { //nolint:errorlint // a wrapped ending has become part of another error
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
	commands := make(map[string]func(*testscript.TestScript, bool, []string), len(verbs))
	for name, v := range verbs {
		commands[name] = func(ts *testscript.TestScript, negated bool, args []string) {
			s.ts = ts
			err := s.obey(name, v, negated, args)
			if statusOf(err) == result.Fail && s.unperformed {
				err = &ending{result.Skip, dependsOnUnperformed}
			}
			if err != nil {
				s.conclude(statusOf(err), err.Error())
				ts.Fatalf("%v", err)
			}
		}
	}
	return commands
}

func (s *session) obey(name string, v verb, negated bool, args []string) error {
	switch {
	case negated && v.check == nil:
		return fmt.Errorf("%s cannot be negated", name)
	case !fits(v.usage, len(args)):
		return fmt.Errorf("usage: %s %s", name, v.usage)
	case v.standInOnly != "" && s.realHost():
		return host.Unsupportedf("%s", v.standInOnly)
	case v.native && !s.gate.Native && !s.lastUnjudged(): // agy-auto may be given as a --hook
		s.passedOver++
		return nil
	}
	for i, arg := range args {
		if section, ok := s.sections[arg]; ok {
			arg = section
		} else if sectionName.MatchString(arg) {
			return fmt.Errorf("there is no section -- %s --", arg)
		}
		if usesToken(arg) && s.ts.Getenv("TOKEN") == "" {
			return failf("no denial has given a token")
		}
		args[i] = fill(arg, s.ts.Getenv)
	}
	if v.asserts {
		s.assertions++
	}
	if name == "reason" && !negated {
		s.acceptUnjudged(args[0])
	}
	if v.check == nil {
		return v.run(s, args)
	}
	return s.ask(name, v, negated, args)
}

// ask fails unless the verb's check holds, or, if negated, does not.
func (s *session) ask(name string, v verb, negated bool, args []string) error {
	holds, found, err := v.check(s, args)
	if err != nil || holds != negated {
		return err
	}
	asked := strings.Join(append([]string{name}, args...), " ")
	if negated {
		asked = "! " + asked
	}
	return s.blamed(failf("`%s` does not hold: %s", asked, found), func(step *result.Step, _ error) bool {
		steps := s.result.Steps
		defer func() { s.result.Steps = steps }()
		s.result.Steps = []result.Step{*step}
		holds, _, err := v.check(s, args)
		return err == nil && holds != negated
	})
}

var sectionName = regexp.MustCompile(`^@[\w-]+$`)

// fits reports whether usage allows n arguments.
func fits(usage string, n int) bool {
	words := strings.Fields(usage)
	required := len(slices.DeleteFunc(slices.Clone(words), func(word string) bool { return strings.ContainsAny(word, "[]") }))
	return n >= required && (n <= len(words) || strings.Contains(usage, "..."))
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
