package scripted

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The scripted answers and each fault are tested from the client's side, in gate/classifier.
func TestFaultsReachARealServerThroughASocket(t *testing.T) {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.URL.Path+" "+r.Header.Get("Authorization"))
	}))
	defer upstream.Close()
	endpoint, err := url.Parse(upstream.URL + "/real")
	must(t, err)
	dir, err := os.MkdirTemp("", "") // t.TempDir can be too long for a socket
	must(t, err)
	defer func() { must(t, os.RemoveAll(dir)) }()
	socket, err := net.Listen("unix", dir+"/s")
	must(t, err)
	defer func() { must(t, socket.Close()) }()
	go func() { _ = http.Serve(socket, Proxy(endpoint, "key")) }()

	s, err := Start(&Real{Handler: SocketProxy(dir + "/s"), API: "ollama", Model: "tiny"})
	must(t, err)
	defer s.Close()
	for behaviour, want := range map[string]string{
		"model": "200 OK /real Bearer key", "slow=1ms status=503": "503 Service Unavailable /real Bearer key", "hangup": "200 OK /real Be",
		"typesafe deny": `200 OK {"answers":{"q":{"noul":0.01,"type":"noul"}}}` + "\n",
	} {
		must(t, s.Set(strings.Fields(behaviour)...))
		response, err := http.Post(s.Endpoint(), "application/json", strings.NewReader(`{"questions":{"q":{}}}`))
		must(t, err)
		body, err := io.ReadAll(response.Body)
		must(t, response.Body.Close())
		if got := response.Status + " " + string(body); got != want || (err != nil) != (behaviour == "hangup") {
			t.Errorf("%s: %q, %v", behaviour, got, err)
		}
	}
}

func TestAMistypedBehaviourIsAnError(t *testing.T) {
	for _, line := range []string{"", "alow", "isSafe=2", "isSafe=NaN", "isSafe", "status=ok", "slow=5", "busy"} {
		if _, err := parse(strings.Fields(line)); err == nil {
			t.Errorf("%q was accepted", line)
		}
	}
}

func TestARequestThatARealServerRefusesIsNotCounted(t *testing.T) {
	s, err := Start(&Real{Handler: model{refusesLogprobs: true}})
	must(t, err)
	defer s.Close()
	must(t, s.Set("model"))
	for _, request := range []string{`{"logprobs":true}`, `{}`} {
		response, err := http.Post(s.Endpoint(), "application/json", strings.NewReader(request))
		must(t, err)
		must(t, response.Body.Close())
	}
	if s.Asked() != 1 || len(s.Requests()) != 2 {
		t.Errorf("asked %d of %d", s.Asked(), len(s.Requests()))
	}
}
