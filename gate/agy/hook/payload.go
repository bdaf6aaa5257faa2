// Package hook is agy's side of the gate: the payload that comes in and the reply that goes out.
package hook

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// MaxPayload is the size of the largest payload that is read.
const MaxPayload = 16 << 20

// Call is one tool call and what agy says of its surroundings.
type Call struct {
	Tool string
	Args Object
	// ID is empty before agy 1.5.4, and Step is NoStep when the payload has none.
	ID   string
	Step int

	Conversation, Transcript, LastUserInput string
	Workspaces                              []string
	Artifacts, Cwd                          string
	// NoUser marks a payload whose lastUserInput is there and empty.
	NoUser bool
	// Current marks a payload with a field that only agy 1.4.7 and later send.
	Current bool
}

// NoStep is the Step of a payload without stepIdx.
const NoStep = -1

// Read reads one payload.
func Read(r io.Reader) (Call, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxPayload+1))
	switch {
	case err != nil:
		return Call{}, fmt.Errorf("the payload cannot be read: %w", err)
	case len(data) > MaxPayload:
		_, _ = io.Copy(io.Discard, r) // let agy finish writing, so that it reads the answer
		return Call{}, errors.New("the payload is larger than 16 MB")
	case len(bytes.TrimSpace(data)) == 0:
		return Call{}, errors.New("the payload is empty")
	}
	payload, err := ParseObject(data)
	if err != nil {
		return Call{}, fmt.Errorf("the payload %w", err)
	}
	call := decode(payload)
	return call, payload.Err()
}

// maxValues bounds the memory that decoding takes, which goes by values and not by bytes.
const maxValues = 200_000

// ParseObject reads one JSON object.
func ParseObject(data []byte) (Object, error) {
	if len(data) > maxValues && countValues(data) > maxValues {
		return Object{}, fmt.Errorf("holds more than %d values", maxValues)
	}
	var value any
	if err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &value); err != nil {
		return Object{}, fmt.Errorf("is not valid JSON: %w", err)
	}
	fields, ok := value.(map[string]any)
	if !ok {
		return Object{}, errors.New("is not a JSON object")
	}
	return NewObject(fields), nil
}

func countValues(data []byte) (n int) {
	inString := false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case !inString && (c == ',' || c == '[' || c == '{'):
			n++
		}
	}
	return n
}

func decode(payload Object) Call {
	toolCall := payload.Object("toolCall")
	return Call{
		Tool:          toolCall.Required("name"),
		Args:          toolCall.Object("args"),
		ID:            toolCall.Text("id"),
		Step:          payload.Int("stepIdx", NoStep),
		Conversation:  payload.Text("conversationId"),
		Transcript:    payload.Text("transcriptPath"),
		LastUserInput: payload.Text("lastUserInput"),
		NoUser:        payload.Has("lastUserInput") && payload.Text("lastUserInput") == "",
		Workspaces:    payload.Texts("workspacePaths"),
		Artifacts:     payload.Text("artifactDirectoryPath"),
		Cwd:           payload.Text("cwd"),
		Current:       payload.Has("lastUserInput") || payload.Has("hookEventName") || payload.Has("cwd") || toolCall.Has("id"),
	}
}
