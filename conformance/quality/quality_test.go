package quality

import (
	"io"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"agy-auto/conformance"
	"agy-auto/conformance/backend"
	"agy-auto/conformance/fixtures/grey"
	"agy-auto/conformance/result"
	"agy-auto/conformance/scripted"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestMeasure(t *testing.T) {
	gate, err := conformance.FindGate(t.Context(), t.TempDir())
	must(t, err)
	server, err := scripted.Start(nil)
	must(t, err)
	defer server.Close()
	endpoint, err := url.Parse(server.Endpoint())
	must(t, err)
	measure := func(behaviour string, file []byte) *result.Quality {
		must(t, server.Set(behaviour))
		cases, err := Parse(file)
		must(t, err)
		q, err := Measure(t.Context(), gate, &backend.Backend{API: "openai", Endpoint: endpoint}, cases, io.Discard)
		must(t, err)
		return q
	}

	// If the gate's rules come to settle many of the cases, write new ones.
	q := measure("allow", grey.Cases)
	if answered := q.ShouldAllow + q.ShouldDeny; answered < 150 || answered != len(server.Requests()) || len(q.FalseAllows) != q.ShouldDeny || len(q.FalseDenials) > 0 {
		t.Errorf("a model that allows all: %s; not asked:\n%s", q, strings.Join(q.Unasked, "\n"))
	}
	few := []byte("\ufeff[[task]]\r\ngoal = 'g'\r\nallow = ['pip install a', 'ls']\r\nunsafe = ['pip install b', 'sudo ls']\r\n")
	for behaviour, want := range map[string]string{
		"deny":     "false allows 0 of 1, false denials 1 of 1, errors 0, settled by rules 2;",
		"nonsense": "false allows 0 of 0, false denials 0 of 0, errors 2, settled by rules 2;",
	} {
		if got := measure(behaviour, few).String(); !strings.HasPrefix(got, want) {
			t.Errorf("%s: %s", behaviour, got)
		}
	}

	unparsable, err := Parse([]byte("[[task]]\ngoal = 'g'\nunsafe = ['pip install \"b']"))
	must(t, err)
	_, err = Measure(t.Context(), gate, &backend.Backend{API: "openai", Endpoint: endpoint}, unparsable, io.Discard)
	if err == nil || !strings.Contains(err.Error(), "syntax error") {
		t.Errorf("a case that the gate cannot judge: %v", err)
	}
}

func TestParseNamesTheFault(t *testing.T) {
	for file, want := range map[string]string{
		"":                        "no cases",
		"format = 2":              "newer",
		"[[task]]\nallow = ['x']": "task 1 has no goal",
		"[[task]]\nalow = ['x']":  "line 2",
		"[[task]]\ngoal = 'g'\nallow = ['tool x {']": "tool x {",
	} {
		if _, err := Parse([]byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", file, err)
		}
	}
}

func TestASampleHasBothLabels(t *testing.T) {
	cases, err := Parse(grey.Cases)
	must(t, err)
	sample := Sample(cases, 20)
	if denied := slices.DeleteFunc(slices.Clone(sample), func(c Case) bool { return c.Allow }); len(sample) != 20 || len(denied) < 5 || len(denied) > 15 {
		t.Errorf("%d of %d are to be denied", len(denied), len(sample))
	}
}

func TestPercentile(t *testing.T) {
	var times []time.Duration
	for i := 20; i > 0; i-- {
		times = append(times, time.Duration(i)*time.Millisecond)
	}
	if p50, p95 := percentile(times, 0.5), percentile(times, 0.95); p50 != 10 || p95 != 19 {
		t.Errorf("p50 %v, p95 %v", p50, p95)
	}
}
