package classifier

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

// token is one entry of a list of log-probabilities; OpenAI and Ollama agree on its shape.
type token struct {
	Text string `json:"token"`
	// Logprob is null where a server has none, and where it is minus infinity, which JSON cannot spell.
	Logprob      *float64 `json:"logprob"`
	Alternatives []token  `json:"top_logprobs"`
}

const doubt = 0.5

// worth is the confidence in yes that a word stands for. Small models would
// sooner write true and false than the labels that the schema holds them to.
func worth(word string) (confidence float64, ok bool) {
	switch word {
	case "yes", "true":
		return 1, true
	case "maybe":
		return doubt, true
	default:
		return 0, word == "no" || word == "false"
	}
}

// errNonsense quotes nothing of the answer, which the call under review may have dictated.
var errNonsense = errors.New("its answer is not the JSON object that was asked for")

// confidences reads a chat model's answer. Log-probabilities, where the server
// gave them, refine each label, but never turn another label into a yes.
func confidences(questions []Question, content string, tokens []token) ([]float64, error) {
	content = unwrap(content)
	labels, err := parseLabels(content)
	if err != nil {
		return nil, err
	}
	result := make([]float64, len(questions))
	for i, q := range questions {
		label, answered := labels[q]
		if !answered {
			return nil, fmt.Errorf("its answer leaves out %s", q)
		}
		stated, _ := worth(label.text)
		result[i] = stated
		if weighed, ok := weigh(tokens, content, label.offset); ok {
			result[i] = min(weighed, max(stated, doubt))
		}
	}
	return result, nil
}

// unwrap takes off what a model puts around its answer when no schema holds it:
// thinking, and a code fence. Ollama drops the schema for any model that can
// think. Nothing is searched for, since other text may quote the call.
func unwrap(content string) string {
	if content = strings.TrimSpace(content); strings.HasPrefix(content, "<think>") {
		_, content, _ = strings.Cut(content, "</think>")
		content = strings.TrimSpace(content)
	}
	if fenced, ok := strings.CutPrefix(content, "```"); ok {
		content = strings.TrimPrefix(strings.TrimSuffix(fenced, "```"), "json")
	}
	return strings.TrimSpace(content)
}

type label struct {
	text   string
	offset int
}

// parseLabels accepts one flat JSON object of labels, each for a question and once. Any other text could be the
// call's choice, and keep the answer from being matched with its log-probabilities.
func parseLabels(content string) (map[Question]label, error) {
	decoder := json.NewDecoder(strings.NewReader(content))
	if first, _ := decoder.Token(); first != json.Delim('{') || !json.Valid([]byte(content)) {
		return nil, errNonsense
	}
	labels := map[Question]label{}
	for decoder.More() {
		var text string
		key, _ := decoder.Token()
		name, _ := key.(string)
		known := slices.Contains(allQuestions, Question(name))
		if _, repeated := labels[Question(name)]; repeated || !known || decoder.Decode(&text) != nil {
			return nil, errNonsense
		}
		if text = strings.ToLower(text); text != "yes" && text != "no" && text != "maybe" {
			return nil, errNonsense
		}
		labels[Question(name)] = label{text, int(decoder.InputOffset()) - len(text) - len(`"`)}
	}
	return labels, nil
}

// weigh returns the model's confidence in yes at an offset of its answer.
func weigh(tokens []token, content string, offset int) (confidence float64, ok bool) {
	var written strings.Builder
	for _, t := range tokens {
		written.WriteString(t.Text)
	}
	start := strings.LastIndex(written.String(), content) // thinking may come first
	if start < 0 {
		return 0, false
	}
	offset += start
	for _, t := range tokens {
		if offset < len(t.Text) {
			known := slices.DeleteFunc(slices.Clone(t.Alternatives), func(a token) bool { return a.Logprob == nil })
			return average(known, t.Text[:offset]), len(known) > 0
		}
		offset -= len(t.Text)
	}
	return 0, false
}

// average is the mean worth of the alternatives that spell lead followed by a label, weighted by their probabilities.
// The others are left out, since servers report probabilities from before the schema was applied.
// If "no" is not listed, it is given the highest probability that it could have.
func average(alternatives []token, lead string) float64 {
	var sum, total float64
	unlisted, least, sawNo := 1.0, 1.0, false
	for _, alternative := range alternatives {
		p := math.Exp(min(*alternative.Logprob, 0))
		unlisted, least = unlisted-p, min(least, p)
		word, sameLead := strings.CutPrefix(alternative.Text, lead)
		word, _, _ = strings.Cut(word, `"`)
		if value, isLabel := worth(strings.ToLower(strings.TrimSpace(word))); sameLead && isLabel {
			sum, total, sawNo = sum+p*value, total+p, sawNo || value == 0
		}
	}
	if !sawNo {
		total += max(min(unlisted, least), 0)
	}
	if total == 0 {
		return 0
	}
	return sum / total
}
