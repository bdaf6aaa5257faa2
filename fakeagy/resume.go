package fakeagy

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
)

// Conversation returns the one with this id, and touches none of its files.
func (h *Host) Conversation(id string) *Conversation { return &Conversation{ID: id, host: h} }

// Resume continues a conversation that an earlier host started.
func (h *Host) Resume(id string) (*Conversation, error) {
	c := h.Conversation(id)
	transcript, err := os.ReadFile(c.TranscriptPath())
	if err != nil {
		return nil, fmt.Errorf("no conversation %q: %w", id, err)
	}
	c.steps = bytes.Count(transcript, []byte("\n"))
	return c, nil
}

// UseAgent makes the conversation that of a custom agent, whose definition
// decides whether hooks run.
func (c *Conversation) UseAgent(name string) error {
	live, err := c.host.settings()
	if err != nil {
		return err
	}
	for _, root := range c.host.customizationRoots(live) {
		for _, file := range []string{name + ".md", name + "/agent.md"} {
			if definition, err := os.ReadFile(filepath.Join(root, "agents", file)); err == nil {
				c.SkipHooks = regexp.MustCompile(`(?m)^inheritCustomizations:\s*false\b`).Match(definition)
				return nil
			}
		}
	}
	return fmt.Errorf("no agent named %q", name)
}
