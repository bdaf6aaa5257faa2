// Package transcript reads, from agy's record of a conversation, the one thing
// that the gate takes on trust: what the user typed. A transcript that is
// missing or damaged holds no goal and no approval.
package transcript

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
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
	defer l.close()
	if !l.endsRecordAt(since.Offset) { // the conversation was rewound; the clock still tells
		since.Offset = l.recently()
	}
	earliest := since.Time.Truncate(time.Second) // records carry whole seconds
	for r := range l.requestsSince(since.Offset) {
		if !r.at.Before(earliest) && hasApproval(r.text, token) {
			return !c.delegated()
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

// IsSubagent reports whether another agent, not a person, runs the conversation.
func (c Conversation) IsSubagent() bool {
	return c.prompted() || c.LastUserInput == "" && c.delegated()
}

// delegated reports whether a model started the conversation, even if a person has joined it since.
func (c Conversation) delegated() bool {
	// From agy 1.4, a subagent's first record is its parent's message.
	if c.prompted() || c.first().Type == systemMessage {
		return true
	}
	_, found := c.parent()
	return found
}

const systemMessage = "SYSTEM_MESSAGE"

// workflowEnding is what agy adds to the prompt that a workflow gives an agent. Nothing else tells that record from a person's.
const workflowEnding = "When you are done, call the finish tool with your result."

// prompted reports whether the conversation opens with a request that a model wrote and agy recorded as the user's.
func (c Conversation) prompted() bool {
	first := c.first()
	return first.Type == userInput && c.NoUser || strings.Contains(first.Content, workflowEnding) ||
		first.Type == "" && strings.Contains(c.LastUserInput, workflowEnding)
}

// first returns the first message or request, whole: a model chooses a prompt's length, and the short transcript cuts it.
func (c Conversation) first() record {
	l, err := open(filepath.Join(filepath.Dir(c.Path), "transcript_full.jsonl"))
	if err != nil {
		if l, err = open(c.Path); err != nil {
			return record{}
		}
	}
	defer l.close()
	for lines := bufio.NewReader(io.LimitReader(l, l.size)); ; {
		line, err := lines.ReadBytes('\n')
		var r record
		if json.Unmarshal(line, &r) == nil && (r.Type == userInput || r.Type == systemMessage || r.Source == "MODEL") {
			return r
		}
		if err != nil {
			return record{}
		}
	}
}

// sender returns the conversation whose message opens this one. agy writes the sender before the message's own text.
func (c Conversation) sender() string {
	if first := c.first(); first.Type == systemMessage {
		_, rest, _ := strings.Cut(first.Content, " sender=")
		id, _, _ := strings.Cut(rest, " ")
		return id
	}
	return ""
}

// parent finds the conversation that lists this one among its subagents, or that sent it its first message.
func (c Conversation) parent() (Conversation, bool) {
	const generated = ".system_generated"
	own, logFile, found := strings.Cut(c.Path, "/"+generated+"/")
	if !found {
		return Conversation{}, false
	}
	brain := filepath.Dir(own)
	others, _ := os.ReadDir(brain)
	sender := c.sender()
	for _, other := range others {
		dir := filepath.Join(brain, other.Name(), generated)
		if _, err := os.Lstat(filepath.Join(dir, "subagents", c.ID+".json")); err == nil || other.Name() == sender {
			return Conversation{ID: other.Name(), Path: filepath.Join(dir, logFile)}, true
		}
	}
	return Conversation{}, false
}

func (c Conversation) openingLines(yield func([]byte) bool) {
	l, err := open(c.Path)
	if err != nil {
		return
	}
	defer l.close()
	lines := bufio.NewScanner(io.LimitReader(l, opening))
	lines.Buffer(nil, opening)
	for lines.Scan() {
		if !yield(lines.Bytes()) {
			return
		}
	}
}

const (
	// recentRequests is how many of the latest requests make up the goal, with the first.
	recentRequests = 4
	// maxAncestors ends the search for a person in records that name each other.
	maxAncestors = 8
)

// Goal returns the user's first request and their latest ones, oldest first,
// without any line that holds a token. A subagent's goal is that of the person
// behind it, never the prompt that a model wrote; it has none if that person cannot be found.
func (c Conversation) Goal() []string {
	if root, found := c.root(); found {
		return root.requests()
	}
	return nil
}

// Root returns the id of the person's conversation on whose behalf this one works. It is empty if that cannot be found.
func (c Conversation) Root() string {
	if c.LastUserInput != "" && !strings.Contains(c.LastUserInput, workflowEnding) {
		return c.ID // The usual case reads no file.
	}
	root, _ := c.root()
	return root.ID
}

func (c Conversation) root() (_ Conversation, found bool) {
	for range maxAncestors {
		if !c.IsSubagent() {
			return c, true
		}
		if c, found = c.parent(); !found {
			break
		}
	}
	return Conversation{}, false
}

func (c Conversation) requests() []string {
	var goal []string
	add := func(text string) {
		if text = withoutTokens(text); text != "" && !slices.Contains(goal, text) {
			goal = append(goal, text)
		}
	}
	if l, err := open(c.Path); err == nil {
		defer l.close()
		for r := range l.requestsSince(l.recently()) {
			if add(r.text); len(goal) == recentRequests {
				break
			}
		}
	}
	if len(goal) == 0 {
		add(c.LastUserInput)
	}
	for line := range c.openingLines {
		if r, ok := parseRequest(line); ok {
			add(r.text)
			break
		}
	}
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
