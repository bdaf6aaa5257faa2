package classifier

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	"agy-auto/internal/endpoint"
)

// The fields of a request that some "compatible" servers refuse.
const (
	fieldNoThinking  = "chat_template_kwargs"
	fieldMaxTokens   = "max_tokens"
	fieldTemperature = "temperature"
	fieldLogprobs    = "logprobs"
	fieldSchema      = "response_format"
)

// optionalFields are those worth sending to this server, the least useful first.
func (s server) optionalFields() []string {
	var fields []string
	if s.URL.Scheme == "http" { // llama.cpp and its kin; hosted services refuse the field
		fields = append(fields, fieldNoThinking)
	}
	fields = append(fields, fieldMaxTokens)
	// Gemini ignores the one and refuses the other, also behind a gateway.
	if s.URL.Hostname() != endpoint.GeminiHost && !strings.Contains(s.Model, "gemini-") {
		fields = append(fields, fieldTemperature, fieldLogprobs)
	}
	return append(fields, fieldSchema)
}

// askOpenAI leaves out one optional field after another until the server takes the request, and remembers which.
func (s server) askOpenAI(ctx context.Context, questions []Question, shown evidence) (reading, error) {
	refused := s.cache.refusedFields(s.Endpoint)
	known := len(refused)
	for {
		fields := slices.DeleteFunc(s.optionalFields(), func(field string) bool { return slices.Contains(refused, field) })
		result, err := s.askWith(ctx, fields, questions, shown)
		if field := blame(err, fields); field != "" {
			refused = append(refused, field)
			continue
		}
		if err == nil && len(refused) > known {
			s.cache.putRefusedFields(s.Endpoint, refused)
		}
		return result, err
	}
}

// blame picks the field that an error may be a refusal of, or "".
func blame(err error, fields []string) string {
	status, _ := errors.AsType[statusError](err)
	invalid := status.code == http.StatusBadRequest || status.code == http.StatusUnprocessableEntity
	// OpenAI refuses log-probabilities with a 403, which otherwise means that no request will do.
	if !invalid && status.code != http.StatusForbidden {
		return ""
	}
	synonyms := strings.NewReplacer("json_schema", fieldSchema, "response format", fieldSchema)
	complaint := synonyms.Replace(strings.ToLower(status.body))
	for _, field := range fields {
		if strings.Contains(complaint, field) {
			return field
		}
	}
	if invalid && len(fields) > 0 {
		return fields[0]
	}
	return ""
}

func (s server) askWith(ctx context.Context, fields []string, questions []Question, shown evidence) (reading, error) {
	request := object{"model": s.Model, "messages": messages(questions, shown)}
	for _, field := range fields {
		switch field {
		case fieldNoThinking:
			request[field] = object{"enable_thinking": false}
		case fieldMaxTokens:
			request[field] = maxAnswer
		case fieldTemperature:
			request[field] = 0
		case fieldLogprobs:
			request[field], request["top_logprobs"] = true, alternatives
		case fieldSchema:
			format := object{"name": "verdict", "strict": true, "schema": schema(questions)}
			request[field] = object{"type": "json_schema", "json_schema": format}
		}
	}
	var reply struct {
		Choices []struct {
			Message      struct{ Content content }
			Logprobs     struct{ Content []token }
			FinishReason string `json:"finish_reason"`
		}
	}
	if err := s.post(ctx, request, &reply); err != nil {
		return reading{}, err
	}
	if len(reply.Choices) != 1 {
		return reading{}, errNonsense
	}
	choice := reply.Choices[0]
	if choice.FinishReason == cutOff {
		return reading{}, errCutOff
	}
	result, err := confidences(questions, string(choice.Message.Content), choice.Logprobs.Content)
	return reading{confidences: result, sampled: !slices.Contains(fields, fieldTemperature)}, err
}

// content is a message's text, which some servers send as a list of parts.
type content string

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(c))
	}
	var parts []struct{ Type, Text string }
	err := json.Unmarshal(data, &parts)
	for _, part := range parts {
		if part.Type == "text" {
			*c += content(part.Text)
		}
	}
	return err
}
