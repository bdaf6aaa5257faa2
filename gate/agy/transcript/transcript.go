// Package transcript reads, from agy's record of a conversation, the one thing
// that the gate takes on trust: what the user typed. A transcript that is
// missing or damaged holds no goal and no approval.
package transcript

import (
	"os"
	"slices"
	"strings"
	"time"
)

// Conversation is what a hook payload says of the conversation behind a call.
type Conversation struct {
	ID string
	// Path is the transcript file.
	Path string
	// LastUserInput is empty before agy 1.4.7, and in a subagent.
	LastUserInput string
	// NoUser is set when the payload has that field, and it is empty: no person has spoken.
	NoUser bool
}

// Mark is a moment in a conversation.
type Mark struct {
	Offset int64     `json:"offset"`
	Time   time.Time `json:"time"`
}

// Mark returns the present end of the conversation.
func (c Conversation) Mark(now time.Time) Mark {
	mark := Mark{Time: now}
	if info, err := os.Stat(c.Path); err == nil {
		mark.Offset = info.Size()
	}
	return mark
}

const approveWord = "agy-approve"

// ApprovalLine is what the user types to approve a token.
func ApprovalLine(token string) string { return "> " + approveWord + " " + token }

// Approves reports whether, after since, the user typed the token's approval
// on a line of its own. In a subagent's conversation the "user" is a model.
func (c Conversation) Approves(token string, since Mark) bool {
	l, err := open(c.Path)
	if err != nil {
		return false
	}
	defer l.Close()
	if !l.endsRecordAt(since.Offset) { // the conversation was rewound; the clock still tells
		since.Offset = l.recently()
	}
	earliest := since.Time.Truncate(time.Second) // records carry whole seconds
	for r := range l.requests(since.Offset, l.size) {
		if !r.at.Before(earliest) && hasApproval(r.text, token) {
			return !c.delegated(c.first())
		}
	}
	return false
}

func hasApproval(text, token string) bool {
	// A terminal hands over the line breaks in a paste as carriage returns.
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		words := strings.Fields(strings.TrimPrefix(strings.TrimSpace(line), ">"))
		if len(words) == 2 && strings.EqualFold(words[0], approveWord) && strings.EqualFold(words[1], token) {
			return true
		}
	}
	return false
}

// recentRequests is how many of the latest requests make up the goal, with the first.
const recentRequests = 4

// Goal returns the user's first request and their latest ones, oldest first,
// without any line that holds a token. A subagent's goal is that of the person
// behind it, never the prompt that a model wrote; it has none if that person cannot be found.
func (c Conversation) Goal() []string {
	if root, found := c.root(); found {
		return root.requests()
	}
	return nil
}

func (c Conversation) requests() []string {
	var goal []string
	add := func(text string) {
		if text = withoutTokens(text); text != "" && !slices.Contains(goal, text) {
			goal = append(goal, text)
		}
	}
	var latest []request
	var first request
	if l, err := open(c.Path); err == nil {
		defer l.Close()
		latest = slices.Collect(l.requests(l.recently(), l.size))
		for first = range l.requests(0, opening) {
			break
		}
	}
	for _, r := range slices.Backward(latest) {
		if add(r.text); len(goal) == recentRequests {
			break
		}
	}
	if len(goal) == 0 {
		add(c.LastUserInput)
	}
	add(first.text)
	slices.Reverse(goal)
	return goal
}

func withoutTokens(text string) string {
	var kept strings.Builder
	for line := range strings.Lines(text) {
		if lower := strings.ToLower(line); !strings.Contains(lower, approveWord) && !strings.Contains(lower, "agy-auto approve") {
			kept.WriteString(line)
		}
	}
	return strings.TrimSpace(kept.String())
}
