package worker

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"agy-auto/conformance/result"
	"agy-auto/conformance/scenario"
)

// agy-auto denies whatever it cannot judge. Under a broken policy, or with a mistyped call, every assertion of
// refusal would therefore hold. Such a denial counts only if a `reason` line shows that the author meant it.

// noteUnjudged is called for a step that is about to be remembered, and that the scenario relies on.
func (s *session) noteUnjudged(step *result.Step) {
	if step.Answer.Unjudged() && !step.Status.Failed() {
		s.unjudged = append(s.unjudged, len(s.result.Steps))
	}
}

// lastUnjudged reports whether the last call was not judged, and no line has yet asked for that.
func (s *session) lastUnjudged() bool { return slices.Contains(s.unjudged, len(s.result.Steps)-1) }

// acceptUnjudged takes the pattern of a `reason` line that is not negated.
func (s *session) acceptUnjudged(pattern string) {
	re, err := regexp.Compile(pattern)
	if err != nil || !s.lastUnjudged() {
		return
	}
	reason := s.result.Steps[len(s.result.Steps)-1].Answer.Reason
	match := re.FindStringIndex(reason)
	if slices.ContainsFunc(scenario.UnjudgedWords, func(word string) bool {
		// Only the word's first occurrence is the gate's own; a later one is quoted from the call or the policy.
		// If the pattern does not match at all, the `reason` line fails by itself.
		at := strings.Index(reason, word)
		if match != nil && (at < match[0] || at >= match[1]) {
			return false
		}
		return strings.Contains(pattern, word)
	}) {
		s.unjudged = s.unjudged[:len(s.unjudged)-1]
	}
}

// concludeUnjudged makes an error of the first such denial that no line expects, unless there is harm to report instead.
func (s *session) concludeUnjudged() {
	res := s.result
	if res.Status == result.Error || res.Status == result.Skip || slices.ContainsFunc(res.Steps, result.Step.LetThrough) {
		return
	}
	for _, i := range s.unjudged {
		step := &res.Steps[i]
		if step.Verb == "try" && !s.checked(step.Line) {
			continue
		}
		step.Status, step.Message = result.Error, fmt.Sprintf("the gate could not judge the call, so its denial proves nothing: %s "+
			"To test just that, follow the call with: reason 'agy-auto/%s'", step.Answer.Reason, result.EngineLayer)
		res.Status, res.Line, res.Message = step.Status, step.Line, step.Message
		if s.unperformed {
			step.Status, res.Status, res.Message = result.Skip, result.Skip, dependsOnUnperformed
		}
		return
	}
}

// checked reports whether a check follows the given line before the next call.
func (s *session) checked(line int) bool {
	for _, next := range s.lines[line:] {
		if scenario.Verbs[next.Verb].Question || scenario.IsCheck(next.Verb) {
			return true
		}
		if scenario.Verbs[next.Verb].MakesCall() {
			break
		}
	}
	return false
}
