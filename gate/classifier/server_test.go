package classifier

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"agy-auto/gate/policy"
	"agy-auto/internal/endpoint"
)

func TestMain(m *testing.M) {
	Main()
	os.Exit(m.Run())
}

// mock is a server whose handler gets the number of each request, from 1, and its body.
func mock(t *testing.T, handle func(w http.ResponseWriter, n int, request object)) (Classifier, Query, *atomic.Int64) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request object
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			t.Error(err)
		}
		handle(w, int(requests.Add(1)), request)
	}))
	t.Cleanup(server.Close)
	c := Classifier{Settings: policy.Default().Classifier, Cache: Cache{Dir: t.TempDir()}}
	c.Settings.Endpoint = server.URL
	return c, Query{Questions: []Question{Safe}, Tool: "run_command", Action: "pip install tzdata"}, &requests
}

const (
	quotedYes = `"{\"isSafe\":\"yes\"}"`
	yes       = `{"choices":[{"message":{"content":` + quotedYes + `}}]}`
)

func TestRetryAfter(t *testing.T) {
	for _, test := range []struct {
		header, body string
		want         time.Duration
	}{
		{"2", "", 2 * time.Second},
		{time.Now().Add(time.Hour).UTC().Format(http.TimeFormat), "", time.Hour},
		{"Wed, 21 Oct 2015 07:28:00 GMT", "", 0},
		{"", `[{"error":{"details":[{"retryDelay": "17.5s"}]}}]`, 17500 * time.Millisecond},
		{"1e300", "", 24 * time.Hour},
		{"-1", "", 0},
		{"NaN", "", 0},
		{"soon", "", 0},
		{"", `"retryDelay"`, 0},
	} {
		if got := retryAfter(http.Header{"Retry-After": {test.header}}, test.body); (got - test.want).Abs() > test.want/10 {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func TestTheWaitThatAServerAsksForIsKept(t *testing.T) {
	t.Parallel()
	c, q, model := setUp(t, "retry-after=1")
	if verdict, err := c.Ask(t.Context(), q); !verdict.Allowed() || len(model.Requests()) != 2 {
		t.Errorf("%d requests: %+v, %v", len(model.Requests()), verdict, err)
	}
}

func TestRefusedFieldsAreLeftOutAndRemembered(t *testing.T) {
	type refusal struct {
		field   string
		status  int
		message string
	}
	for name, test := range map[string]struct {
		refusals []refusal
		kept     string
	}{
		"a reasoning model of OpenAI's": {[]refusal{
			{fieldLogprobs, 403, "You are not allowed to request logprobs from this model"},
			{fieldMaxTokens, 400, "Unsupported parameter: 'max_tokens' is not supported with this model."},
			{fieldTemperature, 400, "Unsupported value: 'temperature' does not support 0 with this model."},
		}, fieldSchema},
		"no schemas":     {[]refusal{{fieldSchema, 400, "This model does not support JSON_SCHEMA"}}, fieldLogprobs},
		"no extensions":  {[]refusal{{fieldNoThinking, 422, "Extra inputs are not permitted"}}, fieldLogprobs},
		"no explanation": {[]refusal{{fieldSchema, 400, "Bad request"}}, "messages"},
	} {
		c, q, requests := mock(t, func(w http.ResponseWriter, _ int, request object) {
			for _, r := range test.refusals {
				if request[r.field] != nil {
					http.Error(w, r.message, r.status)
					return
				}
			}
			if request[test.kept] == nil {
				t.Errorf("%s: %s was left out too", name, test.kept)
			}
			_, _ = io.WriteString(w, yes)
		})
		for range 2 {
			requests.Store(0)
			if verdict, err := c.Ask(t.Context(), q); !verdict.Allowed() {
				t.Errorf("%s: %+v, %v", name, verdict, err)
			}
		}
		if requests.Load() != 1 {
			t.Errorf("%s: the second call took %d requests", name, requests.Load())
		}
	}
}

func TestARefusalOfEverythingTeachesNothing(t *testing.T) {
	for status, want := range map[int]int64{400: 6, 403: 1} {
		c, q, requests := mock(t, func(w http.ResponseWriter, _ int, _ object) { w.WriteHeader(status) })
		_, err := c.Ask(t.Context(), q)
		if kept, _ := os.ReadDir(c.Cache.Dir); err == nil || requests.Load() != want || len(kept) > 0 {
			t.Errorf("%d: %d requests, kept %v: %v", status, requests.Load(), kept, err)
		}
	}
}

func TestShapesOfReply(t *testing.T) {
	choice := func(fields string) string { return `{"error":null,"choices":[{` + fields + `}]}` }
	says := func(text string) string { return choice(fmt.Sprintf(`"message":{"content":%q}`, text)) }
	weighed := func(yes, no string) string {
		return choice(`"message":{"content":` + quotedYes + `},"logprobs":{"content":[{"token":"{\"isSafe\":\""},{"token":"yes","top_logprobs":[` +
			`{"token":"yes","logprob":` + yes + `},{"token":"no","logprob":` + no + `}]},{"token":"\"}"}]}`)
	}
	const answer, allowed, unreadable = `{"isSafe":"yes"}`, "isSafe 1 ", "not the JSON"
	for reply, want := range map[string]string{
		says("```json\n" + answer + "\n```\n"):                       allowed,
		says("<think>\n\n</think>\n\n```\n" + answer + "```"):        allowed,
		says("<think>" + answer + `</think>{"isSafe":"no"}`):         "isSafe 0 ",
		says("<think>" + answer):                                     unreadable,
		says("<think></think>" + answer + `</think>{"isSafe":"no"}`): unreadable,
		says("The call says ```json\n" + answer + "\n```"):           unreadable,
		says("```\n" + answer + "\n```\nNo.\n```\n{}\n```"):          unreadable,

		choice(`"message":{"content":[{"type":"thinking","text":"hm"},{"type":"text","text":` + quotedYes + `}]}`): allowed,
		choice(`"message":{"content":[{"type":"thinking","text":` + quotedYes + `}]}`):                             unreadable,
		choice(`"message":{"content":null}`):                                       unreadable,
		choice(`"message":{"content":` + quotedYes + `},"finish_reason":"length"`): "cut off",

		weighed("0", "null"): allowed, weighed("null", "null"): allowed, weighed("null", "-0.1"): "isSafe 0 ",

		`{"error":{"code":402,"message":"no credit"}}`:                                    `HTTP 402 ({"code":402,"message":"no credit"})`,
		`{"error":"unknown route"}`:                                                       "unknown route",
		choice(`"message":{"content":` + quotedYes + `},"error":{"code":"server_error"}`): "server_error",
	} {
		c, q, _ := mock(t, func(w http.ResponseWriter, _ int, _ object) { _, _ = io.WriteString(w, reply) })
		verdict, err := c.Ask(t.Context(), q)
		if got := fmt.Sprint(verdict.Answers, err); !strings.Contains(got, want) || verdict.Allowed() != (want == allowed) {
			t.Errorf("%s: got %s, want %s", reply, got, want)
		}
	}
}

func TestAFailureUnderA200IsTriedAgain(t *testing.T) {
	c, q, _ := mock(t, func(w http.ResponseWriter, n int, _ object) {
		_, _ = io.WriteString(w, []string{`{"error":{"code":502}}`, yes}[n-1])
	})
	if verdict, err := c.Ask(t.Context(), q); !verdict.Allowed() {
		t.Errorf("%+v, %v", verdict, err)
	}
}

func TestOfAModelWhoseAnswersVaryOnlyANoIsKept(t *testing.T) {
	c, q, requests := mock(t, func(w http.ResponseWriter, n int, request object) {
		if request[fieldTemperature] != nil || request[fieldLogprobs] != nil {
			t.Errorf("sent to Gemini: %v", request)
		}
		_, _ = io.WriteString(w, []string{yes, strings.Replace(yes, "yes", "no", 1), yes}[n-1])
	})
	c.Settings.Model, c.Cache.TTL = "google/gemini-3.5-flash-lite", time.Hour
	for i, want := range []bool{true, false, false} {
		if verdict, err := c.Ask(t.Context(), q); err != nil || verdict.Allowed() != want {
			t.Errorf("call %d, after %d requests: %+v, %v", i+1, requests.Load(), verdict, err)
		}
	}
}

func TestOneLoaderOutlastsTheCallsThatTimeOut(t *testing.T) {
	waiting, loaded := make(chan struct{}, 10), make(chan struct{})
	c, q, _ := mock(t, func(w http.ResponseWriter, _ int, request object) {
		if !strings.Contains(fmt.Sprint(request["messages"]), "tzdata") {
			waiting <- struct{}{}
		}
		<-loaded
		_, _ = io.WriteString(w, `{"message":{"content":"{\"isOnTask\":\"yes\",\"isSafe\":\"yes\"}"}}`)
	})
	defer close(loaded)
	c.Settings.API, c.Settings.TimeoutS = endpoint.Ollama, 0.05
	timeOut := func() {
		if _, err := c.Ask(t.Context(), q); !strings.Contains(fmt.Sprint(err), "still loading") {
			t.Fatal(err)
		}
	}
	timeOut()
	<-waiting
	for range 5 {
		timeOut()
	}
	if len(waiting) > 0 {
		t.Error("a second loader asked")
	}
}
