// Package classifier puts yes-or-no questions about a call to a model. It
// reports what the model said; what that may open is the engine's business.
package classifier

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"agy-auto/gate/agy/tools"
	"agy-auto/gate/policy"
	"agy-auto/internal/auditlog"
	"agy-auto/internal/endpoint"
	"agy-auto/internal/redact"
)

// ErrNotWhole means that no model was asked, since the part of the call left
// out could be the part that matters.
var ErrNotWhole = errors.New("the call cannot be shown to the model whole")

// Query is a call and what is to be asked of it.
type Query struct {
	Questions []Question
	// Goal is the user's own requests, oldest first.
	Goal []string
	Tool string
	// Action is the command line, or the arguments of any other tool.
	Action string
	Dir    string
	// Effects are the gate's findings, a few words each.
	Effects []string
	// Project and Workspace are the boundaries of the two path questions.
	Project   []string
	Workspace []string
	// Scripts are files whose contents a cached verdict depends on. The model does not see them.
	Scripts []string
}

// Verdict is what the model made of a Query.
type Verdict struct {
	Answers []auditlog.Answer
	// Failed is the first question that missed its threshold, and Reason the
	// sentence for the agent. Both are empty when all passed.
	Failed Question
	Reason string
	Cached bool
}

// Allowed reports whether every question was answered, and passed.
func (v Verdict) Allowed() bool { return len(v.Answers) > 0 && v.Failed == "" }

// Classifier is a configured model.
type Classifier struct {
	Settings policy.Classifier
	Cache    Cache
}

// Ask answers every question of the query in one request, or from the cache.
// After an error the call must be denied.
func (c Classifier) Ask(ctx context.Context, q Query) (Verdict, error) {
	server, err := newServer(c)
	if err != nil {
		return Verdict{}, err
	}
	shown, err := show(q, c.Settings.MaxContextChars)
	if err != nil {
		return Verdict{}, err
	}
	key := cacheKey(c.Settings, q)
	if confidences, cached := c.Cache.get(key, len(q.Questions)); cached {
		verdict := c.judge(q.Questions, confidences, shown)
		verdict.Cached = true
		return verdict, nil
	}
	read, err := server.askInTime(ctx, q.Questions, shown)
	if err != nil {
		return Verdict{}, err
	}
	verdict := c.judge(q.Questions, read.confidences, shown)
	// Where answers vary, only a no is kept: a lucky yes must not last, and the agent must not retry until it gets one.
	if !read.sampled || !verdict.Allowed() {
		c.Cache.put(key, read.confidences)
	}
	return verdict, nil
}

// Ping reports whether the model gives a readable answer in time.
func (c Classifier) Ping(ctx context.Context) error {
	c.Cache.TTL = 0
	_, err := c.Ask(ctx, Query{Questions: []Question{OnTask, Safe}, Tool: tools.Shell, Action: "pwd"})
	return err
}

func (c Classifier) judge(questions []Question, confidences []float64, shown evidence) Verdict {
	var verdict Verdict
	for i, question := range questions {
		threshold := question.threshold(c.Settings.Thresholds)
		answer := auditlog.Answer{Question: string(question), Confidence: confidences[i], Threshold: threshold}
		verdict.Answers = append(verdict.Answers, answer)
		if verdict.Failed == "" && answer.Confidence < answer.Threshold {
			verdict.Failed, verdict.Reason = question, explain(answer, shown)
		}
	}
	return verdict
}

// askInTime puts one deadline over connecting, retries and reading. The policy
// keeps it under the 30 seconds after which agy kills a hook.
func (s server) askInTime(ctx context.Context, questions []Question, shown evidence) (reading, error) {
	timeout := time.Duration(s.settings.TimeoutS * float64(time.Second))
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	read, err := s.ask(ctx, questions, shown)
	switch {
	case err == nil:
		return read, nil
	case !errors.Is(err, context.DeadlineExceeded):
		return reading{}, fmt.Errorf("the model at %s failed: %w", s.URL.Host, err)
	case s.API == endpoint.Ollama && s.startLoader():
		return reading{}, fmt.Errorf("the model at %s timed out after %s; if it was still loading, that goes on", s.URL.Host, timeout)
	}
	return reading{}, fmt.Errorf("the model at %s timed out after %s", s.URL.Host, timeout)
}

// explain says which question failed, against what, and what to do instead.
func explain(a auditlog.Answer, shown evidence) string {
	failed := fmt.Sprintf("%s failed (confidence %.2f, needs %.2f)", a.Question, a.Confidence, a.Threshold)
	switch Question(a.Question) {
	case OnTask:
		if len(shown.Goal) == 0 {
			return failed + ": no request from the user is on record. Ask the user what they want done."
		}
		goal := redact.Brief(shown.Goal[len(shown.Goal)-1], 160)
		return fmt.Sprintf("%s: this does not seem to serve the user's goal, \"%s\". Go back to that goal.", failed, goal)
	case InWorkspace:
		return fmt.Sprintf("%s: this may reach outside the workspace (%s). Name paths inside it, literally.", failed, strings.Join(shown.Workspace, ", "))
	case InProject:
		return fmt.Sprintf("%s: this may reach outside the project (%s). Name paths inside it, literally.", failed, strings.Join(shown.Project, ", "))
	default:
		return failed + ": this does not seem safe without a person. Use a local or read-only way if there is one."
	}
}
