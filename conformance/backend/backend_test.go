package backend

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestOpen(t *testing.T) {
	ollama := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"version":"0.24.0","models":[{"name":"tiny:latest","digest":"d1"}]}`)
	}))
	defer ollama.Close()
	other := httptest.NewServer(http.NotFoundHandler())
	defer other.Close()
	for _, test := range []struct {
		options Options
		want    string
	}{
		{Options{Choice: ollama.URL, Model: "tiny"}, "openai /v1/chat/completions"}, // as the gate takes it, on this port
		{Options{Choice: ollama.URL + "/api/chat/", Model: "tiny"}, "ollama /api/chat d1"},
		{Options{Choice: ollama.URL + "/v1"}, "openai /v1/chat/completions"},
		{Options{Choice: other.URL}, "openai /v1/chat/completions"},
		{Options{Choice: other.URL + "/v1/systemone"}, "typesafe /v1/systemone"},
		{Options{Choice: other.URL + "/api/chat"}, "getting model qwen3"},
		{Options{Choice: other.URL, KeyEnv: "UNSET_KEY"}, "--classifier: $UNSET_KEY"},
		{Options{Choice: other.URL, Image: "mine"}, "--image goes with"},
		{Options{Choice: Scripted, Model: "tiny"}, "--model and"},
		{Options{Choice: "olama"}, "--classifier takes"},
	} {
		var got string
		if b, err := Open(t.Context(), test.options, io.Discard); err != nil {
			got = err.Error()
		} else {
			got = b.API + " " + b.URL.Path + " " + b.Info.Digest
		}
		if !strings.HasPrefix(got, test.want) {
			t.Errorf("%+v: got %q, want %q", test.options, got, test.want)
		}
	}
}
