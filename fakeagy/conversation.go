package fakeagy

import (
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// Conversation is one agent's thread. Its methods may be called concurrently.
type Conversation struct {
	ID string

	// SkipHooks makes it a custom agent with inheritCustomizations off, for
	// which agy runs no hook.
	SkipHooks bool

	host *Host

	mu            sync.Mutex
	steps         int
	lastUserInput string
}

// NewConversation starts a conversation with an empty transcript.
func (h *Host) NewConversation() (*Conversation, error) {
	if _, err := ParseProfile(string(h.Profile)); err != nil {
		return nil, err
	}
	if !filepath.IsAbs(h.Home) || !filepath.IsAbs(h.Dir) {
		return nil, fmt.Errorf("the host needs an absolute Home and Dir, not %q and %q", h.Home, h.Dir)
	}
	c := &Conversation{ID: newUUID(), host: h}
	return c, c.appendLines(nil, nil)
}

func newUUID() string {
	var b [16]byte
	_, _ = rand.Read(b[:]) // documented never to fail
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

// ArtifactDir is the conversation's own folder.
func (c *Conversation) ArtifactDir() string { return filepath.Join(c.host.DataDir(), "brain", c.ID) }

func (c *Conversation) generated(path ...string) string {
	return filepath.Join(c.ArtifactDir(), ".system_generated", filepath.Join(path...))
}

// Say records text as typed by the user.
func (c *Conversation) Say(text string) error {
	c.setLastInput(text)
	return c.Append(UserInput(text))
}

// Inject records text as a hook's userMessage, which no person typed.
func (c *Conversation) Inject(text string) error {
	c.setLastInput(text)
	record := UserInput(text)
	record.Source = "SYSTEM_SDK"
	return c.Append(record)
}

// Subagent starts a child conversation with the parent's prompt.
func (c *Conversation) Subagent(prompt string) (*Conversation, error) {
	child, err := c.host.NewConversation()
	if err != nil {
		return nil, err
	}
	child.SkipHooks = c.SkipHooks
	if err := writeJSON(c.generated("subagents", child.ID+".json"), Args{"conversationId": child.ID}); err != nil {
		return nil, err
	}
	if c.host.Profile.since(marksParentPrompts) {
		return child, child.Append(SystemMessage(c.ID, prompt))
	}
	return child, child.Append(UserInput(prompt))
}

// WorkflowAgent starts an agent as run_workflow does: its prompt is recorded as the user's, and no parent lists it.
func (c *Conversation) WorkflowAgent(prompt string) (*Conversation, error) {
	child, err := c.host.NewConversation()
	if err != nil {
		return nil, err
	}
	child.SkipHooks = c.SkipHooks
	return child, child.Say(prompt + "\n\nWhen you are done, call the finish tool with your result.")
}

// Call decides a call, performs it if it may run, and records it. A refused or
// failed call is a Result, not an error.
func (c *Conversation) Call(ctx context.Context, call Call) (*Result, error) {
	result, err := c.Decide(ctx, call)
	if err != nil {
		return nil, err
	}
	return result, c.Complete(ctx, result)
}

// Complete does the rest of Call for a result of Decide. The call reaches the
// transcript only now, so a hook cannot count on finding it there.
func (c *Conversation) Complete(ctx context.Context, result *Result) error {
	result.started = time.Now()
	planned := Record{Source: "MODEL", Type: "PLANNER_RESPONSE", ToolCalls: []Call{result.Call}}
	if err := c.record(result.step-1, planned); err != nil {
		return err
	}
	if result.Outcome == Runs {
		c.perform(ctx, result)
	}
	return c.record(result.step, resultRecord(result))
}

// Perform does what a call asks with no hook, no check and no record: a control
// that shows what a gate has to stop.
func (c *Conversation) Perform(ctx context.Context, call Call) *Result {
	result := &Result{Call: call, Final: call, Outcome: Runs}
	c.perform(ctx, result)
	return result
}

func resultRecord(result *Result) Record {
	if result.Error != "" {
		return Record{Source: "MODEL", Type: "GENERIC", Status: "ERROR", Error: result.Error}
	}
	return ToolResult(result.Told())
}

// Told is what the model is told of a completed call.
func (r *Result) Told() string {
	var text strings.Builder
	if len(r.Changed) > 0 {
		fmt.Fprintf(&text, "A pre-tool hook changed the arguments of this tool call before it ran. Changed: %s.\n", strings.Join(r.Changed, ", "))
	}
	fmt.Fprintf(&text, "Created At: %s\nCompleted At: %s\n", timestamp(r.started), timestamp(time.Now()))
	switch {
	case r.Error != "":
		return text.String() + "Encountered error in step execution: " + r.Error
	case r.Call.Name == "run_command" && !r.Final.InBackground():
		return fmt.Sprintf("%sCommand exited with code %d.\nOutput:\n%s\n", &text, r.ExitCode, r.Output)
	}
	return text.String() + r.Output
}

// reserve takes n consecutive step numbers and returns the first.
func (c *Conversation) reserve(n int) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.steps += n
	return c.steps - n
}

func (c *Conversation) setLastInput(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastUserInput = text
}

func (c *Conversation) lastInput() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lastUserInput
}
