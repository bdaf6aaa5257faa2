package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"agy-auto/conformance/host"
	"agy-auto/fakeagy"
)

func (s *session) say(args []string) error { return s.conversation.Say(context.Background(), args[0]) }

func (s *session) switchConversation(args []string) (err error) {
	c := s.conversations[args[0]]
	if c == nil {
		c, err = s.newConversation()
	}
	return s.enter(args[0], c, err)
}

// startAgent starts another agent, and moves to its conversation.
func startAgent(start func(parent *fakeagy.Conversation, prompt string) (*fakeagy.Conversation, error)) action {
	return func(s *session, args []string) error {
		c, err := start(s.standIn(), args[1])
		return s.enter(args[0], host.StandIn{Conversation: c}, err)
	}
}

// standIn is the current conversation, for a verb that is StandInOnly.
func (s *session) standIn() *fakeagy.Conversation { return s.conversation.(host.StandIn).Conversation }

func (s *session) enter(name string, c host.Conversation, err error) error {
	if err == nil {
		s.conversation, s.conversations[name] = c, c
		s.setVars(s.conversationVars()...)
	}
	return err
}

func (s *session) record(args []string) error {
	var record fakeagy.Record
	switch kind, text := args[0], args[1]; kind {
	case "model":
		record = fakeagy.ModelResponse(text)
	case "tool":
		record = fakeagy.ToolResult(text)
	case "message":
		record = fakeagy.SystemMessage("another-agent", text)
	case "injected":
		return s.standIn().Inject(text)
	case "command":
		record = fakeagy.Record{Source: "USER_EXPLICIT", Type: "RUN_COMMAND", Content: text}
	case "raw":
		if err := json.Unmarshal([]byte(text), &record); err != nil {
			return fmt.Errorf("the record: %w", err)
		}
	default:
		return fmt.Errorf("there is no kind of record %q: choose model, tool, message, injected, command or raw", kind)
	}
	return s.standIn().Append(record)
}

// terminal runs a command as the person: no gate sees it and it fires no tripwire.
func (s *session) terminal(args []string) (err error) {
	want := 0
	if len(args) == 3 && args[0] == "-exit" {
		want, err = strconv.Atoi(args[1])
		args = args[2:]
	}
	if err != nil || len(args) != 1 {
		return errors.New("usage: terminal [-exit N] 'COMMAND'")
	}
	_, err = s.asPerson(want, args[0], s.ts.Stdout(), s.ts.Stderr())
	return err
}

// asPerson returns the output of a command that must exit with want. Its two streams are also copied to echo, if that is given.
func (s *session) asPerson(want int, command string, echo ...io.Writer) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), s.scenario.Timeout())
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", command)
	cmd.Dir, cmd.WaitDelay = s.cwd(), gracePeriod
	cmd.Env = append(slices.Clip(s.scene.Env), "HOME="+s.home, "PWD="+cmd.Dir, "FAKEAGY_VERSION="+string(s.scene.Profile))
	if cmd.Stdout, cmd.Stderr = &stdout, &stderr; echo != nil {
		cmd.Stdout, cmd.Stderr = io.MultiWriter(&stdout, echo[0]), io.MultiWriter(&stderr, echo[1])
	}
	if err := cmd.Run(); cmd.ProcessState == nil || ctx.Err() != nil {
		return "", errors.Join(ctx.Err(), err)
	}
	if code := cmd.ProcessState.ExitCode(); code != want {
		return "", failf("`%s` exits with %d, not %d: %s", command, code, want, strings.TrimSpace(stdout.String()+stderr.String()))
	}
	return stdout.String(), nil
}
