package replay

import (
	"context"
	"crypto/sha256"
	"strings"
)

// Bounds on the memory of a stream. Starting the suite's jail is slow, so calls wait to be asked together.
const (
	mostWaiting      = 8 << 10
	mostWaitingBytes = 16 << 20
	mostKnownBytes   = 8 << 20
	reasonBytes      = 2 << 10
	// verdictBytes is about what a remembered verdict takes beside its reason.
	verdictBytes = 200
)

// stream judges any number of calls under each of its subjects, and asks about equal calls once while it remembers them.
type stream struct {
	subjects []Subject
	// ask is Replay.
	ask func(context.Context, Subject, []Call) ([]Outcome, error)
	// use gets the calls in their order, each with the verdict of each subject.
	use func(Call, []Verdict) error

	known                    map[[sha256.Size]byte][]Verdict
	waiting                  []waitingCall
	knownBytes, waitingBytes int
}

type waitingCall struct {
	Call
	key [sha256.Size]byte
}

func (s *stream) add(ctx context.Context, call Call) error {
	q := call.question()
	key := sha256.Sum256([]byte(q.scene + q.line + "\n" + q.files))
	if verdicts, ok := s.known[key]; ok && len(s.waiting) == 0 {
		return s.use(call, verdicts)
	}
	s.waiting, s.waitingBytes = append(s.waiting, waitingCall{call, key}), s.waitingBytes+len(q.line)+len(q.files)
	if len(s.waiting) < mostWaiting && s.waitingBytes < mostWaitingBytes {
		return nil
	}
	return s.flush(ctx)
}

// flush settles the calls that wait.
func (s *stream) flush(ctx context.Context) error {
	if s.known == nil || s.knownBytes > mostKnownBytes {
		s.known, s.knownBytes = map[[sha256.Size]byte][]Verdict{}, 0
	}
	var calls []Call
	var answers [][]Verdict
	for _, w := range s.waiting {
		if s.known[w.key] == nil {
			s.known[w.key] = make([]Verdict, len(s.subjects))
			calls, answers = append(calls, w.Call), append(answers, s.known[w.key])
		}
	}
	for i, subject := range s.subjects {
		if len(calls) == 0 {
			break
		}
		outcomes, err := s.ask(ctx, subject, calls)
		if err != nil {
			return err
		}
		for j, o := range outcomes {
			answers[j][i] = o.Verdict
			answers[j][i].Reason = brief(o.Reason, reasonBytes)
			s.knownBytes += verdictBytes + len(answers[j][i].Reason)
		}
	}
	for _, w := range s.waiting {
		if err := s.use(w.Call, s.known[w.key]); err != nil {
			return err
		}
	}
	clear(s.waiting)
	s.waiting, s.waitingBytes = s.waiting[:0], 0
	return nil
}

// brief copies the start of a long text, so that the rest can be freed.
func brief(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
