// Package approval lets a person, and nobody else, release a denied call once.
package approval

import (
	"fmt"
	"os"
	"strconv"
	"time"

	"agy-auto/gate/agy/transcript"
	"agy-auto/gate/effect"
	"agy-auto/internal/state"
	"agy-auto/sandbox/grant"
)

// MaxLife is the longest that a token lasts.
const MaxLife = time.Hour

// echoWindow is how long after a token is spent the same call may come again
// through a second registration of the gate: two of agy's hook timeouts.
const echoWindow = time.Minute

// Request is a denied call that a person may release.
type Request struct {
	// A token is bound to everything from here to Exemption.
	Conversation transcript.Conversation
	Tool         string
	// Action is the normalised command, or the arguments of any other tool.
	Action string
	Dir    string
	// Scripts are the files whose contents must stay as they were.
	Scripts []string
	// Findings are all that holds the call back, with paths resolved: the same
	// words may reach another file once a link is moved or a glob matches more.
	Findings []Finding
	// Grant is the jail that the call would get, or Exemption the id of the reason for none.
	Grant     *grant.Grant
	Exemption string

	// Step and CallID tell one call seen twice from two calls. Before agy 1.5.4
	// there is no CallID.
	Step   int
	CallID string

	// The rest is for the person who approves in a terminal. Terms says what approval would open.
	Summary, Rule, Terms string
	// Always is the narrowest change of policy that allows the call, if any does.
	Always []Addition
}

// Finding is one rule's objection to one effect.
type Finding struct {
	Rule   string
	Kind   effect.Kind
	Extent effect.Extent
	Target string
}

// binding is the digest of all that a token is bound to.
func (r Request) binding() string {
	var findings []string
	for _, f := range r.Findings {
		findings = append(findings, f.Rule, f.Kind.String(), strconv.Itoa(int(f.Extent)), f.Target)
	}
	jail := r.Exemption
	if r.Grant != nil {
		opens := *r.Grant
		if opens.Conversation = ""; opens.Access == grant.OnlyReads {
			opens.Access = grant.ReadWrite
		}
		jail = grant.Rewrite("", opens, "")
	}
	return state.Key(r.Conversation.ID, r.Conversation.Path, r.Tool, r.Action, r.Dir, jail,
		state.Key(findings...), state.Contents(r.Scripts))
}

// Addition is one value for a list in the user's policy.
type Addition struct {
	Table string `json:"table"`
	Key   string `json:"key"`
	Value string `json:"value"`
}

func (a Addition) String() string { return fmt.Sprintf("%q to [%s] %s", a.Value, a.Table, a.Key) }

// Outcome is what became of a Request.
type Outcome struct {
	Token string
	// Approved means that Token is now spent, and the call may run.
	Approved bool
	// TerminalOnly means that a reply in chat would not count.
	TerminalOnly bool
}

// Instruction tells the reader of a denial how a person releases the call.
func (o Outcome) Instruction() string {
	if o.TerminalOnly {
		return "Ask the user to run 'agy-auto approve " + o.Token + "' in their own terminal to proceed."
	}
	return "Reply '" + transcript.ApprovalLine(o.Token) + "' in chat to proceed."
}

// Decide spends the request's token if a person has approved it. Otherwise it
// returns the token that waits, issuing one if need be. After an error the
// call must not run.
func (s Store) Decide(r Request) (Outcome, error) { return s.decide(r, true) }

// Redeem is Decide for a call that a model may yet allow: it issues no token.
func (s Store) Redeem(r Request) (Outcome, error) { return s.decide(r, false) }

func (s Store) decide(r Request, mayIssue bool) (Outcome, error) {
	binding := r.binding()
	spent := spentPrefix + state.Key(binding, strconv.Itoa(r.Step), r.CallID)
	unlock, err := s.lock()
	if err != nil {
		return Outcome{}, err
	}
	defer unlock()

	if token, ok := s.justSpent(spent); ok && (r.Step != 0 || r.CallID != "") {
		// With only a step, this could also be a second, identical call in that step. So it passes just once more.
		if r.CallID == "" {
			err = os.Remove(s.path(spent))
		}
		return Outcome{Token: token, Approved: err == nil}, err
	}
	ticket, err := s.read(waitingPrefix + binding)
	live := err == nil && !s.expired(ticket)
	switch {
	case !live && !mayIssue:
		return Outcome{}, nil
	case !live:
		if ticket, err = s.issue(r, binding); err != nil {
			return Outcome{}, fmt.Errorf("issuing a token: %w", err)
		}
	case ticket.Approved, !s.TerminalOnly && r.Conversation.Approves(ticket.Token, ticket.Issued):
		if err := s.spend(binding, spent); err != nil {
			return Outcome{}, fmt.Errorf("spending token %s: %w", ticket.Token, err)
		}
		return Outcome{Token: ticket.Token, Approved: true}, nil
	}
	return Outcome{Token: ticket.Token, TerminalOnly: s.TerminalOnly || ticket.Subagent}, nil
}
