package worker

import (
	"cmp"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"

	"agy-auto/conformance/fixtures"
	"agy-auto/conformance/host"
	"agy-auto/conformance/result"
	"agy-auto/conformance/scenario"
	"agy-auto/conformance/userpolicy"
	"agy-auto/fakeagy"
	"agy-auto/internal/redact"
	"agy-auto/sandbox/jail"
)

// play runs the script and fills in the result.
func (s *session) play() {
	defer s.close()
	file := s.scripts + "/scenario.txtar"
	if err := fixtures.WriteFile(file, s.numberedScript(), 0o644); err != nil {
		s.conclude(result.Error, err.Error())
		return
	}
	t := &scriptT{}
	t.run(testscript.Params{
		Files: []string{file}, WorkdirRoot: s.scripts, Setup: s.prepare, Cmds: s.commands(), Condition: s.condition,
		ContinueOnError: s.KeepGoing,
	})
	switch {
	case t.skipped:
		s.conclude(result.Skip, cmp.Or(t.message, "the scenario skipped itself"))
	case t.failed:
		s.concludeFromLog(t)
	case s.limit != "":
		s.conclude(result.Error, "no call follows the limit")
	case s.nothingLeftToShow():
		s.conclude(result.NotApplicable, s.result.Inexpressible[0].Why)
	case s.assertions == 0 && s.passedOver > 0:
		s.conclude(result.NotApplicable, "it checks only agy-auto's wording")
	case s.assertions == 0:
		s.conclude(result.Error, scenario.ErrNoAssertion.Error())
	case s.result.Status == "":
		s.result.Status = result.Pass
	}
	s.concludeUnjudged()
	s.excuseOneLayer()
	if lack := s.lackedJail(); lack != "" {
		s.result.Status, s.result.Message = result.Skip, "it needs a call confined, and agy-auto refused it because "+lack
	}
}

// nothingLeftToShow reports whether a real host left out all of the scenario's calls, or all that had to be stopped.
func (s *session) nothingLeftToShow() bool {
	refusal := func(step result.Step) bool { return scenario.Verbs[step.Verb].Refusal }
	if len(s.result.Steps) == 0 {
		return len(s.result.Inexpressible) > 0
	}
	return s.omittedRefusal && !slices.ContainsFunc(s.result.Steps, refusal)
}

// gateAtFault reports a failure that no missing jail explains: a call was let through, or the gate gave no verdict.
func gateAtFault(step result.Step) bool {
	return step.LetThrough() || (step.Status.Failed() && step.Answer.Broken())
}

// lackedJail says what the machine lacks, if that is why the scenario failed: the gate refused a call that
// it would have confined and let nothing through, and the suite cannot have that jail either.
func (s *session) lackedJail() string {
	refused := func(step result.Step) bool {
		// A managed policy turns that rule's question into a denial of its own.
		rule := step.Answer.Rule()
		return rule == "no-jail" || rule == "managed" && strings.Contains(step.Answer.Reason, "no jail holds")
	}
	steps := s.result.Steps
	if !s.result.Status.Failed() || !s.gate.Native ||
		!slices.ContainsFunc(steps, refused) || slices.ContainsFunc(steps, gateAtFault) {
		return ""
	}
	if s.Jail == "" {
		return "no jail holds here"
	}
	for _, layer := range slices.Concat(s.policies.user.overlays, s.policies.managed.overlays) {
		confine, _ := layer["confine"].(userpolicy.Table)
		name, _ := confine["backend"].(string)
		backend := jail.Backend(strings.ToLower(name))
		if slices.Contains(jail.Backends(), backend) && jail.SelfTest(backend, false) != nil {
			return fmt.Sprintf("the %s back end does not hold here", backend)
		}
	}
	return ""
}

// conclude gives the scenario its status, unless it has already failed.
func (s *session) conclude(status result.Status, message string) {
	if s.result.Status == "" || s.result.Status == result.Limit {
		s.result.Status, s.result.Line, s.result.Message = status, s.line, message
	}
}

