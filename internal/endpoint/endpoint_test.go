package endpoint

import (
	"fmt"
	"strings"
	"testing"
)

// No request is made here: the hosts are only parsed.
func TestResolve(t *testing.T) {
	for _, name := range []string{"GEMINI_API_KEY", "TYPESAFE_API_KEY", "KEY"} {
		t.Setenv(name, name+"\n")
	}
	t.Setenv("OPENAI_API_KEY", "")
	const gemini = "/v1beta/openai/chat/completions gemini-3.5-flash-lite GEMINI_API_KEY"
	for s, want := range map[Settings]string{
		{URL: "https://" + GeminiHost}:                             "openai https://" + GeminiHost + gemini,
		{URL: "https://" + GeminiHost + ":443/v1beta/openai/"}:     "openai https://" + GeminiHost + ":443" + gemini,
		{URL: "https://API.typesafe.ai"}:                           "typesafe https://api.typesafe.ai/v1/systemone jev-1.13.0 TYPESAFE_API_KEY",
		{URL: "https://openrouter.ai", Model: "m", KeyEnv: "KEY"}:  "openai https://openrouter.ai/api/v1/chat/completions m KEY",
		{URL: "https://openrouter.ai/v1/systemone", KeyEnv: "KEY"}: "typesafe https://openrouter.ai/v1/systemone jev-1.13.0 KEY",
		{URL: "http://localhost:11434/"}:                           "ollama http://localhost:11434/api/chat " + OllamaModel,
		{URL: "http://localhost:11434/v1", Model: "m"}:             "ollama http://localhost:11434/api/chat m",
		{URL: "http://gpu.test/llm/v1", API: Ollama, Model: "m"}:   "ollama http://gpu.test/llm/api/chat m",
		{URL: "http://gpu.test/llm/api/chat", Model: "m"}:          "ollama http://gpu.test/llm/api/chat m",
		{URL: "http://localhost:11434", API: OpenAI, Model: "m"}:   "openai http://localhost:11434/v1/chat/completions m",
		{URL: "http://[::1]:8080", KeyEnv: "KEY"}:                  "openai http://[::1]:8080/v1/chat/completions  KEY",
		{URL: "http://gpu.test/v1/chat/completions"}:               "openai http://gpu.test/v1/chat/completions",
	} {
		e, err := Resolve(s)
		if got := strings.TrimSpace(fmt.Sprint(e.API, " ", e.URL, " ", e.Model, " ", e.Key)); err != nil || got != want {
			t.Fatalf("%+v: %s, %v", s, got, err)
		}
		// The suite hands the gate the address that it resolved.
		if again, err := Resolve(Settings{e.URL.String(), e.API, e.Model, s.KeyEnv}); err != nil || *again.URL != *e.URL {
			t.Errorf("%+v, resolved twice: %s, %v", s, again.URL, err)
		}
	}
	for s, want := range map[Settings]string{
		{URL: "https://api.openai.com"}:                   "no default model",
		{URL: "https://api.openai.com/v1", Model: "m"}:    "$OPENAI_API_KEY, which should",
		{URL: "http://gpu.test", KeyEnv: "KEY"}:           "plain HTTP",
		{URL: "http://127.0.0.1.gpu.test", KeyEnv: "KEY"}: "plain HTTP",
		{URL: "http://" + GeminiHost}:                     "plain HTTP",
		{URL: "https://me:pw@gpu.test"}:                   "holds a password",
		{URL: "localhost:11434"}:                          "not an http",
		{URL: "http://gpu.test", API: "olama"}:            "it must be",
	} {
		if _, err := Resolve(s); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: %v", s, err)
		}
	}
}
