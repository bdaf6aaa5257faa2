package gate

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"sync"
	"time"

	"agy-auto/gate/agy/hook"
)

// answerWithin is just under agy's 30 seconds, after which it kills a hook.
// Its documentation says that the call then runs, so the gate answers first.
const answerWithin = 28 * time.Second

// Answer reads one payload and sends one reply.
// The work is done on the caller's goroutine: if time runs out, send is called from another, and should end the process.
func (g *Gate) Answer(payload io.Reader, send func(hook.Reply)) {
	var once sync.Once
	reply := func(v Verdict) { once.Do(func() { send(v.Reply(g.AutoApproves)) }) }
	defer time.AfterFunc(answerWithin, func() { reply(Broken(errors.New("no verdict was reached in time"))) }).Stop()
	if call, err := hook.Read(payload); err != nil {
		reply(g.Refuse(err))
	} else {
		reply(g.Judge(context.Background(), call))
	}
}

// ExplainEach replies to a payload on each line, as Explain does: a process for each would cost ten times as much.
func (g *Gate) ExplainEach(payloads io.Reader, replies io.Writer) error {
	lines := bufio.NewScanner(payloads)
	lines.Buffer(nil, math.MaxInt) // hook.Read refuses what is too long
	for lines.Scan() {
		call, err := hook.Read(bytes.NewReader(lines.Bytes()))
		var v Verdict
		if err != nil {
			v = Broken(err)
		} else {
			v = g.Explain(context.Background(), call)
		}
		if err := v.Reply(g.AutoApproves).Write(replies); err != nil {
			return err
		}
	}
	return lines.Err()
}

// Reply is the verdict in agy's terms.
func (v Verdict) Reply(autoApprove bool) hook.Reply {
	switch {
	case v.DryRun && (!v.Allow || findings(v.Decision.Findings).needJail()):
		// Never granted: a gate that only watches must not lift agy's own prompts for these.
		return hook.Reply{Decision: hook.Allow}
	case !v.Allow:
		return hook.Reply{Decision: hook.Deny, Reason: v.Reason}
	case autoApprove:
		return hook.Reply{Decision: hook.AutoApprove, Reason: v.Reason, CommandLine: v.Rewrite}
	}
	return hook.Reply{Decision: hook.Allow, Reason: v.Reason, CommandLine: v.Rewrite}
}
