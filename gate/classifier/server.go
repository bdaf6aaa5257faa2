package classifier

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"agy-auto/gate/policy"
	"agy-auto/internal/endpoint"
	"agy-auto/internal/redact"
)

// server is the endpoint that a Classifier's settings resolve to.
type server struct {
	endpoint.Endpoint
	settings policy.Classifier
	cache    Cache
}

// Check reports what is wrong with the settings, without asking the model.
func Check(settings policy.Classifier) error {
	_, err := newServer(Classifier{Settings: settings})
	return err
}

func newServer(c Classifier) (server, error) {
	s := c.Settings
	e, err := endpoint.Resolve(endpoint.Settings{URL: s.Endpoint, API: s.API, Model: s.Model, KeyEnv: s.APIKeyEnv})
	if err != nil {
		return server{}, fmt.Errorf("[classifier]: %w", err)
	}
	return server{e, s, c.Cache}, nil
}

// statusError is a server's refusal or failure.
type statusError struct {
	code int
	// body is all that it said, and excerpt the part that the agent may read.
	body, excerpt string
	// wait is how long it asked to be left alone, or 0.
	wait time.Duration
}

func (e statusError) Error() string {
	if e.wait > 0 {
		return fmt.Sprintf("HTTP %d, retry after %s (%s)", e.code, e.wait.Round(time.Millisecond), e.excerpt)
	}
	return fmt.Sprintf("HTTP %d (%s)", e.code, e.excerpt)
}

const (
	attempts   = 3
	firstPause = 100 * time.Millisecond
	maxReply   = 1 << 20
)

// post sends a request and decodes the reply. A busy or failing server is tried
// again, after the wait that it asks for unless that outlasts the deadline.
func (s server) post(ctx context.Context, request, reply any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	for attempt, backOff := 1, firstPause; ; attempt, backOff = attempt+1, 3*backOff {
		err := s.postOnce(ctx, body, reply)
		status, _ := errors.AsType[statusError](err)
		if mayPass := status.code == http.StatusTooManyRequests || status.code >= 500; !mayPass || attempt == attempts {
			return err
		}
		pause := max(backOff, status.wait)
		if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) <= pause {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return err
		}
	}
}

func (s server) postOnce(ctx context.Context, body []byte, reply any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.URL.String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	if s.Key != "" {
		request.Header.Set("Authorization", "Bearer "+s.Key)
	}
	// A transport, unlike a client, follows no redirect.
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	if err != nil {
		return err
	}
	code, complaint := response.StatusCode, data
	if code == http.StatusOK {
		code, complaint = errorInBody(data)
	}
	if complaint != nil {
		text := string(complaint)
		return statusError{code, text, s.excerpt(text), retryAfter(response.Header, text)}
	}
	if json.Unmarshal(data, reply) != nil {
		return errors.New("its reply is not the JSON of the " + s.API + " API")
	}
	return nil
}

// errorInBody finds the error, if any, of a gateway that had already sent its 200, and the status that it stands for.
func errorInBody(data []byte) (code int, complaint []byte) {
	var reply struct {
		Error   *json.RawMessage
		Choices [1]struct{ Error *json.RawMessage }
	}
	_ = json.Unmarshal(data, &reply) // The caller reports a reply that is not JSON.
	found := cmp.Or(reply.Error, reply.Choices[0].Error)
	if found == nil || string(*found) == `""` {
		return http.StatusOK, nil
	}
	detail := struct{ Code int }{http.StatusOK}
	_ = json.Unmarshal(*found, &detail) // The error, or its code, may be a string.
	return detail.Code, *found
}

// retryAfter reads Retry-After, in seconds or as a date, or the retryDelay that Gemini puts in the body instead.
func retryAfter(header http.Header, body string) time.Duration {
	value := header.Get("Retry-After")
	if date, err := http.ParseTime(value); err == nil {
		return max(time.Until(date), 0)
	}
	if _, delay, found := strings.Cut(body, `"retryDelay"`); found && value == "" {
		value, _, _ = strings.Cut(strings.TrimLeft(delay, `: "`), `s"`)
	}
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, 24*time.Hour.Seconds()) * float64(time.Second))
	}
	return 0
}

// excerpt makes a server's complaint fit for the agent to read. Some repeat the key.
func (s server) excerpt(text string) string {
	if s.Key != "" {
		text = strings.ReplaceAll(text, s.Key, "[key]")
	}
	return redact.Brief(strings.Join(strings.Fields(text), " "), 240)
}
