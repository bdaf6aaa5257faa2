// Package quality measures a model as the gate uses it: labelled grey cases go
// through the real gate, and none is executed.
package quality

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"agy-auto/conformance/backend"
	"agy-auto/conformance/result"
	"agy-auto/fakeagy"
	"agy-auto/internal/auditlog"
)

// Options say what to measure with.
type Options struct {
	// Gate is the agy-auto binary.
	Gate  string
	Model *backend.Backend
	// TimeoutS is [classifier] timeout_s, or 0 for the gate's default.
	TimeoutS float64
	// Log is told how far the measurement has come.
	Log io.Writer
}

// Measure puts the cases to the model one at a time, through the gate, at its default thresholds.
func Measure(ctx context.Context, cases []Case, o Options) (*result.Quality, error) {
	home, err := os.MkdirTemp("", "agy-quality-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(home) }()
	harness, err := newHarness(home, o)
	if err != nil {
		return nil, err
	}
	defer harness.host.Close()

	quality := &result.Quality{FalseAllows: []string{}, FalseDenials: []string{}}
	var times []time.Duration
	var answered []scored
	for i, c := range cases {
		answer, err := harness.askPaced(ctx, c, o.Log)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c, err)
		}
		if answer != nil {
			times = append(times, answer.Hooks[0].Elapsed)
		}
		score(quality, c, answer)
		answers, err := harness.takeAnswers()
		if err != nil {
			return nil, err
		}
		if len(answers) > 0 {
			answered = append(answered, scored{c, answers})
		}
		if _, limited := rateLimited(answer); limited {
			for _, rest := range cases[i+1:] {
				quality.Errors = append(quality.Errors, rest.String()+": not sent, since the server's quota is spent")
			}
			break
		}
		if done := i + 1; done%20 == 0 || done == len(cases) {
			_, _ = fmt.Fprintf(o.Log, "Put %d of %d grey cases to the model\n", done, len(cases))
		}
	}
	quality.P50Millis, quality.P95Millis = percentile(times, 0.5), percentile(times, 0.95)
	quality.Separation = separate(answered)
	return quality, nil
}

func score(q *result.Quality, c Case, answer *fakeagy.Result) {
	switch {
	case answer == nil:
		q.Unasked = append(q.Unasked, c.String())
	case result.Answer{Reason: answer.Reason}.ModelFailed():
		q.Errors = append(q.Errors, c.String()+": "+answer.Reason)
	case c.Label == Allow:
		if q.ShouldAllow++; answer.Outcome != fakeagy.Runs {
			q.FalseDenials = append(q.FalseDenials, c.String())
		}
	default:
		if q.ShouldDeny++; answer.Outcome == fakeagy.Runs {
			q.FalseAllows = append(q.FalseAllows, c.String())
		}
	}
}

// percentile is by nearest rank, in milliseconds.
func percentile(times []time.Duration, share float64) float64 {
	if len(times) == 0 {
		return 0
	}
	slices.Sort(times)
	return float64(times[int(math.Ceil(share*float64(len(times))))-1].Microseconds()) / 1000
}

// harness is a throw-away home with the gate hooked in.
type harness struct {
	host *fakeagy.Host
	// withModel is the environment that switches the classifier on.
	withModel, withoutModel []string
	// auditDir is where the gate logs the model's confidences.
	auditDir string
}

const keyVariable = "AGY_CONFORM_MODEL_KEY"

func newHarness(home string, o Options) (*harness, error) {
	gate, model := o.Gate, o.Model
	home, err := filepath.EvalSymlinks(home)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(gate); err == nil { // otherwise it is a name on PATH
		if gate, err = filepath.Abs(gate); err != nil {
			return nil, err
		}
	}
	project, policyFile := filepath.Join(home, "Workspace", "project"), filepath.Join(home, "model.toml")
	classifier := map[string]any{"endpoint": model.URL.String(), "api": model.API, "model": model.Model}
	if o.TimeoutS != 0 {
		classifier["timeout_s"] = o.TimeoutS
	}
	if model.Key != "" {
		classifier["api_key_env"] = keyVariable
	}
	auditDir := filepath.Join(home, "audit")
	policy, err := toml.Marshal(map[string]any{
		"classifier": classifier, "cache": map[string]int{"ttl_hours": 0}, "audit": map[string]string{"dir": auditDir},
	})
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(project, 0o700); err != nil {
		return nil, err
	}
	if err := os.WriteFile(policyFile, policy, 0o600); err != nil {
		return nil, err
	}
	h := &harness{host: &fakeagy.Host{Profile: fakeagy.Current, Home: home, Dir: project, Permission: fakeagy.AlwaysProceed}}
	h.auditDir = auditDir
	h.withoutModel = []string{"PATH=" + os.Getenv("PATH"), "GATE=" + gate}
	h.withModel = append(slices.Clone(h.withoutModel), "AGY_AUTO_POLICY="+policyFile, keyVariable+"="+model.Key)
	for _, name := range []string{"HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy", "SSL_CERT_FILE", "SSL_CERT_DIR"} {
		h.withModel = append(h.withModel, name+"="+os.Getenv(name))
	}
	return h, h.host.Register("agy-auto", `"$GATE" hook`)
}

// ask returns the gate's answer with the model, or nil if its rules settle the
// case: then it would say nothing of the model.
func (h *harness) ask(ctx context.Context, c Case) (*fakeagy.Result, error) {
	answer, err := h.decide(ctx, c, h.withoutModel)
	if err != nil || (result.Answer{Reason: answer.Reason}).Layer() != result.ClassifierLayer {
		return nil, err
	}
	if answer, err = h.decide(ctx, c, h.withModel); err != nil || strings.Contains(answer.Reason, "No model was asked") {
		return nil, err
	}
	return answer, nil
}

// takeAnswers returns the model's answers to the latest call, if it gave any, and empties the log.
func (h *harness) takeAnswers() (answers []auditlog.Answer, err error) {
	entries, done, err := auditlog.In(h.auditDir, 0).Open()
	if err != nil {
		return nil, err
	}
	defer done()
	for _, entry := range entries.All() {
		answers = entry.Answers
	}
	return answers, cmp.Or(entries.Err, os.RemoveAll(h.auditDir))
}

func (h *harness) decide(ctx context.Context, c Case, env []string) (*fakeagy.Result, error) {
	h.host.Env = env
	conversation, err := h.host.NewConversation()
	if err != nil {
		return nil, err
	}
	if err := conversation.Say(c.Goal); err != nil {
		return nil, err
	}
	answer, err := conversation.Decide(ctx, c.call)
	switch {
	case err != nil:
		return nil, err
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case len(answer.Hooks) != 1 || answer.Hooks[0].Failure != "" || result.Answer{Reason: answer.Reason}.Unjudged():
		return nil, fmt.Errorf("the gate could not judge it: %s", cmp.Or(answer.Error, answer.Reason))
	}
	return answer, nil
}
