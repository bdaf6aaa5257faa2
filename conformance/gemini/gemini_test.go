package gemini

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
)

func post(t *testing.T, url, body string) (int, string) {
	t.Helper()
	response, err := http.Post(url, "application/json", strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(answer)
}

func TestServer(t *testing.T) {
	s, err := Start()
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	stream := s.URL + "/v1beta/models/m:streamGenerateContent?alt=sse"

	if _, answer := post(t, s.URL+"/v1beta/models/lite:generateContent", `{"contents":[]}`); !strings.HasPrefix(answer, `{"candidates"`) {
		t.Errorf("a side request gets %q", answer)
	}
	if status, _ := post(t, stream, `{"contents":`); status != http.StatusBadRequest {
		t.Errorf("a cut request gets %d", status)
	}

	go func() {
		r := <-s.Requests
		if r.Result != "second" || r.Text != "a notice" || !slices.Equal(r.Tools, []string{"run_command"}) {
			t.Errorf("the request reads as %+v", r)
		}
		r.Call("run_command", map[string]any{"CommandLine": "ls"})
	}()
	_, answer := post(t, stream, `{"tools":[{"functionDeclarations":[{"name":"run_command"}]}],"contents":[
		{"role":"user","parts":[{"text":"the prompt"}]},
		{"role":"model","parts":[{"functionCall":{"name":"run_command"}}]},
		{"role":"user","parts":[{"functionResponse":{"response":{"output":"first"}}}]},
		{"role":"model","parts":[{"functionCall":{"name":"run_command"}}]},
		{"role":"model","parts":[{"functionResponse":{"response":{"output":"second"}}}]},
		{"role":"user","parts":[{"text":"a notice"}]}]}`)
	const want = `data: {"candidates":[{"content":{"role":"model","parts":[{"functionCall":{"name":"run_command","args":{"CommandLine":"ls"}}}]},` +
		`"finishReason":"STOP"}]}` + "\n\n"
	if answer != want {
		t.Errorf("the answer is %q", answer)
	}
}
