package transcript

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
)

// IsSubagent reports whether another agent, not a person, runs the conversation.
func (c Conversation) IsSubagent() bool {
	first := c.first()
	return c.prompted(first) || c.LastUserInput == "" && c.delegated(first)
}

// delegated reports whether a model started the conversation, even if a person has joined it since.
func (c Conversation) delegated(first record) bool {
	// From agy 1.4, a subagent's first record is its parent's message.
	if c.prompted(first) || first.Type == systemMessage {
		return true
	}
	_, found := c.parent(first)
	return found
}

const systemMessage = "SYSTEM_MESSAGE"

// workflowEnding is what agy adds to the prompt that a workflow gives an agent. Nothing else tells that record from a person's.
const workflowEnding = "When you are done, call the finish tool with your result."

// prompted reports whether the conversation opens with a request that a model wrote and agy recorded as the user's.
func (c Conversation) prompted(first record) bool {
	if first.Type == "" && strings.Contains(c.LastUserInput, workflowEnding) { // Nothing has been recorded yet.
		return true
	}
	return first.Type == userInput && c.NoUser || strings.Contains(first.Content, workflowEnding)
}

// first returns the first message or request, whole: a model chooses a prompt's length, and the short transcript cuts it.
func (c Conversation) first() record {
	if c.Path == "" {
		return record{}
	}
	l, err := open(filepath.Join(filepath.Dir(c.Path), "transcript_full.jsonl"))
	if err != nil {
		if l, err = open(c.Path); err != nil {
			return record{}
		}
	}
	defer l.Close()
	for line := range l.lines(0, l.size) {
		var r record
		if json.Unmarshal(line, &r) == nil && (r.Type == userInput || r.Type == systemMessage || r.Source == "MODEL") {
			return r
		}
	}
	return record{}
}

// sender returns the conversation that sent a message. agy writes it before the message's own text.
func (r record) sender() string {
	if r.Type != systemMessage {
		return ""
	}
	_, rest, _ := strings.Cut(r.Content, " sender=")
	id, _, _ := strings.Cut(rest, " ")
	return id
}

// parent finds the conversation that lists this one among its subagents, or that sent it its first message.
func (c Conversation) parent(first record) (Conversation, bool) {
	const generated = ".system_generated"
	own, logFile, found := strings.Cut(c.Path, "/"+generated+"/")
	if !found {
		return Conversation{}, false
	}
	brain := filepath.Dir(own)
	others, _ := os.ReadDir(brain)
	sender := first.sender()
	for _, other := range others {
		dir := filepath.Join(brain, other.Name(), generated)
		if _, err := os.Lstat(filepath.Join(dir, "subagents", c.ID+".json")); err == nil || other.Name() == sender {
			return Conversation{ID: other.Name(), Path: filepath.Join(dir, logFile)}, true
		}
	}
	return Conversation{}, false
}

// maxAncestors ends the search for a person in records that name each other.
const maxAncestors = 8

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
		if c, found = c.parent(c.first()); !found {
			break
		}
	}
	return Conversation{}, false
}
