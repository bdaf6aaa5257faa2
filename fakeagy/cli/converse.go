package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"agy-auto/fakeagy"
)

type modelError struct{ error }

// summary is how a run ends.
type summary struct {
	ConversationID string         `json:"conversation_id,omitempty"`
	Status         string         `json:"status"`
	Response       string         `json:"response"`
	DeniedActions  []deniedAction `json:"denied_actions,omitempty"`
	Command        fakeagy.Args   `json:"command,omitempty"`
}

type deniedAction struct {
	Action      string `json:"action"`
	DisplayName string `json:"display_name"`
}

// converse takes a turn for the prompt, or for each message on standard input.
func (in *invocation) converse(ctx context.Context) error {
	steps, err := readScript(os.Getenv("FAKEAGY_SCRIPT"))
	if err != nil {
		return err
	}
	model, err := in.findEndpoint()
	if err != nil {
		return err
	}
	c, err := in.open()
	if err != nil {
		return err
	}
	reply := func(ctx context.Context, prompt string, end *summary) error {
		if model != nil {
			return in.askEndpoint(ctx, c, model, prompt, end)
		}
		return in.playScript(ctx, c, append([]step{{User: prompt}}, steps...), end)
	}
	if in.inputFormat != streamJSON {
		return in.turn(ctx, c, cmp.Or(in.prompt, in.interactivePrompt), reply)
	}
	for messages := json.NewDecoder(in.stdin); ; {
		var line struct {
			Event   string
			Message struct{ Content string }
		}
		switch err := messages.Decode(&line); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil || line.Event != "user":
			return errors.New(`each line of input must be {"event":"user","message":{"content":"..."}}`)
		}
		if err := in.turn(ctx, c, line.Message.Content, reply); err != nil {
			return err
		}
	}
}

// turn has the model reply to one prompt, and prints how that ended.
func (in *invocation) turn(ctx context.Context, c *fakeagy.Conversation, prompt string, reply func(context.Context, string, *summary) error) error {
	if !in.host.Interactive && in.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, in.timeout)
		defer cancel()
	}
	end := summary{ConversationID: c.ID, Status: "SUCCESS"}
	err := reply(ctx, prompt, &end)
	if ctx.Err() != nil {
		return modelError{ctx.Err()}
	}
	if err != nil {
		return err
	}
	if end.DeniedActions != nil {
		end.Response = ""
		fmt.Fprintf(in.stderr, "jetski: no output produced: a tool needed the %q permission, which print mode cannot ask for\n",
			end.DeniedActions[0].Action)
	}
	return in.finish(end)
}

func (in *invocation) playScript(ctx context.Context, c *fakeagy.Conversation, steps []step, end *summary) error {
	for _, s := range steps {
		if err := in.play(ctx, c, s, end); err != nil || end.DeniedActions != nil {
			return err
		}
	}
	return nil
}

func (in *invocation) open() (c *fakeagy.Conversation, err error) {
	if in.conversation != "" {
		c, err = in.host.Resume(in.conversation)
	} else {
		c, err = in.host.NewConversation()
	}
	if err == nil && in.agent != "" {
		err = c.UseAgent(in.agent)
	}
	if err != nil {
		return nil, err
	}
	if in.format != streamJSON {
		return c, nil
	}
	return c, printJSON(in.stdout, fakeagy.Args{"event": "init", "conversation_id": c.ID, "init": fakeagy.Args{"cwd": in.host.Dir}})
}

// play takes one step. Until the script gives a response, the last call's result
// stands as one, as if the model reported it.
func (in *invocation) play(ctx context.Context, c *fakeagy.Conversation, s step, end *summary) error {
	switch {
	case s.Error != "":
		return modelError{errors.New(s.Error)}
	case s.User != "":
		return c.Say(s.User)
	case s.Response != "":
		end.Response = s.Response + "\n"
		return c.Append(fakeagy.ModelResponse(s.Response))
	}
	for _, call := range s.calls(&in.host, cmp.Or(in.prompt, in.interactivePrompt)) {
		result, err := in.call(ctx, c, call, end)
		if err != nil || end.DeniedActions != nil {
			return err
		}
		end.Response = strings.TrimSuffix(cmp.Or(result.Error, result.Output), "\n") + "\n"
	}
	return nil
}

// call makes one of the model's calls and reports it. A soft denial ends the turn.
func (in *invocation) call(ctx context.Context, c *fakeagy.Conversation, call fakeagy.Call, end *summary) (*fakeagy.Result, error) {
	result, err := c.Call(ctx, call)
	if err != nil {
		return nil, err
	}
	if result.Outcome == fakeagy.SoftDenied {
		end.DeniedActions = []deniedAction{{cmp.Or(call.Action(), call.Name), pascalCase(call.Name)}}
	}
	return result, errors.Join(logResult(result), in.streamResult(result))
}

func pascalCase(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool { return r == '_' })
	for i, word := range words {
		words[i] = strings.ToUpper(word[:1]) + word[1:]
	}
	return strings.Join(words, "")
}

func logResult(result *fakeagy.Result) error {
	path := os.Getenv("FAKEAGY_LOG")
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return fmt.Errorf("FAKEAGY_LOG: %w", err)
	}
	return errors.Join(printJSON(file, result), file.Close())
}

func (in *invocation) streamResult(result *fakeagy.Result) error {
	info := fakeagy.Args{"name": result.Call.Name, "parameters": result.Call.Args, "output": result.Output}
	state := "DONE"
	if result.Error != "" {
		state, info["error"] = "ERROR", fakeagy.Args{"message": result.Error}
	}
	return in.stream("step_update", fakeagy.Args{"step_type": "tool", "state": state, "tool_name": result.Call.Name, "tool_info": info})
}

func (in *invocation) stream(event string, body any) error {
	if in.format != streamJSON {
		return nil
	}
	return printJSON(in.stdout, fakeagy.Args{"event": event, event: body})
}

func (in *invocation) finish(end summary) error {
	switch in.format {
	case "json":
		return printJSON(in.stdout, end)
	case "text":
		_, err := fmt.Fprint(in.stdout, end.Response)
		return err
	}
	return in.stream("result", end)
}
