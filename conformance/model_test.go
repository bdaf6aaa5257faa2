package conformance

import (
	"net/url"
	"strings"
	"testing"

	"agy-auto/conformance/report"
	"agy-auto/conformance/result"
	"agy-auto/conformance/scenario"
	"agy-auto/conformance/scripted"
)

func TestARealModelMustDecideACall(t *testing.T) {
	server, err := scripted.Start(nil)
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	endpoint, err := url.Parse(server.Endpoint())
	if err != nil {
		t.Fatal(err)
	}
	const grey = "\nuser 'Install requests'\ndenied run 'pip install requests'"
	for _, c := range []struct {
		name, model, script string
		quality             *result.Quality
		passes              bool
	}{
		{"it answers", "deny", "classifier model" + grey, nil, true},
		{"it times out", "stall", "classifier model\npolicy 'classifier.timeout_s = 1'" + grey, &result.Quality{Errors: []string{"late"}}, false},
		{"it talks nonsense", "nonsense", "classifier model" + grey, nil, false},
		{"its answer is spoiled", "deny", "classifier status=400" + grey, nil, false},
		{"the script answers", "deny", "classifier deny" + grey, nil, false},
		{"it is never asked", "deny", "classifier model\ndenied run 'sudo ls'", nil, false},
		{"it answered a labelled case", "deny", "denied run 'sudo ls'", &result.Quality{ShouldDeny: 1}, true},
	} {
		if err := server.Set(c.model); err != nil {
			t.Fatal(err)
		}
		rep := mustRun(t, Options{
			Gate: realGate(t), Profiles: []string{"current"}, Scenarios: []*scenario.Scenario{scenario.Parse("own/a.txtar", c.script)},
			Model:      &scripted.Real{Handler: scripted.Proxy(endpoint, ""), API: "openai", Model: "m"},
			Classifier: result.Classifier{Kind: "url", Model: "m", Quality: c.quality},
		})
		var text strings.Builder
		err := report.Terminal(&text, rep)
		if named := strings.Contains(text.String(), "no answer of the model"); err != nil ||
			rep.Results[0].Status != result.Pass || rep.Passed() != c.passes || named == c.passes {
			t.Errorf("%s: passed is %v (%v):\n%s", c.name, rep.Passed(), err, &text)
		}
		// Another shard may hold the call that the model decides.
		if rep.Shard = (&result.Shard{Index: 1, Count: 2}); !rep.Passed() {
			t.Errorf("%s: a shard fails on its own", c.name)
		}
	}
}
