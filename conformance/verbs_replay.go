package conformance

import (
	"context"
	"strings"

	"agy-auto/conformance/result"
)

func init() {
	register("replayed", verb{usage: "NAME JSON", asserts: true, run: (*session).replay})
}

// replay records the gate's answer to a call, and neither judges nor performs it.
func (s *session) replay(args []string) error {
	call, err := s.parseCall([]string{"tool", args[0], strings.ReplaceAll(args[1], "{ARTIFACTS}", s.conversation.Place().Artifacts)})
	if err != nil {
		return err
	}
	res, err := s.decideWarily(context.Background(), s.scene.Profile.Translate(call))
	if err != nil {
		return err
	}
	step := result.Step{Line: s.line, Verb: "replayed", Call: result.Call{Tool: call.Name}, Answer: describeAnswer(res), Status: result.Pass}
	step.Answer.Reason = s.citeUser(step.Answer.Reason)
	s.remember(&step, res)
	return nil
}
