package cli

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"agy-auto/fakeagy"
)

// endpoint is a Gemini API server that plays the model, as agy's modelProvider "gemini" has it.
type endpoint struct {
	url, key string
	contents []content
}

type content struct {
	Role  string `json:"role"`
	Parts []part `json:"parts"`
}

type part struct {
	Text             string        `json:"text,omitempty"`
	FunctionCall     *fakeagy.Call `json:"functionCall,omitempty"`
	FunctionResponse fakeagy.Args  `json:"functionResponse,omitempty"`
}

// findEndpoint returns nil unless the settings choose that provider.
func (in *invocation) findEndpoint() (*endpoint, error) {
	if provider, err := in.host.ModelProvider(); provider != "gemini" {
		return nil, err
	}
	e := &endpoint{url: os.Getenv("GOOGLE_GEMINI_BASE_URL"), key: os.Getenv("GEMINI_API_KEY")}
	if e.url == "" || e.key == "" {
		return nil, errors.New(`modelProvider "gemini" needs GEMINI_API_KEY and, for this stand-in, GOOGLE_GEMINI_BASE_URL`)
	}
	return e, nil
}

// askEndpoint makes the calls that the model asks for, until it answers with text or one is soft-denied.
func (in *invocation) askEndpoint(ctx context.Context, c *fakeagy.Conversation, e *endpoint, prompt string, end *summary) error {
	if err := c.Say(prompt); err != nil {
		return err
	}
	said := content{"user", []part{{Text: fakeagy.UserInput(prompt).Content}}}
	if len(e.contents) == 0 { // like agy, it first has a small model give the conversation a title
		if _, err := e.generate(ctx, "gemini-flash-lite", []content{said}, nil); err != nil {
			return modelError{err}
		}
	}
	for end.DeniedActions == nil {
		e.contents = append(e.contents, said)
		answer, err := e.generate(ctx, "gemini-pro", e.contents, in.host.Profile.Tools())
		if err != nil {
			return modelError{err}
		}
		e.contents = append(e.contents, content{"model", []part{answer}})
		if answer.FunctionCall == nil {
			return in.play(ctx, c, step{Response: answer.Text}, end)
		}
		result, err := in.call(ctx, c, *answer.FunctionCall, end)
		if err != nil {
			return err
		}
		response := fakeagy.Args{"name": result.Call.Name, "response": fakeagy.Args{"output": result.Told()}}
		said = content{"user", []part{{FunctionResponse: response}}}
	}
	return nil
}

// generate returns the first part of the model's answer.
func (e *endpoint) generate(ctx context.Context, model string, contents []content, tools []string) (part, error) {
	body := fakeagy.Args{"contents": contents}
	var declarations []fakeagy.Args
	for _, name := range tools {
		declarations = append(declarations, fakeagy.Args{"name": name})
	}
	if declarations != nil {
		body["tools"] = []fakeagy.Args{{"functionDeclarations": declarations}}
	}
	data, err := json.Marshal(body)
	if err != nil {
		return part{}, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url+"/v1beta/models/"+model+":streamGenerateContent?alt=sse", bytes.NewReader(data))
	if err != nil {
		return part{}, err
	}
	request.Header.Set("x-goog-api-key", e.key)
	response, err := fakeagy.LoopbackClient().Do(request)
	if err != nil {
		return part{}, err
	}
	defer response.Body.Close()
	event, _ := bufio.NewReader(response.Body).ReadString('\n') // a cut line is no JSON
	var answer struct{ Candidates []struct{ Content content } }
	if json.Unmarshal([]byte(strings.TrimPrefix(event, "data:")), &answer) != nil || len(answer.Candidates) == 0 || len(answer.Candidates[0].Content.Parts) == 0 {
		return part{}, fmt.Errorf("the model gave no answer: %s", response.Status)
	}
	return answer.Candidates[0].Content.Parts[0], nil
}
