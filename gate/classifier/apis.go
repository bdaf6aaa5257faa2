package classifier

import (
	"context"
	"errors"
	"fmt"

	"agy-auto/internal/endpoint"
)

// object is a JSON object in a request.
type object = map[string]any

const (
	// alternatives is how many candidates for each token a server is asked to report.
	alternatives = 10
	// maxAnswer is in tokens. It is many times the longest answer, since some
	// hosted models count a little thinking against it.
	maxAnswer = 1024
	// cutOff is why OpenAI and Ollama say that an answer ended when it reached that limit.
	cutOff = "length"
)

var errCutOff = errors.New("its answer was cut off; choose a model that does not think at length")

// reading is a model's confidence in yes for each question.
type reading struct {
	confidences []float64
	// sampled means that the same request may get another answer.
	sampled bool
}

func (s server) ask(ctx context.Context, questions []Question, shown evidence) (reading, error) {
	switch s.API {
	case endpoint.Ollama:
		return s.askOllama(ctx, questions, shown)
	case endpoint.TypeSafe:
		return s.askTypeSafe(ctx, questions, shown)
	default:
		return s.askOpenAI(ctx, questions, shown)
	}
}

func (s server) askOllama(ctx context.Context, questions []Question, shown evidence) (reading, error) {
	// The context's size depends on the policy alone, because a change reloads the model.
	contextTokens := max(endpoint.OllamaContext, 2048+s.settings.MaxContextChars/2)
	request := object{
		"model": s.Model, "messages": messages(questions, shown), "format": schema(questions),
		"stream": false, "think": false, "keep_alive": "1h", "logprobs": true, "top_logprobs": alternatives,
		// Left to itself, Ollama drops the start of a long prompt without a word.
		"truncate": false, "shift": false,
		"options": object{
			"temperature": 0, "num_predict": maxAnswer, "num_ctx": contextTokens,
			// By default a repeated word is penalised, which turns a second yes into a no, and a second no into a yes.
			"repeat_penalty": 1, "presence_penalty": 0, "frequency_penalty": 0,
		},
	}
	var reply struct {
		Message    struct{ Content string }
		Logprobs   []token
		DoneReason string `json:"done_reason"`
	}
	if err := s.post(ctx, request, &reply); err != nil {
		return reading{}, err
	}
	if reply.DoneReason == cutOff {
		return reading{}, errCutOff
	}
	result, err := confidences(questions, reply.Message.Content, reply.Logprobs)
	return reading{confidences: result}, err
}

func (s server) askTypeSafe(ctx context.Context, questions []Question, shown evidence) (reading, error) {
	asked := object{}
	for _, q := range questions {
		asked[string(q)] = object{"type": "noul", "instructions": q.text() + " " + distrust}
	}
	var reply struct {
		Answers map[Question]struct{ Noul *float64 }
	}
	if err := s.post(ctx, object{"model": s.Model, "state": shown, "questions": asked}, &reply); err != nil {
		return reading{}, err
	}
	result := make([]float64, len(questions))
	for i, q := range questions {
		p := reply.Answers[q].Noul
		if p == nil || *p < 0 || *p > 1 {
			return reading{}, fmt.Errorf("its answer has no probability for %s", q)
		}
		result[i] = *p
	}
	return reading{confidences: result}, nil
}