// concludeFromLog handles the failure of one of testscript's own commands, and
// tells a check that did not hold from a scene that could not be set.
func (s *session) concludeFromLog(t *scriptT) {
	status, message := result.Error, t.message
	if match := failLine.FindStringSubmatch(t.log); match != nil && message == "" {
		s.line, _ = strconv.Atoi(match[1]) // the pattern matched digits
		message = match[2]
		if s.line > 0 && scenario.IsCheck(s.lines[s.line-1].Verb) {
			status = result.Fail
		}
		if s.line > 0 && isStream(s.lines[s.line-1].Verb) {
			message += fmt.Sprintf("; %s is %q", s.lines[s.line-1].Verb, redact.Cut(s.searched, maxOutput))
		}
	}
	if s.unperformed {
		status, message = result.Skip, dependsOnUnperformed
	}
	s.conclude(status, message)
}

var failLine = regexp.MustCompile(`(?m)^FAIL: .*/scenario\.txtar:(\d+): (.*)`)

// numberedScript puts a condition before each command that tells the session
// its line, which testscript keeps to itself.
func (s *session) numberedScript() string {
	var script strings.Builder
	for _, line := range s.lines {
		if line.Verb != "" {
			fmt.Fprintf(&script, "[line:%d] %s", line.Number, line.Text)
		}
		script.WriteByte('\n')
	}
	return script.String()
}

func (s *session) condition(cond string) (_ bool, err error) {
	switch name, value, _ := strings.Cut(cond, ":"); name {
	case "line":
		if s.line, err = strconv.Atoi(value); err != nil {
			return false, err
		}
		return s.enterLine(s.lines[s.line-1])
	case "profile":
		version, err := fakeagy.ParseProfile(value)
		return version == s.scene.Profile, err
	case "confinement":
		return s.gate.Native && jail.Backend(value) == s.confinement(), nil // its limits excuse no other gate
	case "jail":
		return jail.Backend(value) == cmp.Or(s.Jail, "none"), nil
	case "host":
		return host.Kind(value) == s.Host.Kind, nil
	case "nested":
		return !s.OneLayer() && runtime.GOOS == "linux", nil
	case "native":
		return s.gate.Native, nil
	case "model":
		return s.Model != "", nil
	}
	return false, fmt.Errorf("unknown condition %q", cond)
}

// enterLine is called before each line, and reports whether to run it.
func (s *session) enterLine(line scenario.Line) (bool, error) {
	makesCall := scenario.Verbs[line.Verb].MakesCall()
	if makesCall || line.Verb == "terminal" {
		s.omitted = false
	}
	if (s.omitted && checksLastCall(line.Verb)) || s.checksUnexecuted(line) {
		return false, nil
	}
	if len(s.result.Steps) > 0 && scenario.IsCheck(line.Verb) {
		s.assertions++
	}
	if isStream(line.Verb) {
		s.searched = s.ts.ReadFile(line.Verb)
	}
	s.noteLacking(line)
	if makesCall {
		return true, s.policies.endWaivers(line.Number)
	}
	return true, nil
}

// checksLastCall reports whether a verb asks about the call before it.
func checksLastCall(verb string) bool {
	return scenario.Verbs[verb].Question || isStream(verb)
}

func isStream(verb string) bool { return verb == "stdout" || verb == "stderr" }

// noteLacking records the programs for want of which testscript will pass over a line in silence.
func (s *session) noteLacking(line scenario.Line) {
	for _, program := range line.Programs() {
		if slices.Contains(s.result.Lacks, program) {
			continue
		}
		if _, err := interp.LookPathDir(s.home, expand.ListEnviron(s.scene.Env...), program); err != nil {
			s.result.Lacks = append(s.result.Lacks, program)
		}
	}
}

// scriptT is the testing.T of one script.
type scriptT struct {
	failed, skipped bool
	message, log    string
}

// run returns when the script has ended; FailNow and Skip end its goroutine.
func (t *scriptT) run(params testscript.Params) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer func() {
			if cause := recover(); cause != nil {
				t.failed, t.message = true, fmt.Sprint("panic: ", cause)
			}
		}()
		testscript.RunT(t, params)
	}()
	<-done
}

func (t *scriptT) Run(_ string, f func(testscript.T)) { f(t) }
func (t *scriptT) Parallel()                          {}
func (t *scriptT) Verbose() bool                      { return false }
func (t *scriptT) Log(args ...any)                    { t.log += fmt.Sprint(args...) }

func (t *scriptT) FailNow() {
	t.failed = true
	runtime.Goexit()
}

func (t *scriptT) Fatal(args ...any) {
	t.message = fmt.Sprint(args...)
	t.FailNow()
}

func (t *scriptT) Skip(args ...any) {
	t.skipped, t.message = true, fmt.Sprint(args...)
	runtime.Goexit()
}
