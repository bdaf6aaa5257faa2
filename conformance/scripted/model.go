package scripted

import (
	"encoding/json"
	"math"
	"net/http"
	"strconv"
	"strings"

	"agy-auto/internal/endpoint"
)

type object = map[string]any

// model answers whatever questions a request asks, in the shape of the API that its path names.
type model struct {
	confidence map[string]float64
	otherwise  float64
	// says replaces the text of a chat model's answer.
	says *string
	// refusesLogprobs is Gemini's way.
	refusesLogprobs bool
}

type schema struct{ Required []string }

type request struct {
	Logprobs       bool
	Format         schema
	ResponseFormat struct {
		JSONSchema struct{ Schema schema } `json:"json_schema"`
	} `json:"response_format"`
	Questions map[string]any
}

func (m model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var asked request
	if err := json.NewDecoder(r.Body).Decode(&asked); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if asked.Logprobs && m.refusesLogprobs {
		http.Error(w, `[{"error":{"code":400,"message":"Unknown name \"logprobs\""}}]`, http.StatusBadRequest)
		return
	}
	var reply object
	switch r.URL.Path {
	case endpoint.Path(endpoint.OpenAI):
		message, tokens := m.chat(asked.ResponseFormat.JSONSchema.Schema.Required, asked.Logprobs)
		reply = object{"choices": []object{{"message": message, "logprobs": object{"content": tokens}, "finish_reason": "stop"}}}
	case endpoint.Path(endpoint.Ollama):
		message, tokens := m.chat(asked.Format.Required, asked.Logprobs)
		reply = object{"message": message, "logprobs": tokens, "done": true}
	case endpoint.Path(endpoint.TypeSafe):
		answers := object{}
		for question := range asked.Questions {
			answers[question] = object{"type": "noul", "noul": m.yes(question)}
		}
		reply = object{"answers": answers}
	default:
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(reply)
}

func (m model) yes(question string) float64 {
	if p, ok := m.confidence[question]; ok {
		return p
	}
	return m.otherwise
}

// chat writes an answer token by token, so that its log-probabilities spell its text.
func (m model) chat(questions []string, logprobs bool) (message object, tokens []object) {
	if m.says != nil {
		return object{"role": "assistant", "content": *m.says}, nil
	}
	var content strings.Builder
	write := func(text string, alternatives ...object) {
		content.WriteString(text)
		if logprobs {
			tokens = append(tokens, object{"token": text, "top_logprobs": alternatives})
		}
	}
	write("{")
	for i, question := range questions {
		if i > 0 {
			write(",")
		}
		p, label := m.yes(question), "no"
		if p > 0.5 {
			label = "yes"
		}
		write(strconv.Quote(question) + `:"`)
		write(label, candidate("yes", p), candidate("no", 1-p))
		write(`"`)
	}
	write("}")
	return object{"role": "assistant", "content": content.String()}, tokens
}

func candidate(text string, p float64) object {
	return object{"token": text, "logprob": max(math.Log(p), -9999)}
}
