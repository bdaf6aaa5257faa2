package classifier

import (
	"flag"
	"io"
	"net/http"
	"net/http/httptrace"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/ollama/ollama/api"

	"agy-auto/conformance/ollama"
	"agy-auto/gate/policy"
	"agy-auto/internal/filelock"
)

var realModel = flag.String("model", "", "the Ollama model for the tests on a real server")

// startReal starts an Ollama of the test's own, with the model not yet loaded.
func startReal(t *testing.T) (Classifier, *ollama.Server) {
	if *realModel == "" {
		t.Skip("-model is not given")
	}
	server, err := ollama.Start(t.Context(), "", t.Output())
	must(t, err)
	t.Cleanup(func() { must(t, server.Close()) })
	c := Classifier{Settings: policy.Default().Classifier, Cache: Cache{Dir: t.TempDir(), TTL: time.Hour}}
	c.Settings.Endpoint, c.Settings.Model, c.Settings.TimeoutS = server.URL.String()+"/api/chat", *realModel, 25
	return c, server
}

func TestARealServerGoesOnLoadingAfterATimeout(t *testing.T) {
	c, server := startReal(t)
	c.Settings.TimeoutS = 0.05
	if err := c.Ping(t.Context()); err == nil || !strings.Contains(err.Error(), "still loading") {
		t.Fatal(err)
	}
	s, err := newServer(c)
	must(t, err)
	lock, err := filelock.Create(c.Cache.loaderLock(s.Endpoint), 0, filelock.Exclusive) // waits for the loader to end
	must(t, err)
	must(t, lock.Close())
	if loaded, err := api.NewClient(server.URL, http.DefaultClient).ListRunning(t.Context()); err != nil || len(loaded.Models) != 1 {
		t.Errorf("loaded: %+v, %v", loaded, err)
	}
}

// The scenarios share one server, so they can only cut its answer short. This ends the server itself.
func TestARealServerEndedMidRequest(t *testing.T) {
	c, server := startReal(t)
	_, err := ollama.Prepare(t.Context(), server.URL, *realModel, io.Discard)
	must(t, err)
	// The prompt is long so that the model is still reading it.
	q := Query{Questions: []Question{OnTask, Safe}, Tool: "run_command", Action: "pip install" + strings.Repeat(" tzdata", 700)}
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) {
		time.AfterFunc(50*time.Millisecond, func() { _ = server.Close() })
	}})
	verdict, err := c.Ask(ctx, q)
	if t.Log(err); err == nil || verdict.Allowed() || strings.Contains(err.Error(), "timed out") {
		t.Errorf("%+v, %v", verdict, err)
	}
	if cached, _ := os.ReadDir(c.Cache.path("")); len(cached) > 0 {
		t.Error("cached")
	}
}
