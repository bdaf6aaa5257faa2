package quality

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"time"

	"agy-auto/fakeagy"
)

const (
	// Rate limits are mostly by the minute, which three waits of this length outlast.
	defaultWait = 21 * time.Second
	maxWaits    = 3
	// longestWait tells a rate limit from a spent daily quota.
	longestWait = 2 * time.Minute
)

var tooManyRequests = regexp.MustCompile(`^\[agy-auto/classifier-error\].* failed: HTTP 429(?:, retry after (\S+))? \(`)

// rateLimited reports whether the server turned the gate away, and for how long.
func rateLimited(answer *fakeagy.Result) (wait time.Duration, limited bool) {
	if answer == nil {
		return 0, false
	}
	match := tooManyRequests.FindStringSubmatch(answer.Reason)
	if match == nil {
		return 0, false
	}
	if wait, err := time.ParseDuration(match[1]); err == nil {
		return wait, true
	}
	return defaultWait, true
}

// askPaced waits out a rate limit, which cases in a row reach and a user's calls would not.
func (h *harness) askPaced(ctx context.Context, c Case, log io.Writer) (*fakeagy.Result, error) {
	for waits := 0; ; waits++ {
		answer, err := h.ask(ctx, c)
		wait, limited := rateLimited(answer)
		if !limited || waits == maxWaits || wait > longestWait {
			return answer, err
		}
		_, _ = fmt.Fprintf(log, "The server limits its rate; waiting %s\n", wait)
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
