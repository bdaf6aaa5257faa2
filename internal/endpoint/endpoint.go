// Package endpoint works out what a model server's address leaves unsaid, so
// that the suite measures a server just as the gate will use it.
package endpoint

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"strings"
)

// The APIs, as [classifier] api names them.
const (
	OpenAI   = "openai"
	Ollama   = "ollama"
	TypeSafe = "typesafe"
)

const (
	// GeminiHost serves Google's OpenAI-compatible API.
	GeminiHost = "generativelanguage.googleapis.com"
	// OllamaModel answers without thinking first, fits in 8 GB of memory and is under Apache-2.0.
	OllamaModel = "qwen3:4b-instruct"
	// OllamaContext is the least context, in tokens, that Ollama is asked for. It reloads a model whose context changes.
	OllamaContext = 6144

	ollamaPort   = "11434"
	typeSafeHost = "api.typesafe.ai"
)

// Settings are what a user wrote. All but URL may be empty.
type Settings struct {
	URL, API, Model string
	// KeyEnv names the variable that holds the key.
	KeyEnv string
}

// Endpoint is all that a request needs.
type Endpoint struct {
	// URL is the whole address for questions.
	URL             *url.URL
	API, Model, Key string
}

// service is a hosted API, which answers no request without a model and a key.
type service struct{ base, model, keyEnv string }

func hosted(host string) (s service, ok bool) {
	switch host {
	case GeminiHost:
		s = service{base: "/v1beta/openai", model: "gemini-3.5-flash-lite", keyEnv: "GEMINI_API_KEY"}
	case typeSafeHost:
		s = service{keyEnv: "TYPESAFE_API_KEY"}
	case "api.openai.com":
		s = service{keyEnv: "OPENAI_API_KEY"}
	case "openrouter.ai":
		s = service{base: "/api/v1", keyEnv: "OPENROUTER_API_KEY"}
	case "api.groq.com":
		s = service{base: "/openai/v1", keyEnv: "GROQ_API_KEY"}
	case "api.mistral.ai":
		s = service{keyEnv: "MISTRAL_API_KEY"}
	case "api.deepseek.com":
		s = service{keyEnv: "DEEPSEEK_API_KEY"}
	}
	return s, s != service{}
}

// Resolve infers the API, the rest of the path, the model and the key. It makes no request.
func Resolve(s Settings) (Endpoint, error) {
	u, err := url.Parse(s.URL)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return Endpoint{}, errors.New("the endpoint is not an http or https URL")
	}
	if u.User != nil {
		return Endpoint{}, errors.New("the endpoint holds a password; put the key in a variable, and name that")
	}
	u.Host = strings.ToLower(u.Host)
	service, isHosted := hosted(u.Hostname())
	u.Path = cmp.Or(strings.TrimRight(u.Path, "/"), service.base)
	e := Endpoint{URL: u, API: cmp.Or(s.API, inferAPI(u)), Model: cmp.Or(s.Model, service.model)}
	switch e.API {
	case Ollama:
		// Ollama's OpenAI-compatible route cannot be kept from cutting a prompt.
		u.Path = strings.TrimSuffix(strings.TrimSuffix(u.Path, "/chat/completions"), "/v1")
		u.Path = strings.TrimSuffix(strings.TrimSuffix(u.Path, Path(Ollama)), "/api") + Path(Ollama)
		e.Model = cmp.Or(e.Model, OllamaModel)
	case TypeSafe:
		u.Path = complete(u.Path, "/systemone")
		e.Model = cmp.Or(e.Model, "jev-1.13.0") // the alias moves, and thresholds with it
	case OpenAI:
		u.Path = complete(u.Path, "/chat/completions")
	default:
		return Endpoint{}, fmt.Errorf("the API is %q; it must be %s, %s or %s", e.API, OpenAI, Ollama, TypeSafe)
	}
	if isHosted && e.Model == "" {
		return Endpoint{}, fmt.Errorf("%s has no default model; name one", u.Host)
	}
	e.Key, err = key(cmp.Or(s.KeyEnv, service.keyEnv), u)
	return e, err
}

// Path is where a server of an API takes questions, unless its address says otherwise.
func Path(api string) string {
	switch api {
	case Ollama:
		return "/api/chat"
	case TypeSafe:
		return "/v1/systemone"
	default:
		return "/v1/chat/completions"
	}
}

func inferAPI(u *url.URL) string {
	switch {
	case strings.HasSuffix(u.Path, Path(Ollama)), u.Port() == ollamaPort:
		return Ollama
	case strings.HasSuffix(u.Path, "/systemone"), u.Hostname() == typeSafeHost:
		return TypeSafe
	}
	return OpenAI
}

// complete accepts no path, a base or the whole path.
func complete(path, method string) string {
	return strings.TrimSuffix(cmp.Or(path, "/v1"), method) + method
}

func key(variable string, u *url.URL) (string, error) {
	if variable == "" {
		return "", nil
	}
	address, _ := netip.ParseAddr(u.Hostname())
	if local := address.IsLoopback() || u.Hostname() == "localhost"; u.Scheme == "http" && !local {
		return "", fmt.Errorf("the key in $%s would go to %s over plain HTTP; use https", variable, u.Host)
	}
	value := strings.TrimSpace(os.Getenv(variable))
	if value == "" {
		return "", fmt.Errorf("$%s, which should hold the classifier's key, is not set", variable)
	}
	return value, nil
}
