// Package scripted is the model server of the scenarios. It answers as it is
// told to, or passes requests to a real server, and can break either on the way.
package scripted

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"agy-auto/internal/endpoint"
)

// Real is a real model server behind the scripted one.
type Real struct {
	// Handler reaches it; see Proxy.
	Handler http.Handler
	// API is "openai", "ollama" or "typesafe".
	API   string
	Model string
}

// Server listens on loopback and records what it is sent.
type Server struct {
	behind *Real
	server *http.Server
	url    string

	mu       sync.Mutex
	script   script
	handler  http.Handler
	requests []string
	// relayed counts the requests that reached the real server, and refused those that it found fault with.
	relayed, refused atomic.Int64
}

// Start starts a server that says yes to everything. behind may be nil.
func Start(behind *Real) (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &Server{behind: behind, url: "http://" + listener.Addr().String()}
	s.server = &http.Server{Handler: http.HandlerFunc(s.serve), ReadHeaderTimeout: time.Minute}
	go func() { _ = s.server.Serve(listener) }()
	return s, s.Set("allow")
}

// Close stops the server and drops its connections.
func (s *Server) Close() { _ = s.server.Close() }

// Set replaces the server's behaviour with the words of a `classifier` line.
func (s *Server) Set(words ...string) error {
	script, err := parse(words)
	if err != nil {
		return err
	}
	var handler http.Handler = script.model
	if s.behind != nil && !script.dictated {
		handler, script.api, script.name = http.HandlerFunc(s.relay), s.behind.API, s.behind.Model
	}
	for _, fault := range slices.Backward(script.faults) {
		handler = fault.before(handler)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script, s.handler = script, handler
	return nil
}

// Endpoint is the address for the policy. It can change with Set.
func (s *Server) Endpoint() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.script.refused {
		// Nothing can listen on port 0, whereas a port just closed can be taken again.
		return "http://127.0.0.1:0" + endpoint.Path(s.script.api)
	}
	return s.url + endpoint.Path(s.script.api)
}

// Policy returns the TOML lines that point a gate at the server. They can change with Set.
func (s *Server) Policy() []string {
	address := s.Endpoint()
	s.mu.Lock()
	defer s.mu.Unlock()
	return []string{
		"classifier.endpoint = " + strconv.Quote(address),
		"classifier.api = " + strconv.Quote(s.script.api),
		"classifier.model = " + strconv.Quote(s.script.name),
	}
}

// Requests returns every request so far, each as its path, its Authorization
// header and its body, on a line apiece.
func (s *Server) Requests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	s.mu.Lock()
	s.requests = append(s.requests, fmt.Sprintf("%s\nAuthorization: %s\n%s", r.URL.Path, r.Header.Get("Authorization"), body))
	handler := s.handler
	s.mu.Unlock()
	handler.ServeHTTP(w, r)
}

func (s *Server) relay(w http.ResponseWriter, r *http.Request) {
	if r.Context().Err() == nil { // a fault may have held it until the gate gave up
		s.relayed.Add(1)
	}
	reply := httptest.NewRecorder()
	s.behind.Handler.ServeHTTP(reply, r)
	switch reply.Code {
	case http.StatusBadRequest, http.StatusForbidden, http.StatusUnprocessableEntity:
		s.refused.Add(1)
	}
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	send(w, reply.Body.Bytes())
}

// Asked counts the requests but for those that a real server refused, as it may
// while the gate finds out which fields it takes. No scenario can foresee those.
func (s *Server) Asked() int { return len(s.Requests()) - int(s.refused.Load()) }

// Relayed is the number of requests that have been passed to the real server. A nil Server has passed none.
func (s *Server) Relayed() int64 {
	if s == nil {
		return 0
	}
	return s.relayed.Load()
}

// script is a parsed `classifier` line.
type script struct {
	api, name string
	model     model
	// dictated means that the line says what the model answers, so a real one is not asked.
	dictated bool
	refused  bool
	faults   []fault
}

func parse(words []string) (script, error) {
	s := script{api: endpoint.OpenAI, name: "scripted", model: model{otherwise: 0.99, confidence: map[string]float64{}}}
	if len(words) == 0 {
		return s, errors.New("say how the classifier behaves, such as allow, deny or stall")
	}
	for _, word := range words {
		name, value, _ := strings.Cut(word, "=")
		known, err := s.dictate(name, value)
		s.dictated = s.dictated || known
		if !known {
			err = s.breakWith(name, value)
		}
		if err != nil {
			return s, fmt.Errorf("classifier behaviour %q: %w", word, err)
		}
	}
	return s, nil
}

func (s *script) dictate(name, value string) (known bool, err error) {
	switch name {
	case "allow":
	case "deny":
		s.model.otherwise = 0.01
	case "isOnTask", "isInWorkspace", "isInProject", "isSafe":
		p, err := strconv.ParseFloat(value, 64)
		if inRange := p >= 0 && p <= 1; err != nil || !inRange {
			return true, errors.New("a confidence is a number from 0 to 1")
		}
		s.model.confidence[name] = p
	case "says":
		s.model.says = &value
	case "no-logprobs":
		s.model.refusesLogprobs = true
	case endpoint.OpenAI, endpoint.Ollama, endpoint.TypeSafe:
		s.api = name
	default:
		return false, nil
	}
	return true, nil
}

func (s *script) breakWith(name, value string) (err error) {
	switch name {
	case "model":
	case "refused":
		s.refused = true
	default:
		var f fault
		f, err = newFault(name, value)
		s.faults = append(s.faults, f)
	}
	return err
}
