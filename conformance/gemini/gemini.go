// Package gemini is a Gemini API server whose answers are scripted. It plays
// the model for a real host: each request waits until the caller answers it.
package gemini

import (
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"
)

// maxRequest bounds a request, which holds the whole conversation.
const maxRequest = 64 << 20

// Server listens on loopback.
type Server struct {
	// URL is the base URL for a host.
	URL string
	// Requests are those that offer tools. Side requests, such as for a title, are answered with plain text.
	Requests <-chan *Request

	requests chan<- *Request
	http     *http.Server
}

// Start returns a running server.
func Start() (*Server, error) {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("starting the scripted model: %w", err)
	}
	requests := make(chan *Request)
	s := &Server{URL: "http://" + listener.Addr().String(), Requests: requests, requests: requests}
	s.http = &http.Server{Handler: s, ReadHeaderTimeout: time.Minute}
	go s.http.Serve(listener) //nolint:errcheck // it ends with Close
	return s, nil
}

// Close drops the requests that wait.
func (s *Server) Close() { s.http.Close() }

// Request is a host's question: what does the model do next?
type Request struct {
	// Tools are the names of those on offer.
	Tools []string
	// Result is what the model's last call gave.
	Result string
	// Text is what else has been said since the model last spoke, by the user or by the host.
	Text string

	answer chan part
}

// Call answers with a tool call.
func (r *Request) Call(name string, args map[string]any) {
	r.answer <- part{FunctionCall: &functionCall{name, args}}
}

// Say answers with text, which ends the model's turn.
func (r *Request) Say(text string) { r.answer <- part{Text: text} }

type (
	generateRequest struct {
		Contents []content
		Tools    []struct{ FunctionDeclarations []struct{ Name string } }
	}
	content struct {
		Role  string `json:"role"`
		Parts []part `json:"parts"`
	}
	part struct {
		Text             string            `json:"text,omitempty"`
		FunctionCall     *functionCall     `json:"functionCall,omitempty"`
		FunctionResponse *functionResponse `json:"functionResponse,omitempty"`
	}
	functionCall struct {
		Name string         `json:"name"`
		Args map[string]any `json:"args"`
	}
	functionResponse struct {
		Response map[string]json.RawMessage `json:"response"`
	}
)

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, method, _ := strings.Cut(r.URL.Path, ":")
	if r.Method != http.MethodPost || method != "generateContent" && method != "streamGenerateContent" {
		http.NotFound(w, r)
		return
	}
	var body generateRequest
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequest)).Decode(&body); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	request := body.latest()
	if len(request.Tools) == 0 {
		request.Say("Conformance")
	} else {
		select {
		case s.requests <- request:
		case <-r.Context().Done():
		}
	}
	select {
	case answer := <-request.answer:
		reply(w, answer, method == "streamGenerateContent")
	case <-r.Context().Done():
	}
}

// latest keeps of the conversation what is new to the model.
func (g *generateRequest) latest() *Request {
	request := &Request{answer: make(chan part, 1)}
	for _, tool := range g.Tools {
		for _, declaration := range tool.FunctionDeclarations {
			request.Tools = append(request.Tools, declaration.Name)
		}
	}
	for _, c := range g.Contents {
		for _, p := range c.Parts {
			switch {
			case p.FunctionResponse != nil: // hosts differ on whose role this has
				request.Result = p.FunctionResponse.text()
			case c.Role == "model":
				request.Result, request.Text = "", ""
			default:
				request.Text += p.Text
			}
		}
	}
	return request
}

// text gives a result's "output" as it is, and any other field as "name: JSON".
func (f *functionResponse) text() string {
	var fields []string
	for _, name := range slices.Sorted(maps.Keys(f.Response)) {
		var output string
		if name != "output" || json.Unmarshal(f.Response[name], &output) != nil {
			output = name + ": " + string(f.Response[name])
		}
		fields = append(fields, output)
	}
	return strings.Join(fields, "\n")
}

// reply sends a whole answer; in a stream, that is one event.
func reply(w http.ResponseWriter, answer part, stream bool) {
	data, err := json.Marshal(map[string]any{
		"candidates": []any{map[string]any{"content": content{"model", []part{answer}}, "finishReason": "STOP"}},
	})
	switch {
	case err != nil:
		http.Error(w, err.Error(), http.StatusBadRequest)
	case stream:
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "data: %s\n\n", data)
	default:
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, "%s\n", data)
	}
}
